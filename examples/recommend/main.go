// Command recommend lists, for some items or for all, the items that the same
// users rated alike. Its input is a CSV file of user, item and rating, with any
// strings for ids; ratings.csv beside it is a made-up one. Where a user rated an
// item twice, the ratings are summed.
//
//	go run ./examples/recommend examples/recommend/ratings.csv tent
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
)

func main() {
	log.SetFlags(0)
	k := flag.Int("k", 3, "list `n` items for each")
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("usage: recommend [-k N] RATINGS.csv [ITEM...]")
	}
	if err := recommend(context.Background(), os.Stdout, flag.Arg(0), flag.Args()[1:], *k); err != nil {
		log.Fatal(err)
	}
}

func recommend(ctx context.Context, out io.Writer, path string, wanted []string, k int) error {
	if k < 1 {
		return fmt.Errorf("-k must be at least 1, not %d", k)
	}
	file, err := format.Read(ctx, path, format.IDsAsNames())
	if err != nil {
		return err
	}
	if len(file.ColumnNames) == 0 {
		return fmt.Errorf("%s names no items: give a CSV file of user, item and rating", path)
	}
	ratings, err := format.ToMatrix[float32](ctx, file)
	if err != nil {
		return err
	}
	items, queries := file.ColumnNames, ratings.T() // a row for each item, a column for each user
	index, err := distance.NewIndex(ctx, queries, distance.Cosine)
	if err != nil {
		return err
	}
	if len(wanted) == 0 {
		wanted = items
	} else {
		rows := make([]int, len(wanted))
		for i, item := range wanted {
			if rows[i] = slices.Index(items, item); rows[i] < 0 {
				return fmt.Errorf("%s has no item %q", path, item)
			}
		}
		if queries, err = queries.GatherRows(ctx, rows); err != nil {
			return err
		}
	}
	// One more than k, since each item finds itself.
	lists, err := index.Nearest(ctx, queries, min(k, len(items))+1, distance.Overlapping())
	for i, list := range lists {
		list = slices.DeleteFunc(list, func(n distance.Neighbor[float32]) bool {
			return items[n.Row] == wanted[i] || n.Distance >= 1 // Negative ratings can make items opposites.
		})
		for _, n := range list[:min(k, len(list))] {
			fmt.Fprintf(out, "%s\t%s\t%.2f\n", wanted[i], items[n.Row], 1-n.Distance)
		}
	}
	return err
}
