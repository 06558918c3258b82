package search

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/internal/metric"
)

// An inbox lets a collection's search within a radius of its own rows consider each
// pair once. A wave of queries searches only from its own first row on, within a
// radius that allows for rounding, and leaves a hint for each later row that it finds.
// That row scores just its hints among the earlier ones, and so gets the bits that it
// would get alone.
type inbox struct {
	latest []int32 // by row: its last hint, counted from 1
	hints  []hint
}

type hint struct{ row, previous int32 }

// newInbox returns nil where a search cannot use one.
func newInbox[T Float](c call.Call, s *Collection[T], goal Goal) *inbox {
	isSymmetric := s.Metric.IsSymmetric() && goal.Allowed == nil && goal.K >= s.Live
	if !isSymmetric || s.Rows > math.MaxInt32 || math.IsInf(goal.Radius, 1) {
		return nil
	}
	latest, err := call.Make[int32](c, s.Rows)
	if err != nil {
		return nil
	}
	return &inbox{latest: latest}
}

// widen returns the radius within which a wave must search to leave every hint.
func (s *Collection[T]) widen(radius float64) float64 {
	lengths := 0.0
	for _, segment := range s.Segments {
		lengths = max(lengths, 2*segment.mostTerm) // Irregular rows are exact from both sides.
	}
	return metric.Widen[T](s.Metric, float64(T(radius)), lengths)
}

// pairsThatFit returns how many pairs of rows a search may hold to spare itself work.
func pairsThatFit(c call.Call) int {
	const bytesPerPair = 16
	return min(c.Limit()/2, memory.Limit()/16, math.MaxInt32) / bytesPerPair
}

// considerJoin gives the rest of the batch a self-join, if the prefix index has served
// the last wave of so many queries at much the same threshold.
func (b *batch[T]) considerJoin(count int) {
	const spread, allowance = 0.1, 0.999
	t, seen := b.rows.Segments[0].Table, b.thresholds
	x, threshold := t.prefixes.Load(), allowance*seen.least
	if x == nil || seen.count == 0 {
		return
	}
	b.mayJoin = false
	if 2*b.done > b.total || 4*seen.count < 3*count || !(threshold >= x.commonFloor) || seen.sum/float64(seen.count) > threshold+spread {
		return
	}
	most := pairsThatFit(b.c)
	if b.goal.K < t.Rows() { // Far more pairs than a top k needs would cost more than they spare.
		most = min(most, 4*(1+b.goal.K)*t.Rows())
	}
	if join, _, err := newSelfJoin(b.c, x, threshold, most); err == nil {
		b.goal.join, b.goal.from, b.inbox, b.posts = join, 0, nil, false
	}
}

// A hint costs a rescoring, so hints must stay rare beside the pairs that they spare.
const leastPairsPerHint = 1 << 11

// post files the pairs of a wave, each a query and a later row, where that is from next
// on. It reports whether
// further waves, which have considered so many pairs by then, should post too.
func (in *inbox) post(c call.Call, outboxes [][][2]int32, next int, pairs float64) (bool, error) {
	for _, outbox := range outboxes {
		if len(outbox) > cap(in.hints)-len(in.hints) {
			grown, err := call.Grow(c, in.hints, len(in.hints)+len(outbox))
			if err != nil {
				return false, err
			}
			in.hints = grown
		}
		for _, pair := range outbox {
			if int(pair[1]) >= next {
				in.hints = append(in.hints, hint{pair[0], in.latest[pair[1]]})
				in.latest[pair[1]] = int32(len(in.hints))
			}
		}
	}
	return len(in.hints) < pairsThatFit(c) && float64(len(in.hints))*leastPairsPerHint < pairs, nil
}

// appendHints appends a row's hints from lo up to hi, counted from lo.
func (in *inbox) appendHints(rows []int, row, lo, hi int) []int {
	for at := in.latest[row]; at > 0; at = in.hints[at-1].previous {
		if hinted := int(in.hints[at-1].row); lo <= hinted && hinted < hi {
			rows = append(rows, hinted-lo)
		}
	}
	return rows
}
