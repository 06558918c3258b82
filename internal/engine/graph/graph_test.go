package graph_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// closure returns which vertices reach which.
func closure(g graph.Graph) [][]bool {
	reaches := make([][]bool, g.Len())
	for v := range reaches {
		reaches[v] = make([]bool, g.Len())
		for open := []int32{int32(v)}; len(open) > 0; open = open[1:] {
			if !reaches[v][open[0]] {
				reaches[v][open[0]], open = true, append(open, g.Of(open[0])...)
			}
		}
	}
	return reaches
}

func TestComponentsFollowReachability(t *testing.T) {
	c, random := call.Plain("test", nil), rand.New(rand.NewPCG(1, 1))
	for n := range 80 {
		g := graph.Graph{Starts: []int32{0}}
		for range n {
			for _, target := range random.Perm(n)[:random.IntN(min(n, 2+n%3))] {
				g.Targets = append(g.Targets, int32(target))
			}
			g.Starts = append(g.Starts, int32(len(g.Targets)))
		}
		both, _ := g.Undirected(c)
		weak, weakCount, _ := graph.Weak(c, g.Starts, g.Targets)
		strong, strongCount, _ := graph.Strong(c, g.Starts, g.Targets)
		if n > 0 && (int(slices.Max(weak)) != weakCount-1 || int(slices.Max(strong)) != strongCount-1) {
			t.Fatalf("%d components in %v, and %d in %v", weakCount, weak, strongCount, strong)
		}
		reaches, joins := closure(g), closure(both)
		for pair := range n * n {
			u, v := pair/n, pair%n
			if joins[u][v] != (weak[u] == weak[v]) || (reaches[u][v] && reaches[v][u]) != (strong[u] == strong[v]) ||
				reaches[u][v] && strong[u] < strong[v] {
				t.Fatalf("vertices %d and %d of %v: weak %v, strong %v", u, v, g, weak, strong)
			}
		}
	}
}
