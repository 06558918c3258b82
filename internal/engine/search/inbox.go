package search

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// An inbox lets a collection's search of its own rows consider each pair once. A wave
// of queries searches only from its own first row on, and leaves a hint with each later
// row that may want the query. That row rescores just its hints among the earlier ones,
// and so gets the bits that it would get alone.
//
// Within a radius, a query's hints are its neighbours. For a top k they depend on the
// later row's own threshold, which only a scan can honour.
type inbox[T Float] struct {
	metric  metric.Metric
	lengths float64 // see [metric.Widen]
	locks   []sync.Mutex
	hints   [][]hint[T]  // by row; for a top k the nearest first
	room    atomic.Int64 // for more hints; once it is negative, some were not left

	// Only for a top k.
	k      int
	keys   []T // by row: that of any hint which it wants is below this
	scorer metric.Scorer[T]
}

type hint[T Float] struct {
	row  int32
	rank T
}

const rowsPerLock = 1024

// newInbox returns nil where a search cannot use one, or would not gain by it.
func newInbox[T Float](c call.Call, s *Collection[T], goal Goal) *inbox[T] {
	if !s.Metric.IsSymmetric() || goal.Allowed != nil || s.Live == 0 || s.slots > pairsThatFit(c) {
		return nil
	}
	in := &inbox[T]{metric: s.Metric}
	for _, segment := range s.Segments {
		in.lengths = max(in.lengths, 2*segment.mostNorm) // Irregular rows are exact from both sides.
	}
	in.scorer.Init(s.Metric, metric.Pairing{})
	var err error
	switch isTopK := goal.K < s.Live; {
	case isTopK && in.scorer.RanksByKey() && s.gainsByScanningOnce(goal) && 2*(goal.K+spareHints) < pairsThatFit(c)/s.slots:
		err = in.makeRoomForTopK(c, s.slots, goal)
	case !isTopK && !math.IsInf(goal.Radius, 1) && !in.isBlurred(goal.Radius):
		in.hints, err = call.Make[[]hint[T]](c, s.slots)
		in.room.Store(int64(pairsThatFit(c)))
	default:
		return nil
	}
	if err != nil {
		return nil
	}
	in.locks = make([]sync.Mutex, s.slots/rowsPerLock+1)
	return in
}

// pairsThatFit returns how many pairs of rows a search may hold to spare itself work.
func pairsThatFit(c call.Call) int {
	const bytesPerPair = 16
	return min(c.Limit()/2, memory.Limit()/16, math.MaxInt32) / bytesPerPair
}

// A top k keeps the hints that tie with its last too, within rounding.
const spareHints = 4

func (in *inbox[T]) makeRoomForTopK(c call.Call, rows int, goal Goal) (err error) {
	size := goal.K + spareHints
	all, err := call.Make[hint[T]](c, rows*size)
	if err != nil {
		return err
	}
	if in.hints, err = call.Make[[]hint[T]](c, rows); err != nil {
		return err
	}
	if in.keys, err = call.Raw[T](c, rows); err != nil {
		return err
	}
	key := in.keyOf(in.widen(goal.Radius))
	for row := range rows {
		in.hints[row], in.keys[row] = all[row*size:][:0:size], key
	}
	in.k = goal.K
	in.room.Store(int64(len(all)))
	return nil
}

// widen returns the most that a pair of some rank can have from its other side.
func (in *inbox[T]) widen(rank float64) float64 {
	return metric.Widen[T](in.metric, float64(T(rank)), in.lengths)
}

// isBlurred reports whether a few very long rows widen a radius so far that most hints would be in vain.
func (in *inbox[T]) isBlurred(radius float64) bool {
	return in.metric.Kind == metric.Dot && in.widen(radius)-radius > math.Abs(radius)/16
}

func (in *inbox[T]) keyOf(rank float64) T {
	if math.IsInf(rank, 1) {
		return T(rank)
	}
	return in.scorer.KeyOf(T(in.metric.Sign()*rank), true)
}

func (in *inbox[T]) hasOverflowed() bool { return in.room.Load() < 0 }

func (in *inbox[T]) isForTopK() bool { return in.k > 0 }

// leaveWithNeighbors leaves a query's hints within a radius, given its list within the widened one.
func (in *inbox[T]) leaveWithNeighbors(query int, list []Neighbor[T]) {
	for _, n := range list {
		if n.Row > query && in.room.Add(-1) >= 0 {
			lock := &in.locks[n.Row/rowsPerLock]
			lock.Lock()
			in.hints[n.Row] = append(in.hints[n.Row], hint[T]{row: int32(query)})
			lock.Unlock()
		}
	}
}

// leaveInBlock leaves a query's hints for a top k with the later rows of a complete block.
func (w *Worker[T]) leaveInBlock(in *inbox[T], q *query[T], own int, b block[T]) {
	first, norms, f := w.offset+b.first, w.table.norms[b.first:], q.FilterByRow()
	for lo := max(0, own+1-first); lo < len(b.sums) && !in.hasOverflowed(); {
		stripe := (first + lo) / rowsPerLock
		sums := w.spares[0][:min(len(b.sums), (stripe+1)*rowsPerLock-first)-lo]
		copy(sums, b.sums[lo:])
		in.locks[stripe].Lock()
		for _, hit := range score.Scan(sums, norms[lo:], in.keys[first+lo:], f, w.hits) {
			at := lo + int(hit.At)
			distance := q.Distance(hit.Value, norms[at])
			if q.Key(hit.Value, norms[at]) < q.RefineBelow {
				distance, _ = w.exactDistance(q, b.first+at)
			}
			in.keepIfNear(first+at, hint[T]{int32(own), w.sign * distance})
		}
		in.locks[stripe].Unlock()
		lo += len(sums)
	}
}

// keepIfNear adds a hint for a top k, and drops those that cannot be in it. By the row's
// own measure its k-th hint is within the widened rank, and so is all that it wants.
// Widening that again gives the measure of the hints.
func (in *inbox[T]) keepIfNear(row int, h hint[T]) {
	hints := in.hints[row]
	at := len(hints)
	for at > 0 && hints[at-1].rank > h.rank {
		at--
	}
	if len(hints) >= in.k+spareHints {
		in.room.Add(-1)
	}
	if hints = slices.Insert(hints, at, h); len(hints) >= in.k {
		reach := in.widen(in.widen(float64(hints[in.k-1].rank)))
		for hints[len(hints)-1].rank > T(reach) {
			hints = hints[:len(hints)-1]
		}
		in.keys[row] = min(in.keys[row], in.keyOf(reach))
	}
	in.hints[row] = hints
}

// appendHints appends a row's hints from lo up to hi, counted from lo.
func (in *inbox[T]) appendHints(rows []int, row, lo, hi int) []int {
	lock := &in.locks[row/rowsPerLock]
	lock.Lock()
	defer lock.Unlock()
	for _, h := range in.hints[row] {
		if hinted := int(h.row); lo <= hinted && hinted < hi {
			rows = append(rows, hinted-lo)
		}
	}
	return rows
}
