package search

import (
	"iter"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

const mostNumbers = 1 << 60

// rowNumbers is the numbers of a table's rows, which rise.
type rowNumbers struct {
	base, count int
	listed      []int64 // nil where they follow each other from base on
}

func newRowNumbers[T Float](c call.Call, count int, rows rowSeq[T]) (n rowNumbers, err error) {
	if n.listed, err = call.Grow(c, n.listed, count); err != nil {
		return n, err
	}
	for own, row := range rows {
		n.listed = append(n.listed, int64(own.numberOf(row)))
	}
	if n.base, n.count = int(n.listed[0]), count; n.numberOf(count-1) == n.base+count-1 {
		n.listed = nil
	}
	return n, nil
}

func (n *rowNumbers) numberOf(row int) int {
	if n.listed == nil {
		return n.base + row
	}
	return int(n.listed[row])
}

// A rowSeq yields rows, each by its segment and its position there.
type rowSeq[T Float] = iter.Seq2[*Segment[T], int]

func (s *Collection[T]) liveRows(segments []Segment[T]) rowSeq[T] {
	return func(yield func(*Segment[T], int) bool) {
		for i := range segments {
			for row := range segments[i].count {
				if !s.deleted.Has(segments[i].First+row) && !yield(&segments[i], row) {
					return
				}
			}
		}
	}
}

// Deleted returns the numbers of the deleted rows, in order.
func (s *Collection[T]) Deleted() []int {
	deleted, next := make([]int, 0, s.Rows-s.Live), 0
	for own, row := range s.liveRows(s.Segments) {
		for ; next < own.numberOf(row); next++ {
			deleted = append(deleted, next)
		}
		next++
	}
	for ; next < s.Rows; next++ {
		deleted = append(deleted, next)
	}
	return deleted
}

// slotsOf returns the slots of those of some numbers, in order, whose rows are held.
func (s *Collection[T]) slotsOf(numbers []int) (slots []int) {
	for i := range s.Segments {
		own := &s.Segments[i]
		for _, number := range between(numbers, own.base, own.numberOf(own.count-1)+1) {
			row, isHeld := number-own.base, true
			if own.listed != nil {
				row, isHeld = slices.BinarySearch(own.listed, int64(number))
			}
			if isHeld {
				slots = append(slots, own.First+row)
			}
		}
	}
	return slots
}

func (s *Collection[T]) numberOf(slot int) int {
	i := 0
	for slot >= s.Segments[i].First+s.Segments[i].count {
		i++
	}
	return s.Segments[i].numberOf(slot - s.Segments[i].First)
}

// renumber turns the slots in a list into numbers.
func (s *Collection[T]) renumber(list []Neighbor[T]) {
	for i := 0; i < len(list) && s.slots != s.Rows; i++ {
		list[i].Row = s.numberOf(list[i].Row)
	}
}

// A layout stands for one assignment of slots. It has a size, so that each has its own address.
type layout struct{ _ byte }

// A translation is the slots of a subset in some layout.
type translation struct {
	layout *layout
	slots  *Subset
}

// inSlots returns a goal as a search needs it.
func (s *Collection[T]) inSlots(goal Goal) Goal {
	if goal.deleted = s.deleted; goal.Allowed == nil || s.slots == s.Rows {
		return goal
	}
	known := goal.Allowed.translated.Load()
	if known == nil || known.layout != s.layout {
		known = &translation{s.layout, NewSubset(s.slotsOf(goal.Allowed.sorted))}
		goal.Allowed.translated.Store(known)
	}
	goal.Allowed = known.slots
	return goal
}

// A numberedVisit takes the lists of a self-search by slots, and hands them on by numbers,
// with an empty one for each row that is no longer held.
type numberedVisit[T Float] struct {
	rows  *Collection[T]
	visit Visit[T]
	first int // the number of the first list that waits
	lists [][]Neighbor[T]
}

func (v *numberedVisit[T]) take(first int, lists [][]Neighbor[T]) error {
	if v.rows.slots == v.rows.Rows {
		v.first += len(lists)
		return v.visit(first, lists)
	}
	for i, list := range lists {
		if err := v.padTo(v.rows.numberOf(first + i)); err != nil {
			return err
		}
		v.lists = append(v.lists, list)
	}
	return v.flush()
}

func (v *numberedVisit[T]) padTo(number int) error {
	for v.first+len(v.lists) < number {
		if v.lists = append(v.lists, nil); len(v.lists) >= longestWave {
			if err := v.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *numberedVisit[T]) flush() (err error) {
	if len(v.lists) > 0 {
		err = v.visit(v.first, v.lists)
	}
	v.first, v.lists = v.first+len(v.lists), v.lists[:0]
	return err
}

func (v *numberedVisit[T]) finish() error {
	if err := v.padTo(v.rows.Rows); err != nil {
		return err
	}
	return v.flush()
}
