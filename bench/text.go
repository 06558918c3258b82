package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/text"
)

const matchesPerRow = 5

// textCase prepares vectorize or match for a file of strings.
func textCase(ctx context.Context, op, data, name string) ([]*trial, error) {
	path := filepath.Join(data, name+".txt")
	if _, err := os.Stat(path + ".gz"); err == nil {
		path += ".gz"
	}
	list, err := format.ReadStrings(ctx, path)
	if err != nil {
		return nil, err
	}
	vectorizer, rows, err := text.Fit[float32](ctx, list.Texts)
	if err != nil {
		return nil, err
	}
	plain, err := plainOf(rows)
	if err != nil {
		return nil, err
	}
	t := newTrial(func() (*sparse.Compressed[float32], error) {
		_, rows, err := text.Fit[float32](ctx, list.Texts)
		return rows, err
	}, func(got *sparse.Compressed[float32]) error { return checkWeights(got, list.Texts, vectorizer.Terms()) })
	if op == "match" {
		t = newTrial(func() ([][]text.Hit, error) {
			list, err := format.ReadStrings(ctx, path)
			if err != nil {
				return nil, err
			}
			return text.MatchSelf(ctx, list.Texts, matchesPerRow)
		}, func(got [][]text.Hit) error { return checkMatches(got, plain) })
	}
	t.name = op + "/" + name
	return []*trial{t}, nil
}

// checkWeights works out the rows of some strings that are ASCII, and so easy to fold.
func checkWeights(got *sparse.Compressed[float32], texts, terms []string) error {
	const checkedRows = 64
	documents := map[string]float64{}
	for at := range got.All() {
		documents[terms[at[1]]]++
	}
	for _, i := range sample(len(texts), checkedRows) {
		padded := " " + strings.Join(strings.Fields(strings.ToLower(texts[i])), " ") + " "
		if utf8.RuneCountInString(texts[i]) != len(texts[i]) {
			continue
		}
		weights, length := map[string]float64{}, 0.0
		for at := range len(padded) - 2 {
			term := padded[at : at+3]
			weights[term] += 1 + math.Log(float64(1+len(texts))/(1+documents[term]))
		}
		for _, weight := range weights {
			length = math.Hypot(length, weight)
		}
		for term, weight := range weights {
			column, ok := slices.BinarySearch(terms, term)
			if !ok {
				return fmt.Errorf("the term %q of row %d has no column", term, i)
			}
			if err := checkElement(i, column, got.At(i, column), expected{}.plus(weight/length)); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkMatches(got [][]text.Hit, rows *plainMatrix) error {
	for _, i := range sample(rows.rows, checkedQueries) {
		products := rows.distancesFrom(i, "dot")
		products[i] = expected{}
		ranked := slices.DeleteFunc(slices.Clone(products), func(e expected) bool { return e.value == 0 })
		slices.SortFunc(ranked, func(a, b expected) int { return cmp.Compare(b.value, a.value) })
		if want := min(matchesPerRow, len(ranked)); len(got[i]) != want {
			return fmt.Errorf("row %d has %d matches, want %d", i, len(got[i]), want)
		}
		for rank, hit := range got[i] {
			if !matches(hit.Similarity, products[hit.Row]) || !matches(hit.Similarity, ranked[rank]) {
				return fmt.Errorf("row %d has the match %v, but that row is at %v and rank %d at %v",
					i, hit, products[hit.Row].value, rank, ranked[rank].value)
			}
		}
	}
	return nil
}
