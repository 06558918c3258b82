package search

import (
	"math"
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Float is the set of types that the engine computes in.
type Float = element.Float

// Matrix is a valid matrix in compressed rows.
type Matrix[T Float] struct {
	Pointers, Columns csr.Ints
	Values            []T
	Traits            metric.Traits // set by Check
}

// Rows returns the number of rows.
func (m *Matrix[T]) Rows() int { return m.Pointers.Len() - 1 }

// Span returns where the entries of a row begin and end.
func (m *Matrix[T]) Span(row int) (lo, hi int) { return m.Pointers.At(row), m.Pointers.At(row + 1) }

// A sparseRow is one row of a matrix.
type sparseRow[T Float] struct {
	columns csr.Ints
	values  []T
}

func (m *Matrix[T]) row(i int) sparseRow[T] {
	lo, hi := m.Span(i)
	return sparseRow[T]{m.Columns.Slice(lo, hi), m.Values[lo:hi]}
}

func (a sparseRow[T]) equal(b sparseRow[T]) bool {
	return slices.Equal(a.values, b.values) && a.columns.Equal(b.columns)
}

// Check refuses the values that the metric cannot take, and sets Traits. Errors
// call the matrix by the given name.
func (m *Matrix[T]) Check(c call.Call, mt metric.Metric, name string) (err error) {
	const grain = 1 << 17
	if len(m.Values) <= grain { // A single query must not allocate.
		m.Traits, err = m.survey(mt, name, 0, len(m.Values))
		return c.Wrap(err)
	}
	shared := *m
	traits := make([]metric.Traits, (len(m.Values)+grain-1)/grain)
	err = c.Try(len(traits), func(_, part int) (err error) {
		traits[part], err = shared.survey(mt, name, part*grain, min(len(shared.Values), (part+1)*grain))
		return err
	})
	for _, t := range traits {
		m.Traits = m.Traits.And(t)
	}
	return err
}

func (m *Matrix[T]) survey(mt metric.Metric, name string, lo, hi int) (metric.Traits, error) {
	traits, refused := metric.Survey(mt, m.Values[lo:hi])
	if refused < 0 {
		return traits, nil
	}
	at := lo + refused
	row := sort.Search(m.Rows(), func(row int) bool { return m.Pointers.At(row+1) > at })
	value, why := m.Values[at], "distances need finite values"
	if x := float64(value); !math.IsNaN(x) && !math.IsInf(x, 0) {
		why = metric.Names[mt.Kind] + " takes no negative values"
	}
	return traits, fault.Errorf(fault.Invalid, "row %d, column %d of %s is %v: %s", row, m.Columns.At(at), name, value, why)
}
