package ordering

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const none = -1

// A quotient is a graph under elimination (Amestoy, Davis and Duff, 1996). A variable is a vertex that is
// left, or several with the same neighbours. An element is an eliminated one, and stands for the clique
// of the variables that it lists. A variable lists its elements, and then its other neighbours.
type quotient struct {
	nodes        []node
	lists, spare []int32
	free         int32   // The variables from this one on count as neighbours, but are never eliminated.
	postponed    []int32 // the dense ones
	remaining    int32   // the weight of all variables

	byDegree, byHash []int32 // the first variable of each chain
	least            int32   // No chain of a lower degree has any.
	follower         []int32 // rings of the vertices of each variable

	stamp, largest int32 // above all marks; the greatest degree of any element
	flops          float64
}

type node struct {
	start, length, elements int32
	// weight is how many vertices a variable has. It is negated while the variable belongs to the new
	// element, and 0 for all other nodes.
	weight int32
	// degree bounds the weight of a variable's neighbours, and is that of an element's variables.
	degree int32
	// mark is 0 for an element that is absorbed. Within a step, it is the stamp plus the weight that an
	// element has outside the new one.
	mark int32
	// The chain of a variable's degree. In the new element: the chain of its hash, and the hash.
	next, previous int32
}

// quotientWords returns about how many 32-bit words a quotient takes.
func quotientWords(nodes, edges int) int { return 18*nodes + 3*edges }

// resized returns n elements, in the memory of s if that is enough. Their values are left to the caller.
func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		return memory.Zeroed[T](n)
	}
	return s[:n]
}

func filled(s []int32, n int, value int32) []int32 {
	s = resized(s, n)
	for i := range s {
		s[i] = value
	}
	return s
}

// reset makes variables without neighbours, of which the dense ones are set aside.
func (q *quotient) reset(variables graph.Graph, free, elements, edges, dense int) {
	n := variables.Len()
	q.nodes, q.follower = resized(q.nodes, n+elements), resized(q.follower, n)
	q.lists = resized(q.lists, min(edges+edges/4+2*n, math.MaxInt32))[:0]
	q.byDegree, q.byHash = filled(q.byDegree, n+1, none), filled(q.byHash, n, none)
	q.free, q.postponed, q.remaining, q.least, q.stamp, q.largest, q.flops = int32(free), q.postponed[:0], 0, 0, 2, 0, 0
	for v := range int32(n) {
		q.nodes[v], q.follower[v] = node{mark: 1}, v
		if len(variables.Of(v)) <= dense {
			q.nodes[v].weight = 1
			q.remaining++
		} else if v < q.free {
			q.postponed = append(q.postponed, v)
		}
	}
}

// list gives a node those of some variables that take part, and their weight as its degree.
func (q *quotient) list(v int32, variables []int32) {
	lists, end, degree := q.lists[:cap(q.lists)], len(q.lists), int32(0)
	for _, u := range variables {
		if u != v {
			weight := q.nodes[u].weight
			lists[end], end, degree = u, end+element.OneIf(weight > 0), degree+weight
		}
	}
	x := &q.nodes[v]
	q.lists, x.start, x.length, x.degree = lists[:end], int32(len(q.lists)), int32(end-len(q.lists)), degree
}

// followsTwin reports whether v and the vertex before it are neighbours, and list the same others in the same
// order. The unknowns of one node of a mesh do.
func followsTwin(g graph.Graph, v int32) (joined bool) {
	before, own := g.Of(v-1), g.Of(v)
	if len(before) != len(own) {
		return false
	}
	for i, u := range before {
		if u == v && (own[i] == v || own[i] == v-1) {
			joined = true
		} else if u != own[i] {
			return false
		}
	}
	return joined
}

func (q *quotient) load(g graph.Graph, free int) {
	q.reset(g, free, 0, len(g.Targets), denseDegree(g.Len()))
	for leader, v := int32(0), int32(1); v < q.free; v++ {
		if q.nodes[v].weight == 0 || !followsTwin(g, v) {
			leader = v
			continue
		}
		q.nodes[leader].weight++
		q.join(leader, v)
	}
	for v := range int32(g.Len()) {
		if q.nodes[v].weight > 0 {
			q.list(v, g.Of(v))
			q.link(v)
		}
	}
}

func (q *quotient) loadColumns(rows, rowsOf graph.Graph) {
	n := int32(rowsOf.Len())
	q.reset(rowsOf, int(n), rows.Len(), 2*len(rows.Targets), denseDegree(max(rows.Len(), int(n))))
	for row := range int32(rows.Len()) {
		if columns := rows.Of(row); len(columns) <= denseDegree(int(n)) {
			q.list(n+row, columns)
			q.nodes[n+row].mark, q.largest = 1, max(q.largest, q.nodes[n+row].degree)
		}
	}
	for v := range n {
		x := &q.nodes[v]
		if x.weight == 0 {
			continue
		}
		x.start = int32(len(q.lists))
		for _, row := range rowsOf.Of(v) {
			if e := &q.nodes[n+row]; e.mark != 0 {
				q.lists, x.degree = append(q.lists, n+row), min(x.degree+e.degree-1, n-1)
				x.elements++
			}
		}
		x.length = x.elements
		q.link(v)
	}
}

func (q *quotient) link(v int32) {
	if v >= q.free {
		return
	}
	x := &q.nodes[v]
	if x.next, x.previous = q.byDegree[x.degree], none; x.next != none {
		q.nodes[x.next].previous = v
	}
	q.byDegree[x.degree], q.least = v, min(q.least, x.degree)
}

func (q *quotient) unlink(x *node) {
	if x.next != none {
		q.nodes[x.next].previous = x.previous
	}
	if x.previous != none {
		q.nodes[x.previous].next = x.next
	} else {
		q.byDegree[x.degree] = x.next
	}
}

// eliminate appends the free vertices to order.
func (q *quotient) eliminate(c call.Call, order []int32, budget float64) ([]int32, error) {
	for step, end := 0, len(order)+int(q.free)-len(q.postponed); len(order) < end; step++ {
		if step%256 == 0 && c.Err() != nil {
			return nil, c.Err()
		}
		for q.byDegree[q.least] == none {
			q.least++
		}
		pivot, before := q.byDegree[q.least], len(order)
		clique := q.gather(pivot)
		q.measureElements(clique)
		q.updateVariables(pivot, clique)
		q.mergeTwins(clique)
		for v := q.follower[pivot]; ; v = q.follower[v] {
			if order = append(order, v); v == pivot {
				break
			}
		}
		q.remaining -= int32(len(order) - before)
		q.finish(pivot, clique)

		k, r := float64(len(order)-before), float64(int(q.nodes[pivot].degree)+len(q.postponed))
		if q.flops += k * (r*r + r*k + k*k/3); q.flops+r*r*r/3 > budget { // The clique is yet to be eliminated.
			return nil, ErrCostly
		}
	}
	return append(order, q.postponed...), nil
}

// gather turns the pivot into an element, which absorbs those that it had, and returns its variables.
func (q *quotient) gather(pivot int32) []int32 {
	nodes, p := q.nodes, &q.nodes[pivot]
	if q.unlink(p); cap(q.lists)-len(q.lists) < int(q.remaining) {
		q.compact()
	}
	lists, start, weight := q.lists, len(q.lists), int32(0)
	own := lists[p.start:][:p.length]
	p.weight = 0
	for i := int32(0); i <= p.elements; i++ {
		variables := own[p.elements:]
		if i < p.elements {
			e := &nodes[own[i]]
			variables, e.mark, e.length = lists[e.start:][:e.length], 0, 0
		}
		for _, v := range variables {
			if x := &nodes[v]; x.weight > 0 {
				weight, x.weight, lists = weight+x.weight, -x.weight, append(lists, v)
				if v < q.free {
					q.unlink(x)
				}
			}
		}
	}
	q.lists, p.start, p.degree, q.largest = lists, int32(start), weight, max(q.largest, weight)
	return lists[start:]
}

// compact drops the lists that are out of use. Those in use never take more room than at first.
func (q *quotient) compact() {
	packed := resized(q.spare, cap(q.lists))[:0]
	for i := range q.nodes {
		x := &q.nodes[i]
		list := q.lists[x.start:][:x.length]
		x.start, packed = int32(len(packed)), append(packed, list...)
	}
	q.lists, q.spare = packed, q.lists
}

// measureElements marks each element that meets the clique with its weight outside it.
func (q *quotient) measureElements(clique []int32) {
	if int(q.stamp)+2*len(q.nodes)+2 > math.MaxInt32 {
		for i := range q.nodes {
			q.nodes[i].mark = min(q.nodes[i].mark, 1)
		}
		q.stamp = 2
	}
	nodes, lists, stamp := q.nodes, q.lists, q.stamp
	for _, v := range clique {
		x := &nodes[v]
		for _, id := range lists[x.start:][:x.elements] {
			if e := &nodes[id]; e.mark >= stamp {
				e.mark += x.weight
			} else if e.mark != 0 {
				e.mark = stamp + e.degree + x.weight
			}
		}
	}
}

// updateVariables prunes the lists of the clique, bounds their degrees outside it, and hashes them.
// A variable with no neighbour outside is eliminated with the pivot.
func (q *quotient) updateVariables(pivot int32, clique []int32) {
	nodes, stamp := q.nodes, q.stamp
	for _, v := range clique {
		x := &nodes[v]
		list := q.lists[x.start:][:x.length]
		kept, degree, hash := 0, 0, uint32(0)
		for _, id := range list[:x.elements] {
			if e := &nodes[id]; e.mark > stamp {
				list[kept], degree, hash = id, degree+int(e.mark-stamp), hash+uint32(id)
				kept++
			} else { // It lies within the clique.
				e.mark, e.length = 0, 0
			}
		}
		elements := kept
		for _, u := range list[x.elements:] {
			if weight := nodes[u].weight; weight > 0 {
				list[kept], degree, hash = u, degree+int(weight), hash+uint32(u)
				kept++
			}
		}
		if kept == 0 && v < q.free {
			nodes[pivot].degree += x.weight
			q.join(pivot, v)
			continue
		}
		// The list has lost the pivot or one of its elements, so there is room.
		list[kept] = list[elements]
		list[elements] = list[0]
		list[0] = pivot
		x.length, x.elements, x.degree = int32(kept+1), int32(elements+1), int32(min(int(x.degree), degree))
		if v < q.free {
			// A table as small as the clique allows stays in the cache.
			bucket := int32(uint64(hash*0x9e3779b1) * uint64(min(4*len(clique), len(q.byHash))) >> 32)
			x.next, x.previous, q.byHash[bucket] = q.byHash[bucket], bucket, v
		}
	}
	q.stamp += q.largest + 1
}

// join makes the vertices of variable v part of another node.
func (q *quotient) join(leader, v int32) {
	q.nodes[v].weight, q.nodes[v].length = 0, 0
	q.follower[leader], q.follower[v] = q.follower[v], q.follower[leader]
}

// mergeTwins joins the variables of the clique that have equal lists.
func (q *quotient) mergeTwins(clique []int32) {
	nodes := q.nodes
	listOf := func(x *node) []int32 { return q.lists[x.start+1:][:x.length-1] }
	isUnmarked := func(id int32) bool { return nodes[id].mark != q.stamp }
	for _, member := range clique {
		if member >= q.free || nodes[member].weight == 0 {
			continue
		}
		bucket := &q.byHash[nodes[member].previous]
		for v := *bucket; v != none; v = nodes[v].next {
			x, marked := &nodes[v], false
			for link := &x.next; *link != none; {
				y := &nodes[*link]
				alike := y.length == x.length && y.elements == x.elements
				if alike && !marked {
					for _, id := range listOf(x) {
						nodes[id].mark = q.stamp
					}
					marked = true
				}
				if !alike || slices.ContainsFunc(listOf(y), isUnmarked) {
					link = &y.next
					continue
				}
				x.weight += y.weight
				q.join(v, *link)
				*link = y.next
			}
			if marked {
				q.stamp++
			}
		}
		*bucket = none
	}
}

// finish gives the clique's variables their degrees, and the new element its list.
func (q *quotient) finish(pivot int32, clique []int32) {
	p, kept := &q.nodes[pivot], clique[:0]
	for _, v := range clique {
		if x := &q.nodes[v]; x.weight != 0 {
			x.weight = -x.weight
			x.degree = min(x.degree+p.degree, q.remaining) - x.weight
			q.link(v)
			kept = append(kept, v)
		}
	}
	p.length, q.lists = int32(len(kept)), q.lists[:int(p.start)+len(kept)]
}
