package search

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/call"
)

// A Goal says which rows a search wants.
type Goal struct {
	K           int     // the most rows for a query
	Radius      float64 // the largest Rank
	Overlapping bool    // only rows that share a column with the query
	Allowed     *Subset // if not nil, only these rows
	Deleted     Bits
}

// A Candidate is a row that was found for a query.
type Candidate[T Float] struct {
	Rank T // the distance, negated where larger is nearer
	key  T // in the engine, if the rank came from a score, and else NaN
	Row  int
}

func (a Candidate[T]) before(b Candidate[T]) bool {
	return a.Rank < b.Rank || a.Rank == b.Rank && a.Row < b.Row
}

// compare orders candidates, no two of which are equal.
func (a Candidate[T]) compare(b Candidate[T]) int {
	if a.before(b) {
		return -1
	}
	return 1
}

// A Selection gathers one query's nearest rows, from one table after another.
type Selection[T Float] struct {
	goal   *Goal
	self   int
	found  []Candidate[T] // once there are K, a heap with the farthest on top
	closed bool           // it takes no more rows
	err    error
}

// Reset starts a new query, which must not find the row self.
func (s *Selection[T]) Reset(goal *Goal, self int) {
	*s = Selection[T]{goal: goal, self: self, found: s.found[:0]}
}

// Close makes the query find nothing more.
func (s *Selection[T]) Close() { s.closed = true }

// Len returns the number of rows so far.
func (s *Selection[T]) Len() int { return len(s.found) }

func (s *Selection[T]) admits(row int) bool {
	return !s.closed && row != s.self && !s.goal.Deleted.Has(row) && (s.goal.Allowed == nil || s.goal.Allowed.Has(row))
}

func (s *Selection[T]) isFull() bool { return len(s.found) == s.goal.K }

// farthest returns what a row must beat or, if inclusive, may equal.
func (s *Selection[T]) farthest() (c Candidate[T], inclusive bool) {
	if s.isFull() {
		return s.found[0], false
	}
	return Candidate[T]{Rank: T(s.goal.Radius), key: T(math.NaN())}, true
}

func (s *Selection[T]) offer(c *call.Call, next Candidate[T]) {
	switch {
	case s.isFull():
		if next.before(s.found[0]) {
			s.replaceFarthest(next)
		}
	case next.Rank <= T(s.goal.Radius):
		if s.found, s.err = call.Grow(*c, s.found, 1); s.err != nil {
			s.Close()
			return
		}
		s.add(next)
	}
}

// add puts a row into a selection that has room for it.
func (s *Selection[T]) add(c Candidate[T]) {
	s.found = append(s.found, c)
	if s.goal.K <= sortedHeap {
		i := len(s.found) - 1
		for ; i > 0 && s.found[i-1].before(c); i-- {
			s.found[i] = s.found[i-1]
		}
		s.found[i] = c
	} else if s.isFull() {
		slices.SortFunc(s.found, func(a, b Candidate[T]) int { return b.compare(a) })
	}
}

// A heap of up to this size stays wholly sorted, which mispredicts fewer branches.
const sortedHeap = 32

func (s *Selection[T]) replaceFarthest(c Candidate[T]) {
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

// Sorted ends the query and returns its rows, nearest first. They are valid
// until Reset.
func (s *Selection[T]) Sorted() ([]Candidate[T], error) {
	if s.goal.K <= sortedHeap {
		slices.Reverse(s.found)
	} else {
		slices.SortFunc(s.found, Candidate[T].compare)
	}
	return s.found, s.err
}
