package ordering

import (
	"math"
	"math/rand/v2"

	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Minimum degree orders a region about as well as dissection once it has this few vertices, or this
// small a share of them all: nearly all the operations are spent on the separators above.
const (
	leafVertices = 200
	leafShare    = 1.0 / 256
)

// A region is a part of the graph that separators have cut off.
type region struct {
	graph.Graph
	vertices []int32 // their numbers in the whole graph, in the place that they have in the order
}

// A dissector is one thread's memory.
type dissector struct {
	whole graph.Graph
	separator
	quotient
	local   []int32 // 1 + the number in a leaf of each vertex of the whole graph, or 0
	members []int32
	leaf    graph.Graph
	order   []int32
}

// NestedDissection returns an order in which a small set of vertices that cuts the graph in two comes last,
// and so on within each half (George, 1973). Separators are found on several levels (Karypis and Kumar, 1998).
func NestedDissection(c call.Call, g graph.Graph) ([]int32, error) {
	n := g.Len()
	if err := c.Afford((20+c.Threads())*n+10*len(g.Targets), 4); err != nil {
		return nil, err
	}
	order, sides := memory.Raw[int32](n), make([]side, n)
	for v := range order {
		if order[v] = int32(v); len(g.Of(int32(v))) > denseDegree(n) {
			sides[v] = between
		}
	}
	workers := make([]dissector, c.Threads())
	first := workers[0].split(region{g, order}, sides)
	for regions := first[:1]; len(regions) > 0; {
		halves := make([][2]region, len(regions))
		err := c.Try(len(regions), func(worker, i int) error {
			d, r := &workers[worker], regions[i]
			if regions[i], d.whole = (region{}), g; r.Len() > max(leafVertices, int(leafShare*float64(n))) {
				d.random = rand.New(rand.NewPCG(uint64(r.Len()), uint64(i)))
				if found := d.bisect(r.Graph); min(found.weights[left], found.weights[right]) > 0 {
					halves[i] = d.split(r, found.sides)
					return nil
				}
			}
			return d.orderLeaf(c, r.vertices)
		})
		if err != nil {
			return nil, err
		}
		regions = nil
		for _, pair := range halves {
			if pair[0].vertices != nil {
				regions = append(regions, pair[:]...)
			}
		}
	}
	return order, nil
}

// split moves a region's left half to its front and its separator to its end, and returns the halves.
func (d *dissector) split(r region, sides []side) (halves [2]region) {
	var vertices, edges [3]int32
	d.order, d.members = resized(d.order, len(sides)), append(d.members[:0], r.vertices...)
	renumbered := d.order
	for v, s := range sides {
		renumbered[v] = vertices[s]
		vertices[s]++
		edges[s] += r.Starts[v+1] - r.Starts[v]
	}
	first := [3]int32{0, vertices[left], vertices[left] + vertices[right]}
	for s := range halves {
		halves[s].Graph = graph.Graph{Starts: memory.Zeroed[int32](int(vertices[s]) + 1), Targets: memory.Raw[int32](int(edges[s]))[:0]}
		halves[s].vertices = r.vertices[first[s]:first[s+1]]
	}
	for v, s := range sides {
		if r.vertices[first[s]+renumbered[v]] = d.members[v]; s == between {
			continue
		}
		targets := halves[s].Targets
		for _, u := range r.Of(int32(v)) {
			if sides[u] == s && int(u) != v {
				targets = append(targets, renumbered[u])
			}
		}
		halves[s].Targets, halves[s].Starts[renumbered[v]+1] = targets, int32(len(targets))
	}
	return halves
}

// orderLeaf sorts vertices by minimum degree. The separators around them count towards the degrees
// (Pellegrini, Roman and Amestoy, 2000).
func (d *dissector) orderLeaf(c call.Call, vertices []int32) (err error) {
	if d.local == nil {
		d.local = memory.Zeroed[int32](d.whole.Len())
	}
	members, g := d.members[:0], graph.Graph{Starts: append(d.leaf.Starts[:0], 0), Targets: d.leaf.Targets[:0]}
	members = append(members, vertices...)
	for i, v := range vertices {
		d.local[v] = int32(i + 1)
	}
	var inner, outer []int32 // the ends of the edges that leave
	for i, v := range vertices {
		for _, u := range d.whole.Of(v) {
			if d.local[u] == 0 {
				members = append(members, u)
				d.local[u] = int32(len(members))
			}
			if g.Targets = append(g.Targets, d.local[u]-1); int(d.local[u]) > len(vertices) {
				inner, outer = append(inner, int32(i)), append(outer, d.local[u]-1-int32(len(vertices)))
			}
		}
		g.Starts = append(g.Starts, int32(len(g.Targets)))
	}
	leaving := graph.Group(outer, len(members)-len(vertices))
	for u := range int32(leaving.Len()) {
		for _, edge := range leaving.Of(u) {
			g.Targets = append(g.Targets, inner[edge])
		}
		g.Starts = append(g.Starts, int32(len(g.Targets)))
	}
	for _, v := range members {
		d.local[v] = 0
	}
	d.members, d.leaf = members, g
	d.load(g, len(vertices))
	d.order, err = d.eliminate(c, d.order[:0], math.Inf(1))
	for i, v := range d.order {
		vertices[i] = members[v]
	}
	return err
}
