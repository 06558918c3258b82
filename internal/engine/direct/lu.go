package direct

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// An luLayout puts the matching on the diagonal, and the strongly connected components in blocks along it, which
// makes the matrix block lower triangular. Only the blocks are factored, each by the tree of its symmetrised pattern.
type luLayout struct {
	columnOrder []int32
	blocks      []int32 // the first front of each, and then the end
	// The entries of each front and then, one list for each block, those left of the block.
	starts  []int32
	entries []entry
}

// An entry has its place in the factors, and the number of its value.
type entry struct{ row, column, source int32 }

func (l *luLayout) list(i int) []entry { return l.entries[l.starts[i]:l.starts[i+1]] }

func (an *Analysis) layOutLU(c call.Call, a graph.Graph, matched []int32, r Request) error {
	n := a.Len()
	if err := c.Afford(8*n+5*len(a.Targets), 4); err != nil {
		return err
	}
	rowOf, targets := graph.Inverse(matched), memory.Raw[int32](len(a.Targets))
	for k, j := range a.Targets {
		targets[k] = rowOf[j]
	}
	blockOf, blocks, err := graph.Strong(c, a.Starts, targets)
	if err != nil {
		return err
	}
	within := graph.Graph{Starts: memory.Zeroed[int32](n + 1), Targets: targets[:0]}
	for v := range n {
		for _, u := range targets[a.Starts[v]:a.Starts[v+1]] {
			if blockOf[u] == blockOf[v] {
				within.Targets = append(within.Targets, u)
			}
		}
		within.Starts[v+1] = int32(len(within.Targets))
	}
	if within, err = within.Undirected(c); err != nil {
		return err
	}
	err = an.plant(c, within, r, 2, func(order []int32) []int32 {
		keys := memory.Raw[int32](n)
		for place, v := range order {
			keys[place] = blockOf[v]
		}
		byBlock := graph.Group(keys, blocks).Targets
		for i, place := range byBlock {
			byBlock[i] = order[place]
		}
		return byBlock
	})
	if err == nil {
		an.listEntries(a, matched, blockOf, targets)
	}
	return err
}

// listEntries gives each entry to the front of its row or column, whichever comes first. keys is room for one number each.
func (an *Analysis) listEntries(a graph.Graph, matched, blockOf, keys []int32) {
	l, fronts := &luLayout{columnOrder: memory.Raw[int32](a.Len()), blocks: []int32{0}}, int32(an.fronts())
	for place, row := range an.order {
		l.columnOrder[place] = matched[row]
	}
	for _, root := range an.children.Of(fronts) {
		l.blocks = append(l.blocks, root+1)
	}
	columnPlaces, next := graph.Inverse(l.columnOrder), make([]int32, int(fronts)+len(l.blocks)+1)
	for row, i := range an.places {
		block := blockOf[row]
		for k, first := a.Starts[row], an.pivots[l.blocks[block]]; k < a.Starts[row+1]; k++ {
			j := columnPlaces[a.Targets[k]]
			if keys[k] = an.frontOf[min(i, j)]; j < first {
				keys[k] = fronts + block
			}
			next[keys[k]+2]++
		}
	}
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	l.entries = memory.Zeroed[entry](len(keys))
	for row, i := range an.places {
		for k := a.Starts[row]; k < a.Starts[row+1]; k++ {
			l.entries[next[keys[k]+1]] = entry{i, columnPlaces[a.Targets[k]], k}
			next[keys[k]+1]++
		}
	}
	l.starts, an.lu = next[:len(next)-1], l
	an.Entries = 2*an.Entries - a.Len() + len(keys) - int(l.starts[fronts])
}

// lu is P·R·A·C·Q = L·U within each block, for the scalings R and C. A pivot is sought among the rows and columns
// that are complete in a front. Those without a stable one are delayed: they join the parent's.
type lu[S frontal.Scalar] struct {
	*Analysis
	values                    []S       // of A
	rowFactors, columnFactors []float64 // the scales, by place
	lower, upper              []frontal.Trapezoid[S]
	tallest                   int
}

func (l *lu[S]) scaled(e entry) S {
	return times(times(l.values[e.source], l.rowFactors[e.row]), l.columnFactors[e.column])
}

func factorLU[S frontal.Scalar](c call.Call, an *Analysis, a Matrix[S]) (*lu[S], error) {
	values, err := call.Raw[S](c, 2*an.size())
	if err != nil {
		return nil, err
	}
	l := &lu[S]{
		Analysis: an, values: a.Values, rowFactors: memory.Raw[float64](a.Rows()), columnFactors: memory.Raw[float64](a.Rows()),
		lower: make([]frontal.Trapezoid[S], an.fronts()), upper: make([]frontal.Trapezoid[S], an.fronts()),
	}
	for place, row := range an.order {
		l.rowFactors[place], l.columnFactors[place] = an.rowScales[row], an.columnScales[an.lu.columnOrder[place]]
	}
	err = traverse(c, an.tree, func(w *worker[S], f int32) error {
		return l.factorFront(w, f, values[2*an.offsets[f]:2*an.offsets[f+1]])
	})
	for f := range l.lower {
		l.tallest = max(l.tallest, len(l.lower[f].Rows))
	}
	return l, err
}

func (l *lu[S]) factorFront(w *worker[S], f int32, room []S) error {
	front, rows, columns, err := l.assemble(w, f)
	if err != nil {
		return err
	}
	candidates := len(rows) - len(l.below(f))
	done := w.LU(front, candidates, negligible, rows, columns)
	if done < candidates && l.isRoot(f) {
		return &Failure{Line: int(l.order[rows[done]])}
	}
	kept := func(names []int32) []int32 {
		if slices.Equal(names, l.rowsOf(f)) {
			return l.rowsOf(f)
		}
		return slices.Clone(names)
	}
	rows, columns = kept(rows), kept(columns)
	size := frontal.TrapezoidSize(len(rows), done)
	if 2*size > len(room) {
		if room, err = call.Raw[S](w.Call, 2*size); err != nil {
			return err
		}
	}
	l.lower[f], l.upper[f] = w.Lower(front, rows, done, true, room[:size]), w.Upper(front, columns, done, room[size:2*size])
	return w.leaveComplement(f, front, false, rows[done:], columns[done:])
}

// assemble sums a front, in which what the children have delayed comes first. The names of its rows and columns are the worker's.
func (l *lu[S]) assemble(w *worker[S], f int32) (front frontal.Matrix[S], rows, columns []int32, err error) {
	names := w.names[:0]
	for side := range 2 {
		for _, child := range l.children.Of(f) {
			from := [2][]int32{w.contributions[child].rows, w.contributions[child].columns}[side]
			names = append(names, from[:len(from)-len(l.below(child))]...)
		}
		names = append(names, l.rowsOf(f)...)
	}
	w.names, rows, columns = names, names[:len(names)/2], names[len(names)/2:]
	if front, err = w.front(len(rows), len(rows)); err != nil {
		return front, nil, nil, err
	}
	if w.Clear(front, false); w.columnPlaces == nil {
		w.columnPlaces = memory.Raw[int32](len(l.order))
	}
	locate(w.rowPlaces, rows)
	locate(w.columnPlaces, columns)
	for _, e := range l.lu.list(int(f)) {
		front.Data[int(w.rowPlaces[e.row])+int(w.columnPlaces[e.column])*front.Stride] = l.scaled(e)
	}
	for _, child := range l.children.Of(f) {
		from := w.take(child)
		w.at = appendPlaces(appendPlaces(w.at[:0], w.rowPlaces, from.rows), w.columnPlaces, from.columns)
		w.Add(front, frontal.Complement[S]{Values: from.values}, w.at[:len(from.rows)], w.at[len(from.rows):])
	}
	return front, rows, columns, nil
}

func (l *lu[S]) Solve(xs, bs [][]S, transposed bool) {
	// The transposed system exchanges the roles of the two sides.
	type side struct {
		order   []int32
		factors []float64
		fronts  []frontal.Trapezoid[S]
		vectors [][]S
	}
	n, scratch, blocks := len(l.order), make([]S, l.tallest), l.lu.blocks
	in := side{l.order, l.rowFactors, l.lower, vectors[S](len(bs), n)}
	out := side{l.lu.columnOrder, l.columnFactors, l.upper, vectors[S](len(bs), n)}
	if transposed {
		in, out = out, in
	}
	for k, y := range in.vectors {
		for i, v := range in.order {
			y[i] = times(bs[k][v], in.factors[i])
		}
	}
	for block := range len(blocks) - 1 {
		if transposed {
			block = len(blocks) - 2 - block
		}
		beside, first, end := l.lu.list(l.fronts()+block), blocks[block], blocks[block+1]
		for k := 0; k < len(bs) && !transposed; k++ {
			for _, e := range beside {
				in.vectors[k][e.row] -= l.scaled(e) * out.vectors[k][e.column]
			}
		}
		forward(in.fronts[first:end], in.vectors, scratch)
		for f := end - 1; f >= first; f-- {
			from, to := &in.fronts[f], &out.fronts[f]
			for k, x := range out.vectors {
				for i, row := range from.Rows[:from.Width] {
					x[to.Rows[i]] = in.vectors[k][row]
				}
				to.Backward(x, scratch)
			}
		}
		for k := 0; k < len(bs) && transposed; k++ {
			for _, e := range beside {
				in.vectors[k][e.column] -= l.scaled(e) * out.vectors[k][e.row]
			}
		}
	}
	for k, x := range out.vectors {
		for i, v := range out.order {
			xs[k][v] = times(x[i], out.factors[i])
		}
	}
}

func (l *lu[S]) ColumnSizes(transposed bool) []float64 {
	if transposed {
		return inverses(l.rowScales)
	}
	return inverses(l.columnScales)
}

func (l *lu[S]) LogDeterminant() (float64, S) {
	log, sign := logDiagonal(l.upper)
	columnOf := make([]int32, len(l.order))
	for f, lower := range l.lower {
		for i, row := range lower.Rows[:lower.Width] {
			column := l.upper[f].Rows[i]
			columnOf[l.order[row]] = l.lu.columnOrder[column]
			log -= math.Log(l.rowFactors[row]) + math.Log(l.columnFactors[column])
		}
	}
	return log, times(sign, parity(columnOf))
}
