package distance

import (
	"math"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A visitor takes the lists of a block of queries. Where it is nil, a search holds
// them all and returns them.
type visitor[T tensor.Float] = func(first int, lists [][]Neighbor[T]) error

// The engine's neighbours are handed out as they are, so the two types must be alike.
var _ = Neighbor[float32](search.Neighbor[float32]{})

func public[T tensor.Float](list []search.Neighbor[T]) []Neighbor[T] {
	return *(*[]Neighbor[T])(unsafe.Pointer(&list))
}

func publicLists[T tensor.Float](lists [][]search.Neighbor[T]) [][]Neighbor[T] {
	return *(*[][]Neighbor[T])(unsafe.Pointer(&lists))
}

// collector returns the lists for so many queries, among so many rows of which some
// are live, and the visitor that fills them. It refuses the lists as soon as they
// are known to be too large.
func collector[T tensor.Float](r request, queries, rows, live int) ([][]Neighbor[T], visitor[T], error) {
	if r.goal.Radius == math.Inf(1) && !r.goal.Overlapping {
		asking, choices := queries, live // at least
		if r.goal.Allowed != nil {
			choices = len(r.goal.Allowed.Between(0, rows)) - (rows - live)
		}
		if r.ownRows {
			if asking = live; !r.goal.IncludeSelf {
				choices--
			}
		}
		if err := r.c.Afford(asking, max(0, min(r.goal.K, choices))*search.NeighborBytes); err != nil {
			return nil, nil, err
		}
	}
	all, err := call.Make[[]Neighbor[T]](r.c, queries)
	held := 0
	return all, func(first int, lists [][]Neighbor[T]) error {
		copy(all[first:], lists)
		before := held
		for _, list := range lists {
			held += len(list)
		}
		return checkHeld(r, before, held)
	}, err
}

// checkHeld looks at a result that has grown to so many neighbours, in steps too
// small for the checks of single allocations.
func checkHeld(r request, before, held int) error {
	const step = 1 << 18
	if _, err := r.c.Bytes(held, search.NeighborBytes); err != nil || held/step == before/step {
		return err
	}
	if memory.Check(8*step*search.NeighborBytes) != nil {
		return r.c.Errorf(fault.TooLarge, "the result is too large: memory is full after %d neighbours", held)
	}
	return nil
}
