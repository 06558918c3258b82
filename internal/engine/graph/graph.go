// Package graph treats the pattern of a square matrix as a graph, with an edge
// from i to j for each entry in row i and column j.
package graph

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A Graph lists where the edges of each vertex lead, in any order and once each. It may have loops.
type Graph struct{ Starts, Targets []int32 }

// Len returns the number of vertices.
func (g Graph) Len() int { return len(g.Starts) - 1 }

// Of returns the targets of a vertex.
func (g Graph) Of(v int32) []int32 { return g.Targets[g.Starts[v]:g.Starts[v+1]] }

// Reversed returns the sources, rising, of each of so many targets.
func (g Graph) Reversed(c call.Call, targets int) (Graph, error) {
	if err := c.Afford(targets+len(g.Targets), 4); err != nil {
		return Graph{}, err
	}
	next, sources := memory.Zeroed[int32](targets+2), memory.Raw[int32](len(g.Targets))
	for _, target := range g.Targets {
		next[target+2]++
	}
	csr.CumSum(next)
	for v := range int32(g.Len()) {
		for _, target := range g.Of(v) {
			sources[next[target+1]] = v
			next[target+1]++
		}
	}
	return Graph{next[:targets+1], sources}, nil
}

// Undirected returns the graph with every edge in both directions, and no loops.
func (g Graph) Undirected(c call.Call) (Graph, error) {
	n := g.Len()
	reversed, err := g.Reversed(c, n)
	if err == nil {
		err = c.Afford(n+len(g.Targets), 8)
	}
	if err != nil {
		return Graph{}, err
	}
	both := Graph{memory.Zeroed[int32](n + 1), memory.Raw[int32](2 * len(g.Targets))[:0]}
	seenFrom := memory.Zeroed[int32](n)
	for v := range int32(n) {
		seenFrom[v] = v + 1
		for _, targets := range [2][]int32{g.Of(v), reversed.Of(v)} {
			for _, target := range targets {
				if seenFrom[target] != v+1 {
					seenFrom[target], both.Targets = v+1, append(both.Targets, target)
				}
			}
		}
		both.Starts[v+1] = int32(len(both.Targets))
	}
	return both, nil
}

// Inverse returns the place of each item in a permutation.
func Inverse(order []int32) []int32 {
	places := memory.Raw[int32](len(order))
	for place, item := range order {
		places[item] = int32(place)
	}
	return places
}

// Group sorts the items 0, 1, … by their keys, which are below count: vertex k of the result lists those with key k.
func Group(keys []int32, count int) Graph {
	next, items := memory.Zeroed[int32](count+2), memory.Raw[int32](len(keys))
	for _, key := range keys {
		next[key+2]++
	}
	csr.CumSum(next)
	for item, key := range keys {
		items[next[key+1]] = int32(item)
		next[key+1]++
	}
	return Graph{next[:count+1], items}
}
