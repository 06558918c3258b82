package search

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/segment"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Collection is the rows of an index at one moment. It never changes: adding
// or deleting rows gives another, which shares most of its tables.
//
// New rows get a table of their own, and [segment.Plan] says when tables are rebuilt. That
// drops the deleted rows, so a row has a number, which is for good, and a slot among the
// rows that are held. The two rise together. Searches work in slots; see numbers.go.
type Collection[T Float] struct {
	Metric   metric.Metric
	Segments []Segment[T]
	Rows     int // the numbers that were given out
	Live     int

	slots   int
	deleted segment.Bits // by slot
	layout  *layout

	// Every moment of one index shares these.
	workers    *sync.Pool // of *Worker[T]
	background *background
}

// NewCollection returns a collection without rows.
func NewCollection[T Float](m metric.Metric) *Collection[T] {
	return &Collection[T]{Metric: m, workers: &sync.Pool{New: func() any { return new(Worker[T]) }}, background: newBackground()}
}

// Close ends what the background is building for any moment of the collection, and
// returns the collection without its tables. It still tells which rows were deleted.
func (s Collection[T]) Close() *Collection[T] {
	s.background.stop()
	s.Segments = slices.Clone(s.Segments)
	for i := range s.Segments {
		s.Segments[i].Table = nil
	}
	return &s
}

// A Segment is the table of the slots from First on.
type Segment[T Float] struct {
	*Table[T]
	First int
	rowNumbers
	stale int // the size of the rows that were deleted since it was built
}

func (m *Matrix[T]) size() int { return m.Rows() + len(m.Values) }

// Add returns the collection with the checked rows of m at its end. It keeps m.
func (s Collection[T]) Add(c call.Call, m Matrix[T]) (*Collection[T], error) {
	if m.Rows() > mostNumbers-s.Rows {
		return nil, c.Errorf(fault.TooLarge, "an index of more than %d rows is too large", mostNumbers)
	}
	if m.Rows() == 0 {
		return &s, nil
	}
	// Its table is built only if it is not merged at once.
	added := Segment[T]{Table: &Table[T]{Matrix: m}, First: s.slots, rowNumbers: rowNumbers{base: s.Rows, count: m.Rows()}}
	s.Segments = append(slices.Clip(s.Segments), added)
	s.Rows, s.Live, s.slots, s.layout = s.Rows+m.Rows(), s.Live+m.Rows(), s.slots+m.Rows(), new(layout)
	if err := s.settle(c); err != nil {
		return nil, err
	}
	var err error
	if last := &s.Segments[len(s.Segments)-1]; last.Table == added.Table {
		last.Table, err = NewTable(c, s.Metric, m)
	}
	return &s, err
}

// Delete returns the collection without the rows that have some numbers.
func (s Collection[T]) Delete(c call.Call, rows []int) (*Collection[T], error) {
	rows = slices.Compact(slices.Sorted(slices.Values(rows)))
	for _, row := range rows {
		if row < 0 || row >= s.Rows {
			return nil, c.Errorf(fault.Invalid, "row %d is out of range for an index of %d rows", row, s.Rows)
		}
	}
	s.Segments = slices.Clone(s.Segments)
	s.deleteSlots(slices.DeleteFunc(s.slotsOf(rows), s.deleted.Has))
	return &s, s.settle(c)
}

// deleteSlots takes live ones, in order.
func (s *Collection[T]) deleteSlots(slots []int) {
	for i := range s.Segments {
		own := &s.Segments[i]
		for _, slot := range between(slots, own.First, own.First+own.count) {
			lo, hi := own.Span(slot - own.First)
			own.stale += 1 + hi - lo
		}
	}
	s.deleted, s.Live = s.deleted.With(slots), s.Live-len(slots)
}

// settle rebuilds the tables that are due, unless memory is too short for that.
func (s *Collection[T]) settle(c call.Call) error {
	sizes := make([]segment.Size, len(s.Segments))
	for i, own := range s.Segments {
		sizes[i] = segment.Size{Live: own.size() - own.stale, Stale: own.stale}
	}
	spans := segment.Plan(sizes, math.MaxInt)
	if len(spans) == len(sizes) && !slices.ContainsFunc(spans, func(span segment.Span) bool { return span.Rebuild }) {
		return nil
	}
	var segments []Segment[T]
	for _, span := range spans {
		old := s.Segments[span.Lo:span.Hi]
		if span.Rebuild {
			if merged, err := s.merge(c, old); err == nil {
				old = []Segment[T]{merged}
			} else if !errors.Is(err, fault.TooLarge) {
				return err
			}
		}
		segments = append(segments, old...)
	}
	s.rearrange(segments)
	return nil
}

// rearrange gives the collection other segments, and those their slots.
func (s *Collection[T]) rearrange(segments []Segment[T]) {
	var deleted segment.Bits
	s.slots = 0
	for i := range segments {
		own := &segments[i]
		if own.stale > 0 {
			deleted = deleted.Append(s.slots, s.deleted, own.First, own.First+own.count)
		}
		own.First, s.slots = s.slots, s.slots+own.count
	}
	s.Segments, s.deleted, s.layout = segments, deleted, new(layout)
}

// merge returns one segment of the live rows of some.
func (s *Collection[T]) merge(c call.Call, segments []Segment[T]) (merged Segment[T], err error) {
	rows := 0
	for range s.liveRows(segments) {
		rows++
	}
	if merged.rowNumbers, err = newRowNumbers(c, rows, s.liveRows(segments)); err != nil {
		return merged, err
	}
	m, err := s.join(c, segments, rows, false)
	if err == nil {
		merged.Table, err = NewTable(c, s.Metric, m)
	}
	return merged, err
}

// Matrix returns a copy of the rows of all numbers, in which the deleted ones are empty.
func (s *Collection[T]) Matrix(c call.Call) (Matrix[T], error) {
	return s.join(c, s.Segments, s.Rows, true)
}

// join copies the live rows of some segments into a matrix of so many rows, one after another or at their numbers.
func (s *Collection[T]) join(c call.Call, segments []Segment[T], rows int, atNumbers bool) (m Matrix[T], err error) {
	nnz := 0
	for _, own := range segments {
		m.Traits = m.Traits.And(own.Traits)
	}
	for own, row := range s.liveRows(segments) {
		lo, hi := own.Span(row)
		nnz += hi - lo
	}
	if m.Values, err = call.Raw[T](c, nnz); err != nil {
		return m, err
	}
	for _, own := range segments {
		if err := own.verifyRows(c); err != nil {
			return m, err
		}
	}
	if max(rows, nnz, s.Metric.Width) <= math.MaxInt32 {
		m.Pointers.Narrow, m.Columns.Narrow, err = copyRows[int32](c, m.Values, rows, s.liveRows(segments), atNumbers)
	} else {
		m.Pointers.Wide, m.Columns.Wide, err = copyRows[int64](c, m.Values, rows, s.liveRows(segments), atNumbers)
	}
	return m, err
}

func copyRows[I int32 | int64, T Float](
	c call.Call, values []T, rows int, sources rowSeq[T], atNumbers bool,
) (pointers, columns []I, err error) {
	if pointers, err = call.Make[I](c, rows+1); err != nil {
		return nil, nil, err
	}
	if columns, err = call.Raw[I](c, len(values)); err != nil {
		return nil, nil, err
	}
	next, n := 0, 0
	for own, row := range sources {
		for ; atNumbers && next < own.numberOf(row); next++ {
			pointers[next] = I(n)
		}
		pointers[next], next = I(n), next+1
		for at, end := own.Span(row); at < end; at++ {
			columns[n], values[n] = I(own.Columns.At(at)), own.Values[at]
			n++
		}
	}
	for ; next <= rows; next++ {
		pointers[next] = I(n)
	}
	return pointers, columns, c.Err()
}
