package text_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/text"
)

func ExampleMatch() {
	left := []string{"Müller GmbH", "Jonson & Sons", "Xyzzy"}
	right := []string{"Johnson and Sons", "MULLER GMBH"}
	lists, err := text.Match(context.Background(), left, right, 1, text.MinSimilarity(0.3))
	if err != nil {
		log.Fatal(err)
	}
	for i, hits := range lists {
		for _, hit := range hits {
			fmt.Printf("%s → %s %.2f\n", left[i], right[hit.Row], hit.Similarity)
		}
	}
	// Output:
	// Müller GmbH → MULLER GMBH 1.00
	// Jonson & Sons → Johnson and Sons 0.53
}

func ExampleGroups() {
	names := []string{"Acme Tools Ltd", "Globex", "ACME Tools", "Acme Tools Inc"}
	centres, err := text.Groups(context.Background(), names, 0.6)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(centres)
	// Output: [2 1 2 2]
}

func ExampleFit() {
	ctx, cities := context.Background(), []string{"Paris", "Parma", "Rome"}
	vectorizer, rows, err := text.Fit[float32](ctx, cities)
	if err != nil {
		log.Fatal(err)
	}
	index, err := distance.NewIndex(ctx, rows, distance.Dot)
	if err != nil {
		log.Fatal(err)
	}
	for _, query := range []string{"PARIS", "Paris Xqzv"} {
		columns, values, err := vectorizer.Query(query)
		if err != nil {
			log.Fatal(err)
		}
		hits, err := index.NearestOne(ctx, columns, values, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %.2f\n", cities[hits[0].Row], hits[0].Distance)
	}
	// Output:
	// Paris 1.00
	// Paris 0.54
}

func ExampleLoad() {
	fitted, _, err := text.Fit[float32](context.Background(), []string{"to be or not to be"}, text.Words(1, 1))
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if err := fitted.Save(&file); err != nil {
		log.Fatal(err)
	}
	loaded, err := text.Load[float32](&file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.Terms())
	// Output: [be not or to]
}

func ExampleNewHashing() {
	vectorizer, err := text.NewHashing[float32](1<<20, text.Words(1, 1), text.Counts())
	if err != nil {
		log.Fatal(err)
	}
	rows, err := vectorizer.Transform(context.Background(), []string{"no fitting", "no vocabulary"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows.Shape(), rows.NNZ())
	// Output: [2 1048576] 4
}

func ExampleMatchBlocks() {
	left, right := []string{"Zürich", "Bern", "GENEVE"}, []string{"Genève", "Zurich"}
	err := text.MatchBlocks(context.Background(), left, right, 1, func(first int, lists [][]text.Hit) error {
		for i, hits := range lists {
			for _, hit := range hits {
				fmt.Println(left[first+i], "→", right[hit.Row])
			}
		}
		return nil
	}, text.MinSimilarity(0.8))
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// Zürich → Zurich
	// GENEVE → Genève
}

func ExampleMatchSelfBlocks() {
	names := []string{"Acme Ltd", "Globex", "ACME LTD"}
	err := text.MatchSelfBlocks(context.Background(), names, 5, func(first int, lists [][]text.Hit) error {
		for i, hits := range lists {
			fmt.Println(first+i, hits)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 [{2 1}]
	// 1 []
	// 2 [{0 1}]
}

func ExampleLanguage() {
	vectorizer, _, err := text.Fit[float32](context.Background(), []string{"The heron’s nests", "Nesting herons"}, text.Language("english"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(vectorizer.Terms())
	// Output: [heron nest]
}
