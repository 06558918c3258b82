package ordering

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// ReverseCuthillMcKee returns an order that keeps the entries near the diagonal. Each component is searched
// breadth first from a vertex that is about as far from the others as any (George and Liu, 1979).
func ReverseCuthillMcKee(c call.Call, g graph.Graph) ([]int32, error) {
	n := g.Len()
	work, err := call.Make[int32](c, 2*n)
	if err != nil {
		return nil, err
	}
	order, level := work[:0:n], work[n:] // Levels count from 1.
	byDegree := func(a, b int32) int { return cmp.Or(len(g.Of(a))-len(g.Of(b)), int(a-b)) }
	search := func(root int32) []int32 {
		found := order[len(order):][:1]
		found[0], level[root] = root, 1
		for i := 0; i < len(found); i++ {
			known := len(found)
			for _, v := range g.Of(found[i]) {
				if level[v] == 0 {
					level[v], found = level[found[i]]+1, append(found, v)
				}
			}
			slices.SortFunc(found[known:], byDegree)
		}
		return found
	}
	for first := range int32(n) {
		if level[first] != 0 {
			continue
		}
		found := search(first)
		for depth := int32(1); level[found[len(found)-1]] > depth; {
			if err := c.Err(); err != nil {
				return nil, err
			}
			depth = level[found[len(found)-1]]
			farthest := found[slices.IndexFunc(found, func(v int32) bool { return level[v] == depth }):]
			for _, v := range found {
				level[v] = 0
			}
			found = search(slices.MinFunc(farthest, byDegree))
		}
		order = order[:len(order)+len(found)]
	}
	slices.Reverse(order)
	return order, c.Err()
}
