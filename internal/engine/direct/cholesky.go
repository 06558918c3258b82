package direct

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

func (an *Analysis) layOutCholesky(c call.Call, g graph.Graph, r Request) (err error) {
	if !r.Symmetry.mirrored {
		if g, err = g.Undirected(c); err != nil {
			return err
		}
	}
	return an.plant(c, g, r, 1, func(order []int32) []int32 { return order })
}

// cholesky is P·A·Pᵀ = L·Lᴴ. Scaling would change only its exponents, so there is none.
type cholesky[S frontal.Scalar] struct {
	*tree
	lower []frontal.Trapezoid[S]
	roots []float64 // of A's diagonal
}

func factorCholesky[S frontal.Scalar](c call.Call, t *tree, a Matrix[S]) (*cholesky[S], error) {
	values, err := call.Raw[S](c, t.size())
	if err != nil {
		return nil, err
	}
	l := &cholesky[S]{t, make([]frontal.Trapezoid[S], t.fronts()), memory.Zeroed[float64](a.Rows())}
	return l, traverse(c, t, func(w *worker[S], f int32) error {
		rows, width := t.rowsOf(f), t.width(f)
		front, err := l.assemble(w, f, &a)
		if err != nil {
			return err
		}
		if done := w.Cholesky(front, w.floors); done < width {
			// Only the last pivot of a component is a whole Schur complement. It has the rounding of all the others.
			isZero := done == len(rows)-1 && frontal.Size(front.Column(done)[done]) <= w.floors[done]*float64(a.Rows())
			return &Failure{Line: int(t.order[rows[done]]), Indefinite: !isZero}
		}
		l.lower[f] = w.Lower(front, rows, width, false, values[t.offsets[f]:t.offsets[f+1]])
		return w.leaveComplement(f, front, true, rows[width:], nil)
	})
}

// assemble sums a front's lower triangle, and leaves the least acceptable pivots in w.floors.
func (l *cholesky[S]) assemble(w *worker[S], f int32, a *Matrix[S]) (frontal.Matrix[S], error) {
	rows := l.rowsOf(f)
	front, err := w.front(len(rows), len(rows))
	if err != nil {
		return front, err
	}
	w.Clear(front, true)
	locate(w.rowPlaces, rows)
	w.floors = w.floors[:0]
	for j, pivot := range rows[:l.width(f)] {
		column, vertex := front.Column(j), l.order[pivot]
		neighbours, values := a.row(int(vertex))
		for k, v := range neighbours {
			if i := l.places[v]; i >= pivot {
				column[w.rowPlaces[i]] = frontal.Conj(values[k])
			}
		}
		diagonal := frontal.Size(column[j])
		w.floors, l.roots[vertex] = append(w.floors, negligible*diagonal), math.Sqrt(diagonal)
	}
	for _, child := range l.children.Of(f) {
		from := w.take(child)
		w.at = appendPlaces(w.at[:0], w.rowPlaces, from.rows)
		w.Add(front, frontal.Complement[S]{Values: from.values, Lower: true}, w.at, w.at)
	}
	return front, nil
}

func (l *cholesky[S]) Solve(xs, bs [][]S, transposed bool) {
	ys, scratch := vectors[S](len(bs), len(l.order)), make([]S, l.tallest)
	for k, y := range ys {
		for i, v := range l.order {
			y[i] = bs[k][v]
		}
		if transposed {
			conjugate(y)
		}
	}
	forward(l.lower, ys, scratch)
	for _, y := range ys {
		conjugate(y)
	}
	backward(l.lower, ys, scratch)
	for k, y := range ys {
		if !transposed {
			conjugate(y)
		}
		for i, v := range l.order {
			xs[k][v] = y[i]
		}
	}
}

func (l *cholesky[S]) ColumnSizes(bool) []float64 { return l.roots }

func (l *cholesky[S]) LogDeterminant() (log float64, sign S) {
	log, _ = logDiagonal(l.lower)
	return 2 * log, 1
}
