package ordering

import (
	"math/rand/v2"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
)

const (
	coarsestVertices = 100
	seeds            = 4 // from which a half of the coarsest graph is grown
	// From the level with this share of the vertices on, several attempts cost little.
	attemptShare, attempts = 1.0 / 40, 4
	largestHalf            = 0.6 // of the weight
)

type side uint8

const (
	left side = iota
	right
	between
)

// A cut puts each vertex on a side, so that no edge joins left and right.
type cut struct {
	sides   []side
	border  []int32 // the vertices between
	weights [3]int32
}

// cost is the separator's weight, and a little more for uneven halves.
func (c *cut) cost() float64 {
	a, b := float64(c.weights[left]), float64(c.weights[right])
	return (float64(c.weights[between]) + 0.5) * (1 + (a-b)*(a-b)/(4*a*b+1)/2)
}

// A separator finds cuts. It keeps its memory from one graph to the next.
type separator struct {
	random              *rand.Rand
	levels              []*level
	ones, mates, edgeTo []int32
	gains               gainHeap
	moves               []int32
}

// bisect returns a cut of a graph without loops, which is valid until the next call.
func (s *separator) bisect(g graph.Graph) cut {
	if most := max(g.Len(), len(g.Targets)); len(s.ones) < most {
		s.ones = filled(nil, most, 1)
	}
	if len(s.gains.places) < g.Len() {
		s.gains.places = filled(nil, g.Len(), none)
	}
	finest := s.level(0)
	finest.Graph, finest.vertexWeights, finest.edgeWeights, finest.total = g, s.ones, s.ones, int32(g.Len())
	return s.cutLevel(0, false)
}

func (s *separator) level(depth int) *level {
	if depth == len(s.levels) {
		s.levels = append(s.levels, new(level))
	}
	return s.levels[depth]
}

// cutLevel cuts the next coarser level, and refines that.
func (s *separator) cutLevel(depth int, isAttempt bool) cut {
	fine := s.level(depth)
	n := fine.Len()
	if n > coarsestVertices && !isAttempt && float64(n) < attemptShare*float64(fine.total) {
		return bestOf(attempts, func() cut { return s.cutLevel(depth, true) })
	}
	pairs := s.match(fine, isAttempt)
	if n <= coarsestVertices || int(pairs) > n-n/16 {
		return bestOf(seeds, func() cut { return s.refine(fine, s.grow(fine)) })
	}
	s.contract(fine, s.level(depth+1), pairs)
	c := s.cutLevel(depth+1, isAttempt)
	fine.sides, c.border = resized(fine.sides, n), c.border[:0]
	for v, pair := range fine.coarser {
		if fine.sides[v] = c.sides[pair]; fine.sides[v] == between {
			c.border = append(c.border, int32(v))
		}
	}
	c.sides = fine.sides
	return s.refine(fine, c)
}

func bestOf(count int, attempt func() cut) (best cut) {
	for i := range count {
		if c := attempt(); i == 0 || c.cost() < best.cost() {
			best = cut{slices.Clone(c.sides), c.border, c.weights}
		}
	}
	return best
}

// grow takes the left half breadth first from a random vertex. The search's frontier is the separator.
func (s *separator) grow(g *level) cut {
	n := g.Len()
	g.sides = resized(g.sides, n)
	c := cut{sides: g.sides, weights: [3]int32{right: g.total}}
	for v := range c.sides {
		c.sides[v] = right
	}
	for seed := s.random.IntN(n); c.weights[left] < c.weights[right]; {
		for ; len(c.border) == 0; seed = (seed + 1) % n {
			if c.sides[seed] == right {
				c.move(g, int32(seed), between)
				c.border = append(c.border, int32(seed))
			}
		}
		v := c.border[0]
		c.border = c.border[1:]
		c.move(g, v, left)
		for _, u := range g.Of(v) {
			if c.sides[u] == right {
				c.move(g, u, between)
				c.border = append(c.border, u)
			}
		}
	}
	return c
}

func (c *cut) move(g *level, v int32, to side) {
	c.weights[c.sides[v]] -= g.vertexWeights[v]
	c.weights[to] += g.vertexWeights[v]
	c.sides[v] = to
}

// refine pushes the separator towards one side and then the other, while that helps.
func (s *separator) refine(g *level, c cut) cut {
	to := left
	if c.weights[right] < c.weights[left] {
		to = right
	}
	for pass, idle := 0, 0; pass < 20 && idle < 2; pass, to = pass+1, 1-to {
		if idle++; s.push(g, &c, to) {
			idle = 0
		}
	}
	return c
}

// push moves vertices from the separator to one side, the best first, which draws their neighbours on the other
// side into it. It goes on for a while through worse cuts, and returns to the best (Fiduccia and Mattheyses, 1982).
func (s *separator) push(g *level, c *cut, to side) (improved bool) {
	from, gains, sides := 1-to, &s.gains, c.sides
	for _, v := range c.border {
		gain := g.vertexWeights[v]
		for _, u := range g.Of(v) {
			if sides[u] == from {
				gain -= g.vertexWeights[u]
			}
		}
		gains.insert(v, gain)
	}
	moves, kept, best := s.moves[:0], 0, c.cost()
	most, patience := int32(largestHalf*float64(g.total)), min(3*len(c.border), 400)
	for worse := 0; len(gains.items) > 0 && worse < patience; worse++ {
		v := gains.pop()
		if c.weights[to]+g.vertexWeights[v] > most {
			break
		}
		c.move(g, v, to)
		moves = append(moves, v)
		for _, u := range g.Of(v) {
			if sides[u] != from {
				continue
			}
			c.move(g, u, between)
			moves = append(moves, u)
			gain := g.vertexWeights[u]
			for _, w := range g.Of(u) {
				switch sides[w] {
				case from:
					gain -= g.vertexWeights[w]
				case between:
					gains.raise(w, g.vertexWeights[u])
				}
			}
			gains.insert(u, gain)
		}
		if cost := c.cost(); cost < best {
			best, kept, worse = cost, len(moves), -1
		}
	}
	gains.clear()
	for _, v := range slices.Backward(moves[kept:]) {
		if sides[v] == to {
			c.move(g, v, between)
		} else {
			c.move(g, v, from)
		}
	}
	c.border = slices.DeleteFunc(append(c.border, moves[:kept]...), func(v int32) bool { return sides[v] != between })
	s.moves = moves
	return kept > 0
}

// A gainHeap gives the vertex with the greatest gain. Among equals it is the one that changed last,
// so that moves follow each other along the separator.
type gainHeap struct {
	items  []gainItem
	places []int32 // of each vertex among the items
	clock  int64
}

type gainItem struct {
	key    int64 // the gain, above 32 bits of the clock
	vertex int32
}

func (h *gainHeap) insert(v, gain int32) {
	h.items = append(h.items, gainItem{})
	h.lift(len(h.items)-1, v, gain)
}

func (h *gainHeap) raise(v, by int32) {
	place := int(h.places[v])
	h.lift(place, v, int32(h.items[place].key>>32)+by)
}

func (h *gainHeap) lift(place int, v, gain int32) {
	h.clock++
	item := gainItem{int64(gain)<<32 + h.clock, v}
	for ; place > 0 && h.items[(place-1)/2].key < item.key; place = (place - 1) / 2 {
		h.put(place, h.items[(place-1)/2])
	}
	h.put(place, item)
}

func (h *gainHeap) put(place int, item gainItem) {
	h.items[place], h.places[item.vertex] = item, int32(place)
}

func (h *gainHeap) pop() int32 {
	top, n := h.items[0].vertex, len(h.items)-1
	last, place := h.items[n], 0
	for child := 1; child < n; child = 2*place + 1 {
		if child+1 < n && h.items[child+1].key > h.items[child].key {
			child++
		}
		if h.items[child].key < last.key {
			break
		}
		h.put(place, h.items[child])
		place = child
	}
	h.put(place, last)
	h.items = h.items[:n]
	return top
}

func (h *gainHeap) clear() { h.items, h.clock = h.items[:0], 0 }
