package graph

import (
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A walk looks for cancellation once in so many vertices.
const checkEvery = 1 << 14

// Weak returns each vertex's connected component, where edges count in both directions, and
// how many there are. They are numbered in the order of their first vertices.
func Weak[I element.Index](c call.Call, starts, targets []I) (labels []I, count int, err error) {
	// Union-find with path halving. A set's root is its least vertex.
	parent, err := call.Raw[I](c, len(starts)-1)
	if err != nil {
		return nil, 0, err
	}
	for v := range parent {
		parent[v] = I(v)
	}
	root := func(v I) I {
		for ; parent[v] != v; v = parent[v] {
			parent[v] = parent[parent[v]]
		}
		return v
	}
	for v := range parent {
		if v%checkEvery == 0 && c.Err() != nil {
			return nil, 0, c.Err()
		}
		for _, target := range targets[starts[v]:starts[v+1]] {
			a, b := root(I(v)), root(target)
			parent[max(a, b)] = min(a, b)
		}
	}
	for v, above := range parent { // A parent comes first, so it already holds its label.
		if parent[v] = parent[above]; above == I(v) {
			parent[v] = I(count)
			count++
		}
	}
	return parent, count, nil
}

// Strong returns each vertex's strongly connected component, and how many there are. No edge
// leads to a component with a higher number (Tarjan, 1972).
func Strong[I element.Index](c call.Call, starts, targets []I) (labels []I, count int, err error) {
	n := len(starts) - 1
	if labels, err = call.Raw[I](c, n); err != nil {
		return nil, 0, err
	}
	type step struct{ vertex, edge, arrival I }
	path, err := call.Make[step](c, n)
	if err != nil {
		return nil, 0, err
	}
	work, err := call.Make[I](c, 2*n)
	if err != nil {
		return nil, 0, err
	}
	// low is the earliest arrival that a vertex is known to reach: 0 before its own, and -1 once it has a label.
	low, open, clock := work[:n], work[n:n], I(0)
	path = path[:0]
	arrive := func(v I) {
		clock++
		low[v], open, path = clock, append(open, v), append(path, step{v, starts[v], clock})
	}
	for first := I(0); int(first) < n; first++ {
		if low[first] == 0 {
			arrive(first)
		}
		for len(path) > 0 {
			at := &path[len(path)-1]
			v := at.vertex
			for ; at.edge < starts[v+1] && low[targets[at.edge]] != 0; at.edge++ {
				if reached := low[targets[at.edge]]; reached > 0 {
					low[v] = min(low[v], reached)
				}
			}
			if at.edge < starts[v+1] { // The edge is looked at again on the way back.
				if arrive(targets[at.edge]); clock%checkEvery == 0 && c.Err() != nil {
					return nil, 0, c.Err()
				}
				continue
			}
			if low[v] == at.arrival {
				for low[v] > 0 {
					member := open[len(open)-1]
					labels[member], low[member], open = I(count), -1, open[:len(open)-1]
				}
				count++
			}
			path = path[:len(path)-1]
		}
	}
	return labels, count, c.Err()
}
