package distance

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A singleQuery is the matrix of one query, in memory that the next can reuse.
type singleQuery[T tensor.Float] struct {
	search.Matrix[T]
	pointers [2]int64
	order    []int
}

// load sorts and checks a query.
func (s *singleQuery[T]) load(c call.Call, mt metric.Metric, columns []int, values []T) error {
	if len(columns) != len(values) {
		return c.Errorf(fault.Shape, "the query has %d columns but %d values", len(columns), len(values))
	}
	s.order = s.order[:0]
	for i, column := range columns {
		if column < 0 || column >= mt.Width {
			return c.Errorf(fault.Invalid, "column %d of the query is out of range for a width of %d", column, mt.Width)
		}
		s.order = append(s.order, i)
	}
	if !slices.IsSorted(columns) {
		slices.SortFunc(s.order, func(i, j int) int { return cmp.Compare(columns[i], columns[j]) })
	}
	sorted, own := s.Columns.Wide[:0], s.Values[:0]
	for n, i := range s.order {
		if n > 0 && int(sorted[n-1]) == columns[i] {
			return c.Errorf(fault.Invalid, "the query has column %d twice", columns[i])
		}
		sorted, own = append(sorted, int64(columns[i])), append(own, values[i])
	}
	s.pointers[1] = int64(len(own))
	s.Matrix = search.Matrix[T]{Pointers: search.Ints{Wide: s.pointers[:]}, Columns: search.Ints{Wide: sorted}, Values: own}
	return s.Check(c, mt, "the query")
}
