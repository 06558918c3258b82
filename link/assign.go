package link

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A bid is a pair as the assignment sees it.
type bid struct {
	pair int32
	gain float32
	// What the left and the right record would gain without it.
	alternatives [2]float32
}

// assign returns pairs that use no row twice and have much evidence in all, the surest first.
//
// Taking the best pair first would often leave two rows that fit each other badly. So a
// pair goes by what it gains over its records' alternatives, and those by what they gain
// over theirs: max-product belief propagation (Bayati, Shah and Sharma, "Max-Product for
// Maximum Weight Matching", 2008). What a few rounds leave open is settled greedily.
func (l *linker) assign() (chosen []int32, err error) {
	const rounds = 6
	bids, err := call.Make[bid](l.c, len(l.pairs))
	if err != nil {
		return nil, err
	}
	for at := range bids {
		p := &l.pairs[at] // The gain is convex, so that two poor pairs do not outbid a good one.
		bids[at] = bid{pair: int32(at), gain: (p.actual - l.floor(p.evidence)) * p.share() * p.share()}
	}
	for range rounds {
		if err := l.each(l.left, func(record int32) { l.weighAlternatives(bids, record, 0) }); err != nil {
			return nil, err
		}
		if err := l.each(l.len()-l.left, func(i int32) { l.weighAlternatives(bids, int32(l.left)+i, 1) }); err != nil {
			return nil, err
		}
	}
	for i := range bids {
		bids[i].gain -= bids[i].alternatives[0] + bids[i].alternatives[1]
	}
	slices.SortFunc(bids, func(a, b bid) int { return cmp.Or(cmp.Compare(b.gain, a.gain), cmp.Compare(a.pair, b.pair)) })
	free := newVacancies(l.records)
	for _, b := range bids {
		if p := &l.pairs[b.pair]; p.actual > p.least {
			if rows, _ := free.fill(p); len(rows) > 0 {
				chosen = append(chosen, b.pair)
			}
		}
	}
	return chosen, l.c.Err()
}

func (l *linker) weighAlternatives(bids []bid, record int32, side int) {
	if len(l.rowsOf(record)) > 1 { // It may serve several pairs.
		return
	}
	best, first, second := int32(-1), float32(0), float32(0)
	for _, at := range l.pairsOf(record) {
		offer := bids[at].gain - bids[at].alternatives[1-side]
		if second = max(second, min(first, offer)); offer > first {
			best, first = at, offer
		}
	}
	for _, at := range l.pairsOf(record) {
		if bids[at].alternatives[side] = first; at == best {
			bids[at].alternatives[side] = second
		}
	}
}

// vacancies are the rows that have no partner yet.
type vacancies struct {
	*records
	next []int32 // by record: the position in rows of its first such row
}

func newVacancies(r *records) vacancies { return vacancies{r, slices.Clone(r.starts)} }

// fill pairs off as many rows of two records as it can, and returns them.
func (v vacancies) fill(p *pair) (left, right []int32) {
	left, right = v.rows[v.next[p.left]:v.starts[p.left+1]], v.rows[v.next[p.right]:v.starts[p.right+1]]
	n := min(len(left), len(right))
	v.next[p.left] += int32(n)
	v.next[p.right] += int32(n)
	return left[:n], right[:n]
}
