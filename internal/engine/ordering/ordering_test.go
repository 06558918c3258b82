package ordering

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// undirected returns the graph in which each of n vertices is joined to the given ones, with its vertices shuffled.
func undirected(n int, neighbours func(v int) []int) graph.Graph {
	old, g := rand.New(rand.NewPCG(1, 1)).Perm(n), graph.Graph{Starts: []int32{0}}
	places := make([]int32, n)
	for place, v := range old {
		places[v] = int32(place)
	}
	for _, v := range old {
		for _, u := range neighbours(v) {
			if 0 <= u && u < n {
				g.Targets = append(g.Targets, places[u])
			}
		}
		g.Starts = append(g.Starts, int32(len(g.Targets)))
	}
	g, _ = g.Undirected(call.Plain("test", nil))
	return g
}

func grid(x, y, z int) graph.Graph {
	return undirected(x*y*z, func(v int) []int { return []int{v + min(1, x-1-v%x), v + x*min(1, y-1-v/x%y), v + x*y} })
}

var orderings = map[string]func(call.Call, graph.Graph) ([]int32, error){
	"amd": func(c call.Call, g graph.Graph) ([]int32, error) {
		order, _, err := MinimumDegree(c, g, math.Inf(1))
		return order, err
	},
	"colamd": func(c call.Call, g graph.Graph) ([]int32, error) { // of the matrix with a row for each edge
		edges := graph.Graph{Starts: []int32{0}}
		for v := range int32(g.Len()) {
			for _, u := range g.Of(v) {
				if u < v {
					edges.Targets = append(edges.Targets, u, v)
					edges.Starts = append(edges.Starts, int32(len(edges.Targets)))
				}
			}
		}
		return ColumnMinimumDegree(c, edges, g.Len(), math.Inf(1))
	},
	"nd": NestedDissection, "rcm": ReverseCuthillMcKee,
}

// fillOf eliminates on sets of bits, and returns the entries below the factor's diagonal.
func fillOf(g graph.Graph, order []int32) (entries int) {
	places, columns := graph.Inverse(order), make([]big.Int, len(order))
	for j, v := range order {
		column := columns[j].SetBit(&columns[j], j, 0)
		for _, u := range g.Of(v) {
			if int(places[u]) > j {
				column.SetBit(column, int(places[u]), 1)
			}
		}
		for _, word := range column.Bits() {
			for ; word != 0; word &= word - 1 {
				entries++
			}
		}
		if column.Sign() != 0 {
			parent := &columns[column.TrailingZeroBits()]
			parent.Or(parent, column)
		}
	}
	return entries
}

func TestOrdersArePermutationsOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	random := rand.New(rand.NewPCG(2, 2))
	for shape, g := range map[string]graph.Graph{
		"empty": grid(0, 0, 0), "point": grid(1, 1, 1), "cube": grid(12, 12, 12),
		"dust":     undirected(500, func(int) []int { return nil }),
		"star":     undirected(900, func(int) []int { return []int{0} }),
		"stars":    undirected(2000, func(v int) []int { return []int{v % 7} }),
		"expander": undirected(1500, func(int) []int { return random.Perm(1500)[:3] }),
		"cliques":  undirected(750, func(v int) []int { return []int{v - v%5, v - v%5 + 1, v - v%5 + 2, v - v%5 + 3} }),
		"complete": undirected(250, func(int) []int { return random.Perm(250) }),
	} {
		for name, find := range orderings {
			order, err := find(call.Plain("test", nil), g)
			serial, _ := find(call.Plain("test", nil).Serial(), g)
			if err != nil || !slices.Equal(order, serial) || len(order) != g.Len() ||
				len(slices.Compact(slices.Sorted(slices.Values(order)))) != g.Len() {
				t.Errorf("%s of %s: %v, %v", name, shape, order, err)
			}
		}
	}
}

func TestOrdersKeepTheFillLow(t *testing.T) {
	c, tree, cube := call.Plain("test", nil), undirected(1000, func(v int) []int { return []int{v / 3} }), grid(18, 18, 18)
	fills := map[string]int{}
	for name, find := range orderings {
		if order, _ := find(c, tree); name != "nd" && name != "colamd" && fillOf(tree, order) != 999 {
			t.Errorf("%s fills a tree to %d entries", name, fillOf(tree, order))
		}
		order, _ := find(c, cube)
		fills[name] = fillOf(cube, order)
	}
	if fills["nd"] > fills["amd"]*9/10 || max(fills["amd"], fills["colamd"]) > fills["rcm"]*3/5 {
		t.Errorf("a cube has the fills %v", fills)
	}
}

func TestTheUnknownsOfANodeStayTogether(t *testing.T) {
	nodes, g := grid(9, 9, 3), graph.Graph{Starts: []int32{0}}
	for v := range int32(3 * nodes.Len()) {
		for _, u := range slices.Sorted(slices.Values(append(slices.Clone(nodes.Of(v/3)), v/3))) {
			g.Targets = append(g.Targets, 3*u, 3*u+1, 3*u+2)
		}
		g.Starts = append(g.Starts, int32(len(g.Targets)))
	}
	c := call.Plain("test", nil)
	order, _ := orderings["amd"](c, g)
	coarse, _ := orderings["amd"](c, nodes)
	if got, want := fillOf(g, order), 9*fillOf(nodes, coarse)+3*nodes.Len(); len(order) != g.Len() || got > want*11/10 {
		t.Errorf("%d vertices fill %d entries, and their nodes' order would fill %d", len(order), got, want)
	}
}

func TestCuthillMcKeeFindsTheBandOfAStrip(t *testing.T) {
	g := grid(4, 100, 1)
	order, _ := ReverseCuthillMcKee(call.Plain("test", nil), g)
	places := graph.Inverse(order)
	for v, place := range places {
		for _, u := range g.Of(int32(v)) {
			if places[u]-place > 5 {
				t.Fatalf("neighbours are at %d and %d", place, places[u])
			}
		}
	}
}

func TestMinimumDegreeKeepsToItsBudget(t *testing.T) {
	c, g := call.Plain("test", nil), grid(10, 10, 10)
	_, flops, _ := MinimumDegree(c, g, math.Inf(1))
	if _, _, err := MinimumDegree(c, g, flops*0.9); !errors.Is(err, ErrCostly) {
		t.Errorf("with too small a budget: %v", err)
	}
	if _, _, err := MinimumDegree(c, g, flops*1.1); err != nil {
		t.Errorf("with enough: %v", err)
	}
}
