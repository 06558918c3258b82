package search

import (
	"math"
	"slices"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Collection is the rows of an index at one moment. It never changes: adding
// or deleting rows gives another, which shares most of its tables.
//
// New rows get a table of their own. Tables are merged so that each is several
// times the size of the next: there are few to search, and over time a row is
// rebuilt only a logarithmic number of times.
type Collection[T Float] struct {
	Metric   metric.Metric
	Segments []Segment[T]
	Deleted  Bits
	Rows     int // deleted ones too
	Live     int

	// Every moment of one index shares these.
	workers    *sync.Pool // of *Worker[T]
	background *background
}

// NewCollection returns a collection without rows.
func NewCollection[T Float](m metric.Metric) *Collection[T] {
	return &Collection[T]{Metric: m, workers: &sync.Pool{New: func() any { return new(Worker[T]) }}, background: newBackground()}
}

// Close ends what the background is building for any moment of the collection, and
// returns the collection without its tables.
func (s Collection[T]) Close() *Collection[T] {
	s.background.stop()
	s.Segments = nil
	return &s
}

// A Segment is the table of the rows from First on.
type Segment[T Float] struct {
	*Table[T]
	First int
	stale int // entries of rows that were deleted since it was built
}

const growth = 6 // the least ratio of a table's size to the next one's

func (m *Matrix[T]) size() int { return m.Rows() + len(m.Values) }

// Add returns the collection with the checked rows of m at its end. It keeps m.
func (s Collection[T]) Add(c call.Call, m Matrix[T]) (*Collection[T], error) {
	if m.Rows() == 0 {
		return &s, nil
	}
	keep, size, first := len(s.Segments), m.size(), s.Rows
	for keep > 0 && s.Segments[keep-1].size() < growth*size+64 {
		keep--
		size, first = size+s.Segments[keep].size(), s.Segments[keep].First
	}
	s.Rows, s.Live = s.Rows+m.Rows(), s.Live+m.Rows()
	if keep < len(s.Segments) {
		var err error
		if m, err = s.join(c, first, append(matrices(s.Segments[keep:]), m)); err != nil {
			return nil, err
		}
	}
	table, err := NewTable(c, s.Metric, m)
	s.Segments = append(s.Segments[:keep:keep], Segment[T]{Table: table, First: first})
	return &s, err
}

// Delete returns the collection without the given rows. A table is rebuilt when
// most of its entries are of deleted rows.
func (s Collection[T]) Delete(c call.Call, rows []int) (*Collection[T], error) {
	rows = slices.Compact(slices.Sorted(slices.Values(rows)))
	s.Segments = slices.Clone(s.Segments)
	at := 0
	for _, row := range rows {
		if row < 0 || row >= s.Rows {
			return nil, c.Errorf(fault.Invalid, "row %d is out of range for an index of %d rows", row, s.Rows)
		}
		for row >= s.Segments[at].First+s.Segments[at].Rows() {
			at++
		}
		if !s.Deleted.Has(row) {
			lo, hi := s.Segments[at].Span(row - s.Segments[at].First)
			s.Segments[at].stale += hi - lo
			s.Live--
		}
	}
	s.Deleted = s.Deleted.With(rows)
	for i, segment := range s.Segments {
		if 2*segment.stale <= segment.size() {
			continue
		}
		m, err := s.join(c, segment.First, []Matrix[T]{segment.Matrix})
		if err != nil {
			return nil, err
		}
		s.Segments[i].stale = 0
		if s.Segments[i].Table, err = NewTable(c, s.Metric, m); err != nil {
			return nil, err
		}
	}
	return &s, nil
}

// Matrix returns a copy of all rows, in which the deleted ones are empty.
func (s *Collection[T]) Matrix(c call.Call) (Matrix[T], error) {
	return s.join(c, 0, matrices(s.Segments))
}

func matrices[T Float](segments []Segment[T]) []Matrix[T] {
	parts := make([]Matrix[T], len(segments), len(segments)+1)
	for i, segment := range segments {
		parts[i] = segment.Matrix
	}
	return parts
}

// join copies consecutive parts, of which the first begins at row first, into
// one matrix, and leaves the deleted rows empty.
func (s *Collection[T]) join(c call.Call, first int, parts []Matrix[T]) (m Matrix[T], err error) {
	rows, nnz := 0, 0
	for _, part := range parts {
		rows, nnz, m.Traits = rows+part.Rows(), nnz+len(part.Values), m.Traits.And(part.Traits)
	}
	if m.Values, err = call.Raw[T](c, nnz); err != nil {
		return m, err
	}
	if max(rows, nnz, s.Metric.Width) <= math.MaxInt32 {
		m.Pointers.Narrow, m.Columns.Narrow, err = copyRows[int32](c, m.Values, rows, parts, first, s.Deleted)
	} else {
		m.Pointers.Wide, m.Columns.Wide, err = copyRows[int64](c, m.Values, rows, parts, first, s.Deleted)
	}
	m.Values = m.Values[:m.Columns.Len()]
	return m, err
}

func copyRows[I int32 | int64, T Float](
	c call.Call, values []T, rows int, parts []Matrix[T], first int, deleted Bits,
) (pointers, columns []I, err error) {
	if pointers, err = call.Make[I](c, rows+1); err != nil {
		return nil, nil, err
	}
	if columns, err = call.Raw[I](c, len(values)); err != nil {
		return nil, nil, err
	}
	row, n := 0, 0
	for _, part := range parts {
		for i := range part.Rows() {
			for at, end := part.Span(i); at < end && !deleted.Has(first+row); at++ {
				columns[n], values[n] = I(part.Columns.At(at)), part.Values[at]
				n++
			}
			row++
			pointers[row] = I(n)
		}
	}
	return pointers, columns[:n], c.Err()
}
