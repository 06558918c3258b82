//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/people"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
	"github.com/lacuna-sparse/lacuna/text"
)

// jobs are public calls, with all that they do in plain Go. A search includes building its index.
func jobs() []trial {
	ctx := context.Background()
	_, grams, err := text.Fit[float32](ctx, addresses(20_000))
	check(err)
	crowded := must(sparse.Abs(ctx, must(sparse.Random[float32](4000, 400, 400_000, 1))))
	graph, features := must(sparse.Random[float32](4000, 4000, 64_000, 2)), must(tensor.Random[float32]([]int{4000, 64}, 3))
	firstRows := func(a *sparse.Compressed[float32], n int) *sparse.Compressed[float32] {
		return must(a.SliceRows(ctx, 0, n))
	}
	nearest := func(a, queries *sparse.Compressed[float32], metric distance.Metric) func() func() {
		return ready(func() { must(must(distance.NewIndex(ctx, a, metric)).Nearest(ctx, queries, 10)) })
	}
	pairwise := func(a, queries *sparse.Compressed[float32], metric distance.Metric) func() func() {
		return ready(func() { must(distance.Pairwise(ctx, queries, a, metric)) })
	}
	cube := cube(ctx, 22)
	documents, queries := corpus(ctx)
	return []trial{
		{"10 nearest by `cosine`, for 1,000 of 20,000 addresses", nearest(grams, firstRows(grams, 1000), distance.Cosine)},
		{"All their pairs within 0.2", ready(func() { must(must(distance.NewIndex(ctx, grams, distance.Cosine)).WithinSelf(ctx, 0.2)) })},
		{"`Pairwise`, for 500 of them", pairwise(grams, firstRows(grams, 500), distance.Cosine)},
		{"10 nearest by `euclidean`, for 500 of 4,000 × 400, a quarter stored", nearest(crowded, firstRows(crowded, 500), distance.Euclidean)},
		{"`Pairwise` by `manhattan`, for the same", pairwise(crowded, firstRows(crowded, 500), distance.Manhattan)},
		{"BM25: 1,000 queries on 40,000 documents", ready(func() { must(documents.SearchAll(ctx, queries, 10)) })},
		{"`MatMul`: 64,000 entries, 64 wide", ready(func() { must(sparse.MatMul(ctx, graph, features)) })},
		{"`Attention` at those entries", ready(func() { must(sparse.Attention(ctx, graph, features, features, features)) })},
		{"Cholesky of a 22 × 22 × 22 grid, with its ordering", ready(func() { must(solve.Factorize(ctx, cube)) })},
	}
}

func ready(work func()) func() func() { return func() func() { return work } }

func addresses(n int) []string {
	g, all := people.New(1), make([]string, n)
	for i := range all {
		all[i] = strings.Join(g.Person()[:4], " ")
	}
	return all
}

// corpus returns an index of words that follow Zipf's law, and queries of three.
func corpus(ctx context.Context) (index *text.Index, queries []string) {
	word := rand.NewZipf(newRandom(), 1.1, 2, 20_000)
	words := func(n int) (line string) {
		for range n {
			line += fmt.Sprint(" w", word.Uint64())
		}
		return line
	}
	documents := make([]text.Document, 40_000)
	for i := range documents {
		documents[i] = text.Document{ID: fmt.Sprint(i), Text: words(10 + i%30)}
	}
	for range 1000 {
		queries = append(queries, words(3))
	}
	index = must(text.NewIndex())
	check(index.Put(ctx, documents))
	return index, queries
}

// cube returns a seven-point stencil.
func cube(ctx context.Context, side int) *sparse.Compressed[float64] {
	n := side * side * side
	b := must(sparse.NewBuilder[float64]([]int{n, n}))
	for i := range n {
		check(b.Add(7, i, i))
		for step := 1; step < n; step *= side {
			if i/step%side > 0 {
				check(b.Add(-1, i, i-step))
				check(b.Add(-1, i-step, i))
			}
		}
	}
	return must(b.ToCompressed(ctx, sparse.CSR))
}
