package direct

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/engine/ordering"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A qrLayout is that of the tall one of A and Aᵀ. R has the pattern of the Cholesky factor of AᴴA.
type qrLayout struct {
	startingAt  graph.Graph // the rows whose first entry is in each column
	reflections int         // about how many values their vectors have
	largest     int         // front, in cells
}

func (an *Analysis) layOutQR(c call.Call, rows graph.Graph, n int, r Request) (err error) {
	if rows.Len() < n {
		height := rows.Len()
		if rows, err = rows.Reversed(c, n); err != nil {
			return err
		}
		n = height
	}
	var order []int32
	an.Ordering = ColumnMinimumDegree
	if r.Ordering == Natural {
		an.Ordering = Natural
		order, err = Order(c, graph.Graph{Starts: make([]int32, n+1)}, Natural)
	} else {
		order, err = ordering.ColumnMinimumDegree(c, rows, n, r.Budget)
	}
	if err != nil {
		return err
	}
	g, err := stars(c, rows, order)
	if err != nil {
		return err
	}
	e, err := eliminationOf(c, g, order)
	if err != nil {
		return err
	}
	if err := an.grow(c, e, r.Budget); err != nil {
		return err
	}
	an.qr = &qrLayout{startingAt: graph.Group(firstPlaces(rows, an.places), n+1)}
	an.countReflections()
	return nil
}

// firstPlaces returns where each row's first entry is in the order. For an empty row that is the end.
func firstPlaces(rows graph.Graph, places []int32) []int32 {
	first := memory.Raw[int32](rows.Len())
	for row := range first {
		first[row] = int32(len(places))
		for _, j := range rows.Of(int32(row)) {
			first[row] = min(first[row], places[j])
		}
	}
	return first
}

// stars returns a graph that fills in as that of AᴴA does: each row joins its first column to its others.
func stars(c call.Call, rows graph.Graph, order []int32) (graph.Graph, error) {
	n, places := len(order), graph.Inverse(order)
	startingAt := graph.Group(firstPlaces(rows, places), n+1)
	g := graph.Graph{Starts: memory.Zeroed[int32](n + 1), Targets: memory.Raw[int32](len(rows.Targets))[:0]}
	for j, place := range places {
		for _, row := range startingAt.Of(place) {
			g.Targets = append(g.Targets, rows.Of(row)...)
		}
		g.Starts[j+1] = int32(len(g.Targets))
	}
	return g.Undirected(c)
}

// countReflections adds up the work and the memory that the fronts' staircases need.
func (an *Analysis) countReflections() {
	left, places := make([]int32, an.fronts()), memory.Raw[int32](len(an.order))
	var starting []int32
	for f := range int32(an.fronts()) {
		columns := an.rowsOf(f)
		locate(places, columns)
		starting = an.staircase(starting, f, places, func(child int32) int { return int(left[child]) })
		height := int(starting[len(columns)])
		for j := range min(height, len(columns)) {
			length := max(int(starting[j+1])-j, 1)
			an.qr.reflections += length
			an.Flops += 4 * float64(length) * float64(len(columns)-j)
		}
		left[f], an.qr.largest = int32(max(min(height, len(columns))-an.width(f), 0)), max(an.qr.largest, height*len(columns))
	}
}

// staircase returns, for each column of a front and then the end, how many rows start before it.
// A child leaves some rows of a triangle.
func (an *Analysis) staircase(before []int32, f int32, places []int32, left func(child int32) int) []int32 {
	columns := an.rowsOf(f)
	before = append(before[:0], make([]int32, len(columns)+1)...)
	for j, column := range columns[:an.width(f)] {
		before[j+1] = int32(len(an.qr.startingAt.Of(column)))
	}
	for _, child := range an.children.Of(f) {
		for _, column := range an.below(child)[:left(child)] {
			before[places[column]+1]++
		}
	}
	for j := range columns {
		before[j+1] += before[j]
	}
	return before
}

// qr is A·C·P = Q·R by Householder reflections (George and Heath, 1980; Davis, 2011), for the tall one of A and Aᵀ.
// C gives the columns about length 1. Scaling rows would change a least-squares problem, so only a square matrix has that.
type qr[S frontal.Scalar] struct {
	*Analysis
	isTransposed bool
	height       int
	lengths      []float64 // of the columns, to a power of two
	upper        []frontal.Trapezoid[S]
	reflections  []reflections[S]
	longest      int // the most rows or columns of any front
}

// reflections are one front's. They act on a vector in place: each row of a front is one of A's.
type reflections[S frontal.Scalar] struct {
	rows, ends  []int32
	taus, tails []S
}

func factorQR[S frontal.Scalar](c call.Call, an *Analysis, a Matrix[S]) (q *qr[S], err error) {
	q = &qr[S]{
		Analysis: an, isTransposed: a.Rows() < a.Columns,
		upper: make([]frontal.Trapezoid[S], an.fronts()), reflections: make([]reflections[S], an.fronts()),
	}
	if q.isTransposed {
		if a, err = a.transposed(c); err != nil {
			return nil, err
		}
	}
	values, err := call.Raw[S](c, an.size())
	if err != nil {
		return nil, err
	}
	q.height = a.Rows()
	q.measureColumns(&a)
	err = traverse(c, an.tree, func(w *worker[S], f int32) error {
		return q.factorFront(w, f, &a, values[an.offsets[f]:an.offsets[f+1]])
	})
	for _, h := range q.reflections {
		q.longest = max(q.longest, len(h.rows), an.tallest)
	}
	return q, err
}

func (q *qr[S]) rowScale(row int) float64 {
	if q.rowScales == nil {
		return 1
	}
	return q.rowScales[row]
}

func (q *qr[S]) measureColumns(a *Matrix[S]) {
	q.lengths = memory.Zeroed[float64](a.Columns)
	for i := range a.Rows() {
		columns, values := a.row(i)
		for k, j := range columns {
			q.lengths[j] = math.Hypot(q.lengths[j], frontal.Size(values[k])*q.rowScale(i))
		}
	}
	for j, length := range q.lengths {
		_, exponent := math.Frexp(length)
		q.lengths[j] = math.Ldexp(1, min(max(exponent, -1022), 1022))
	}
}

func (q *qr[S]) factorFront(w *worker[S], f int32, a *Matrix[S], room []S) error {
	front, h, err := q.assemble(w, f, a)
	if err != nil {
		return err
	}
	size, width := len(h.ends), q.width(f)
	for j, end := range h.ends {
		size += int(end) - j - 1
	}
	own, err := call.Raw[S](w.Call, size)
	if err != nil {
		return err
	}
	h.taus, h.tails = own[:len(h.ends)], own[len(h.ends):len(h.ends)]
	w.QR(front, h.ends, h.taus)
	for j, column := range q.rowsOf(f)[:width] {
		if j >= front.Rows || !(frontal.Size(front.Column(j)[j]) > negligible) {
			return &Failure{Line: int(q.order[column])}
		}
	}
	for j, end := range h.ends {
		h.tails = append(h.tails, front.Column(j)[j+1:end]...)
	}
	q.reflections[f], q.upper[f] = h, w.Upper(front, q.rowsOf(f), width, room)
	left, rest := len(h.ends)-width, front.Columns-width
	trapezoid, err := w.leave(f, left*rest-left*(left-1)/2, h.rows[width:][:left], q.below(f))
	for j := 0; j < rest && err == nil; j++ {
		trapezoid = trapezoid[copy(trapezoid, front.Column(width + j)[width:][:min(j+1, left)]):]
	}
	return err
}

// assemble stacks a front's own rows and its children's, sorted by their first entries.
func (q *qr[S]) assemble(w *worker[S], f int32, a *Matrix[S]) (front frontal.Matrix[S], h reflections[S], err error) {
	columns, places := q.rowsOf(f), w.rowPlaces
	locate(places, columns)
	w.names = q.staircase(w.names, f, places, func(child int32) int { return len(w.contributions[child].rows) })
	next, height := w.names, int(w.names[len(columns)])
	if front, err = w.front(height, len(columns)); err != nil {
		return front, h, err
	}
	w.Clear(front, false)
	h.rows, h.ends = make([]int32, height), slices.Clone(next[1:][:min(height, len(columns))])
	for j := range h.ends {
		h.ends[j] = max(h.ends[j], int32(j+1))
	}
	admit := func(row, first int32) int32 {
		h.rows[next[first]] = row
		next[first]++
		return next[first] - 1
	}
	for first, column := range columns[:q.width(f)] {
		for _, row := range q.qr.startingAt.Of(column) {
			i := admit(row, int32(first))
			indices, values := a.row(int(row))
			for k, j := range indices {
				front.Column(int(places[q.places[j]]))[i] = times(times(values[k], q.rowScale(int(row))), 1/q.lengths[j])
			}
		}
	}
	for _, child := range q.children.Of(f) {
		from := w.take(child)
		w.at = w.at[:0]
		for j, column := range from.columns {
			if j < len(from.rows) {
				w.at = append(w.at, admit(from.rows[j], places[column]))
			}
			frontal.ScatterAdd(front.Column(int(places[column])), from.values, w.at)
			from.values = from.values[len(w.at):]
		}
	}
	return front, h, nil
}

// apply multiplies y by a front's reflections, or by their adjoint.
func (h *reflections[S]) apply(y, scratch []S, adjoint bool) {
	for i, row := range h.rows {
		scratch[i] = y[row]
	}
	if tails := h.tails; adjoint {
		for j, end := range h.ends {
			frontal.Reflect(scratch[j:end], tails[:int(end)-j-1], frontal.Conj(h.taus[j]))
			tails = tails[int(end)-j-1:]
		}
	} else {
		for j, end := range slices.Backward(h.ends) {
			start := len(tails) - (int(end) - j - 1)
			frontal.Reflect(scratch[j:end], tails[start:], h.taus[j])
			tails = tails[:start]
		}
	}
	for i, row := range h.rows {
		y[row] = scratch[i]
	}
}

func (q *qr[S]) Solve(xs, bs [][]S, transposed bool) {
	if transposed == q.isTransposed {
		q.solveTall(xs, bs)
	} else {
		q.solveWide(xs, bs)
	}
}

// solveTall sets x to R⁻¹·Qᴴ·b, which has the least residual.
func (q *qr[S]) solveTall(xs, bs [][]S) {
	ys, zs, scratch := vectors[S](len(bs), q.height), vectors[S](len(bs), len(q.order)), make([]S, q.longest)
	for k, y := range ys {
		for i, x := range bs[k] {
			y[i] = times(x, q.rowScale(i))
		}
	}
	for f := range int32(q.fronts()) {
		for k, y := range ys {
			q.reflections[f].apply(y, scratch, true)
			for i, row := range q.reflections[f].rows[:q.width(f)] {
				zs[k][int(q.pivots[f])+i] = y[row]
			}
		}
	}
	backward(q.upper, zs, scratch)
	for k, z := range zs {
		for i, j := range q.order {
			xs[k][j] = times(z[i], 1/q.lengths[j])
		}
	}
}

// solveWide sets x to conj(Q)·R⁻ᵀ·b, which is the shortest solution.
func (q *qr[S]) solveWide(xs, bs [][]S) {
	zs, scratch := vectors[S](len(bs), len(q.order)), make([]S, q.longest)
	for k, z := range zs {
		for i, j := range q.order {
			z[i] = times(bs[k][j], 1/q.lengths[j])
		}
		clear(xs[k])
	}
	forward(q.upper, zs, scratch)
	for f := int32(q.fronts()) - 1; f >= 0; f-- {
		for k, x := range xs {
			for i, row := range q.reflections[f].rows[:q.width(f)] {
				x[row] = frontal.Conj(zs[k][int(q.pivots[f])+i])
			}
			q.reflections[f].apply(x, scratch, false)
		}
	}
	for _, x := range xs {
		for i := range x {
			x[i] = times(frontal.Conj(x[i]), q.rowScale(i))
		}
	}
}

func (q *qr[S]) ColumnSizes(transposed bool) []float64 {
	if transposed == q.isTransposed {
		return q.lengths
	}
	return inverses(q.rowScales)
}

func (q *qr[S]) LogDeterminant() (float64, S) {
	log, sign := logDiagonal(q.upper)
	columnOf := make([]int32, len(q.order))
	for f, h := range q.reflections {
		for i, place := range q.upper[f].Rows[:q.upper[f].Width] {
			row, column := h.rows[i], q.order[place]
			columnOf[row] = column
			log += math.Log(q.lengths[column]) - math.Log(q.rowScales[row])
		}
		for _, tau := range h.taus {
			if tau != 0 { // The reflection's determinant is 1 − τ·vᴴ·v, and being unitary it has τ + conj(τ) = |τ|²·vᴴ·v.
				sign *= -tau / frontal.Conj(tau)
			}
		}
	}
	return log, times(sign, parity(columnOf))
}
