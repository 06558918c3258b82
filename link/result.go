package link

import (
	"cmp"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Pair is two rows, numbered from 0, and how sure their link is.
type Pair struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	Left, Right int
	// Score runs from 0, where the rows are no more alike than their other candidates,
	// to 1, where all their fields agree.
	Score float32
	// Similarities has each field's own, from 0 to 1, or NaN where a value is missing.
	// Pairs of equal rows share the slice.
	Similarities []float32
}

// A Cut says where pairs were accepted, and which of them to review.
type Cut struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	// Threshold is the least score that is accepted: the one found, or the one given.
	Threshold float64
	// Histogram counts the scores from which the threshold is found, in 100 equal
	// bins from 0 to 1. They are those of each distinct row's best pair, or 0 if it has none.
	Histogram []int
	// Doubtful are the pairs within 0.1 of the threshold on either side, the highest
	// score first. Those that reach it are among the accepted pairs too.
	Doubtful []Pair
}

// doubt is how near the threshold a doubtful pair is.
const doubt = 0.1

// A collector gathers the accepted and the doubtful pairs of rows, and keeps its first error.
type collector struct {
	*linker
	accepted, doubtful []Pair
	err                error
}

// addAll adds every left row with every right one.
func (o *collector) addAll(left, right []int32, score float32, fields []similarity) {
	o.add(len(left)*len(right), score, fields, func(i int) (int32, int32) { return left[i/len(right)], right[i%len(right)] })
}

// add adds n pairs of rows that are all alike.
func (o *collector) add(n int, score float32, fields []similarity, rows func(i int) (left, right int32)) {
	if o.err != nil {
		return
	}
	var shares []float32
	addTo := func(pairs *[]Pair) {
		if shares == nil {
			shares = sharesOf(fields)
		}
		grown, err := call.Grow(o.c, *pairs, n)
		if err != nil {
			o.err = o.c.Errorf(fault.TooLarge, "the result is too large: it has over %d pairs; where rows repeat, link one to one", len(*pairs)+n-1)
			return
		}
		*pairs = grown
		for i := range n {
			left, right := rows(i)
			*pairs = append(*pairs, Pair{Left: int(left), Right: int(right), Score: score, Similarities: shares})
		}
	}
	if o.accepts(score) {
		addTo(&o.accepted)
	}
	if score > 0 && math.Abs(float64(score)-o.threshold) < doubt {
		addTo(&o.doubtful)
	}
}

func sharesOf(fields []similarity) []float32 {
	shares := make([]float32, len(fields))
	for field, alike := range fields {
		if shares[field] = alike.share(); alike == missing {
			shares[field] = float32(math.NaN())
		}
	}
	return shares
}

func (o *collector) finish() ([]Pair, Cut, error) {
	slices.SortFunc(o.accepted, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(a.Left, b.Left), cmp.Compare(b.Score, a.Score), cmp.Compare(a.Right, b.Right))
	})
	slices.SortFunc(o.doubtful, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Left, b.Left), cmp.Compare(a.Right, b.Right))
	})
	return o.accepted, Cut{Threshold: o.threshold, Histogram: slices.Clone(o.histogram[:]), Doubtful: o.doubtful}, o.err
}
