package search

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A candidate is a row that was found for a query.
type candidate[T Float] struct {
	rank T // the distance, negated where larger is nearer
	key  T // in the engine, if the rank came from a score, and else NaN
	row  int
}

func (a candidate[T]) before(b candidate[T]) bool {
	return a.rank < b.rank || a.rank == b.rank && a.row < b.row
}

// compare orders candidates, no two of which are equal.
func (a candidate[T]) compare(b candidate[T]) int {
	if a.before(b) {
		return -1
	}
	return 1
}

// A selection gathers one query's nearest rows, from one table after another.
type selection[T Float] struct {
	goal   *Goal
	self   int            // the row that it must not find, or -1
	radius T              // the largest rank that may still be wanted
	found  []candidate[T] // once there are K, a heap with the farthest on top
	closed bool           // it takes no more rows
	err    error
}

func (s *selection[T]) reset(goal *Goal, self int) {
	*s = selection[T]{goal: goal, self: self, radius: T(goal.Radius), found: s.found[:0]}
}

func (s *selection[T]) admits(row int) bool {
	g := s.goal
	return !s.closed && row != s.self && row >= g.from && !g.deleted.Has(row) && (g.Allowed == nil || g.Allowed.Has(row))
}

func (s *selection[T]) isFull() bool { return len(s.found) == s.goal.K }

// farthest returns what a later row must beat or, if inclusive, may equal.
func (s *selection[T]) farthest() (c candidate[T], inclusive bool) {
	if s.isFull() {
		return s.found[0], false
	}
	return candidate[T]{rank: s.radius, key: T(math.NaN())}, true
}

// reach returns the largest rank that may enter.
func (s *selection[T]) reach() T {
	if s.isFull() {
		return s.found[0].rank
	}
	return s.radius
}

// offer reports whether the selection took the row.
func (s *selection[T]) offer(c *call.Call, next candidate[T]) bool {
	if s.isFull() {
		if !next.before(s.found[0]) {
			return false
		}
		s.replaceFarthest(next)
		return true
	}
	if next.rank > s.radius {
		return false
	}
	if len(s.found) == cap(s.found) {
		if s.found, s.err = call.Grow(*c, s.found, 1); s.err != nil {
			s.closed = true
			return false
		}
	}
	s.add(next)
	return true
}

// restart forgets the rows from first on, so that another way may find them again.
// It keeps what they showed about the radius.
func (s *selection[T]) restart(first int) {
	s.radius = s.reach()
	s.found = slices.DeleteFunc(s.found, func(c candidate[T]) bool { return c.row >= first })
}

// add puts a row into a selection that has room for it.
func (s *selection[T]) add(c candidate[T]) {
	s.found = append(s.found, c)
	if s.goal.K <= sortedHeap {
		i := len(s.found) - 1
		for ; i > 0 && s.found[i-1].before(c); i-- {
			s.found[i] = s.found[i-1]
		}
		s.found[i] = c
	} else if s.isFull() {
		slices.SortFunc(s.found, func(a, b candidate[T]) int { return b.compare(a) })
	}
}

// A heap of up to this size stays wholly sorted, which mispredicts fewer branches.
const sortedHeap = 32

func (s *selection[T]) replaceFarthest(c candidate[T]) {
	heap, i := s.found, 0
	if len(heap) <= sortedHeap {
		for ; i+1 < len(heap) && c.before(heap[i+1]); i++ {
			heap[i] = heap[i+1]
		}
		heap[i] = c
		return
	}
	for child := 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child].before(heap[child+1]) {
			child++
		}
		if !c.before(heap[child]) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = c
}

// sorted ends the query and returns its rows, nearest first.
func (s *selection[T]) sorted() []candidate[T] {
	if s.goal.K <= sortedHeap {
		slices.Reverse(s.found)
	} else if len(s.found) > 1 {
		slices.SortFunc(s.found, candidate[T].compare)
	}
	return s.found
}
