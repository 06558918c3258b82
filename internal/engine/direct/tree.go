package direct

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const none = -1

// An elimination is the shape of the Cholesky factor of a graph, whose vertices are numbered by their place in an order.
type elimination struct {
	order  []int32 // a postorder of the tree
	parent []int32 // the first row below the diagonal of each column
	counts []int32 // of each column's entries
	flops  float64
	// The skeleton: the entries of the graph that are leaves of their rows' subtrees. They imply all the others.
	leafRows, leafColumns []int32
}

func eliminationOf(c call.Call, g graph.Graph, order []int32) (*elimination, error) {
	if err := c.Afford(16*len(order)+2*len(g.Targets), 4); err != nil {
		return nil, err
	}
	parent := eliminationTree(g, order)
	places, first := postorder(parent)
	e := &elimination{order: memory.Raw[int32](len(order)), parent: memory.Raw[int32](len(order))}
	for j, place := range places {
		if e.order[place], e.parent[place] = order[j], none; parent[j] != none {
			e.parent[place] = places[parent[j]]
		}
	}
	e.count(g, first)
	return e, c.Err()
}

// eliminationTree returns each column's parent (Liu, 1986).
func eliminationTree(g graph.Graph, order []int32) []int32 {
	places, parent, ancestor := graph.Inverse(order), memory.Raw[int32](len(order)), memory.Raw[int32](len(order))
	var earlier []int32
	for i := range int32(len(order)) {
		parent[i], ancestor[i] = none, i
		neighbours, count := g.Of(order[i]), 0
		earlier = slices.Grow(earlier[:0], len(neighbours))[:len(neighbours)]
		for _, v := range neighbours { // Which side a neighbour is on is a coin toss, so this does not branch on it.
			earlier[count] = places[v]
			count += element.OneIf(places[v] < i)
		}
		for _, j := range earlier[:count] {
			for j < i {
				next := ancestor[j]
				if ancestor[j] = i; next == j {
					parent[j] = i
					break
				}
				j = next
			}
		}
	}
	return parent
}

// postorder returns each node's place in the postorder that keeps siblings in their order, and
// for each place that of the first descendant. A parent has a higher number than its children.
func postorder(parent []int32) (places, first []int32) {
	n := len(parent)
	places, first = memory.Raw[int32](n), memory.Raw[int32](n)
	sizes := memory.Zeroed[int32](n)
	for j, p := range parent {
		if sizes[j]++; p != none {
			sizes[p] += sizes[j]
		}
	}
	// From the top down, each subtree takes the end of the room that its parent has left.
	room, roomOfRoots := sizes, int32(n)
	for j := n - 1; j >= 0; j-- {
		end := &roomOfRoots
		if parent[j] != none {
			end = &room[parent[j]]
		}
		places[j] = *end - 1
		*end -= sizes[j]
		first[places[j]], room[j] = *end, places[j]
	}
	return places, first
}

// count finds the columns' counts in nearly the time of reading the graph (Gilbert, Ng and Peyton, 1994). Row i of
// the factor is a subtree. With +1 at each of its leaves, and −1 where the paths from two consecutive leaves meet and
// above i, the sum below a column is 1 just if the row has it.
func (e *elimination) count(g graph.Graph, first []int32) {
	n := len(e.order)
	places, lastLeaf, ancestor := graph.Inverse(e.order), memory.Raw[int32](n), memory.Raw[int32](n)
	e.counts, e.leafRows, e.leafColumns = memory.Zeroed[int32](n), memory.Raw[int32](len(g.Targets) / 2)[:0], memory.Raw[int32](len(g.Targets) / 2)[:0]
	for j := range int32(n) {
		lastLeaf[j], ancestor[j] = none, j
	}
	for j := range int32(n) {
		if first[j] == j {
			e.counts[j]++
		}
		start := len(e.leafRows)
		for _, v := range g.Of(e.order[j]) { // Both are seldom true, but either alone is a coin toss.
			if i := places[v]; (lastLeaf[i]-first[j])&(j-i) < 0 {
				e.leafRows, e.leafColumns = append(e.leafRows, i), append(e.leafColumns, j)
			}
		}
		for _, i := range e.leafRows[start:] {
			if meeting := lastLeaf[i]; meeting != none {
				for ; ancestor[meeting] != meeting; meeting = ancestor[meeting] {
					ancestor[meeting] = ancestor[ancestor[meeting]]
				}
				e.counts[meeting]--
			}
			e.counts[j]++
			lastLeaf[i] = j
		}
		if p := e.parent[j]; p != none {
			e.counts[p]--
			ancestor[j] = p
		}
	}
	for j, p := range e.parent {
		if e.flops += float64(e.counts[j]) * float64(e.counts[j]); p != none {
			e.counts[p] += e.counts[j]
		}
	}
}

// supernodes returns for each column the last one of its front. Columns with the same rows share a front,
// and a front joins its parent where that stores few zeros (Ashcraft and Grimes, 1989).
func (e *elimination) supernodes() []int32 {
	n := len(e.parent)
	last, width, zeros := memory.Raw[int32](n), memory.Zeroed[int32](n), memory.Zeroed[int](n)
	for j := n - 1; j >= 0; j-- { // For now, width says whether a child has joined a column.
		last[j] = int32(j)
		if p := e.parent[j]; p != none && width[p] == 0 && e.counts[j] == e.counts[p]+1 {
			last[j], width[p] = last[p], 1
		}
	}
	clear(width)
	for _, j := range last {
		width[j]++
	}
	for j, p := range e.parent {
		if int(last[j]) != j || p == none {
			continue
		}
		p = last[p]
		k, below := int(width[j]+width[p]), int(e.counts[p]-1)
		together := zeros[j] + zeros[p] + int(width[j])*(int(width[p])+below-int(e.counts[j]-1))
		if isWorthJoining(k, k*(k+1)/2+k*below, together) {
			last[j], width[p], zeros[p] = p, int32(k), together
		}
	}
	for j := n - 1; j >= 0; j-- {
		last[j] = last[last[j]]
	}
	return last
}

// isWorthJoining weighs stored zeros against the cost of one more front, which matters most to narrow ones.
func isWorthJoining(width, entries, zeros int) bool {
	switch {
	case width <= 8:
		return zeros <= max(16, entries/3)
	case width <= 32:
		return zeros <= entries/6
	}
	return zeros <= entries/24
}

// A tree is the fronts of a multifrontal factorisation (Duff and Reid, 1983), children before their parents.
// A front eliminates consecutive columns, and hands the Schur complement in its other rows to its parent.
type tree struct {
	order, places []int32 // the vertex at each place, and the reverse
	frontOf       []int32 // each column's
	pivots        []int32 // the first column of each front, and then the end
	parent        []int32
	children      graph.Graph
	starts        []int // of each front's rows
	rows          []int32
	offsets       []int // of each front's values
	tallest       int
}

func (t *tree) fronts() int            { return len(t.parent) }
func (t *tree) width(f int32) int      { return int(t.pivots[f+1] - t.pivots[f]) }
func (t *tree) rowsOf(f int32) []int32 { return t.rows[t.starts[f]:t.starts[f+1]] }
func (t *tree) below(f int32) []int32  { return t.rowsOf(f)[t.width(f):] }
func (t *tree) size() int              { return t.offsets[t.fronts()] }

func treeOf(c call.Call, e *elimination) (t *tree, err error) {
	n, last := len(e.order), e.supernodes()
	var tops []int32
	numbers := memory.Raw[int32](n)
	for j, top := range last {
		if int(top) == j {
			numbers[j], tops = int32(len(tops)), append(tops, top)
		}
	}
	for j, top := range last {
		numbers[j] = numbers[top]
	}
	fronts, columns := len(tops), graph.Group(numbers, len(tops))
	t = &tree{
		order: columns.Targets, frontOf: last, pivots: columns.Starts,
		parent: make([]int32, fronts), starts: make([]int, fronts+1), offsets: make([]int, fronts+1),
	}
	for place, j := range columns.Targets {
		t.order[place], t.frontOf[place] = e.order[j], numbers[j]
	}
	for f, top := range tops {
		if t.parent[f] = int32(fronts); e.parent[top] != none {
			t.parent[f] = numbers[e.parent[top]]
		}
		width := t.width(int32(f))
		height := width + int(e.counts[top]) - 1
		t.starts[f+1], t.offsets[f+1] = t.starts[f]+height, t.offsets[f]+frontal.TrapezoidSize(height, width)
		t.tallest = max(t.tallest, height)
	}
	t.places, t.children = graph.Inverse(t.order), graph.Group(t.parent, fronts+1)
	if t.rows, err = call.Raw[int32](c, t.starts[fronts]); err != nil {
		return nil, err
	}
	for k, j := range e.leafColumns {
		e.leafColumns[k] = numbers[j]
	}
	t.listRows(e)
	return t, c.Err()
}

// isRoot reports whether a front has no parent. Its entry in parent is then the number of fronts.
func (t *tree) isRoot(f int32) bool { return int(t.parent[f]) == t.fronts() }

// listRows gives each row to the fronts on the paths from its leaves up to its own, so that they get them sorted.
// The skeleton's columns have become fronts.
func (t *tree) listRows(e *elimination) {
	leaves, before := graph.Group(e.leafRows, len(t.order)), graph.Inverse(e.order)
	next, latest := make([]int, t.fronts()), make([]int32, t.fronts())
	for f := range next {
		next[f] = t.starts[f] + t.width(int32(f))
	}
	for i := range int32(len(t.order)) {
		own := t.frontOf[i]
		t.rows[t.starts[own]+int(i-t.pivots[own])], latest[own] = i, i
		for _, leaf := range leaves.Of(before[t.order[i]]) {
			for f := e.leafColumns[leaf]; latest[f] != i; f = t.parent[f] {
				t.rows[next[f]], latest[f] = i, i
				next[f]++
			}
		}
	}
}
