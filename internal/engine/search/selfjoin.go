package search

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A selfJoin holds, for each row of a table, the rows whose cosine with it may exceed
// a threshold. It is All-Pairs by lists and not by queries: each posting is tested
// against the later ones of its list, so each pair once, and while the list is in cache.
type selfJoin struct {
	index     *prefixIndex
	threshold float64
	// By the first of equal rows: the numbers of the sketches, some more than once.
	starts, partners []int32
}

// A pair is the numbers of two sketches.
type pair [2]int32

type joiner struct {
	*prefixIndex
	prober
	threshold float64
	pairs     [][]pair // in pieces, so that they grow without copying
}

const pairsPerPiece = 1 << 14

// newSelfJoin takes a threshold of at least the index's floors. It fails where there
// are more than so many pairs.
func newSelfJoin(c call.Call, x *prefixIndex, threshold float64, mostPairs int) (*selfJoin, error) {
	const postingsPerTask = 1 << 10
	joiners, size := make([]joiner, c.Threads()), x.starts[len(x.ranks)]
	var held atomic.Int64
	err := c.Try((size+postingsPerTask-1)/postingsPerTask, func(worker, task int) error {
		j := &joiners[worker]
		j.prefixIndex, j.threshold = x, threshold
		at, end := task*postingsPerTask, min(size, (task+1)*postingsPerTask)
		rank, _ := slices.BinarySearch(x.starts, at+1)
		for rank--; at < end; at++ {
			for at >= x.starts[rank+1] {
				rank++
			}
			pieces := len(j.pairs)
			if !j.probe(at, int32(rank)) {
				at = x.starts[rank+1] - 1
			}
			if more := len(j.pairs) - pieces; more > 0 && held.Add(int64(more)*pairsPerPiece) > int64(mostPairs+len(joiners)*pairsPerPiece) {
				return c.Errorf(fault.TooLarge, "a self-join is too large")
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var pairs [][]pair
	for i := range joiners {
		pairs = append(pairs, joiners[i].pairs...)
	}
	join := &selfJoin{index: x, threshold: threshold}
	return join, join.file(c, pairs)
}

// probe tests a posting against the rest of its list. It reports false if no later
// posting of the list needs that either.
func (j *joiner) probe(at int, rank int32) bool {
	end := j.starts[rank+1]
	// In a sorted list no later suffix is longer than this.
	suffix := j.squareUnit / float64(j.blocks[at/prefix.BlockSize].Squares[at%prefix.BlockSize])
	if at+1 == end || suffix < j.threshold && isSorted(j.starts[rank], end) {
		return false
	}
	if ahead := at + 4; ahead < j.starts[len(j.starts)-1] {
		prefetch.At(j.sketches, []int{int(j.ref(ahead) / 2)})
	}
	own, sketch := j.slot(rank), j.sketches[j.ref(at)/2:]
	j.slots, j.amplitudes = prefix.Read(j.slots, j.amplitudes, sketch, own)
	isBounded := len(j.slots) > 0
	if !isBounded {
		j.slots, j.amplitudes = append(j.slots, own), append(j.amplitudes, math.Inf(1))
	}
	// The list's column is one of the entries with its slot, so they all count as met.
	for i := 1; i < len(j.slots); i++ {
		if j.slots[i] == own {
			j.amplitudes[0], j.amplitudes[i] = j.amplitudes[0]+j.amplitudes[i], 0
		}
	}
	j.setProbes(&j.prober, 0, j.threshold)

	j.pieces, end = j.pieces[:0], j.cutOff(at+1, end, suffix, j.threshold)
	for lo := at + 1; lo < end; lo = j.pieces[len(j.pieces)-1].hi {
		j.pieces = append(j.pieces, piece{0, lo, min(end, (lo/prefix.BlockSize+1)*prefix.BlockSize)})
	}
	if j.test(&j.prober, 0, math.MaxUint32); len(j.candidates) == 0 {
		return true
	}
	if !isBounded {
		for _, ref := range j.candidates {
			j.add(pair{sketch[0].Row(), j.sketches[ref/2].Row()})
		}
		return true
	}
	j.setSlots()
	for _, hit := range j.verify(&j.prober, j.threshold) {
		j.add(pair{sketch[0].Row(), hit.Row})
	}
	return true
}

func (j *joiner) add(p pair) {
	if n := len(j.pairs); n == 0 || len(j.pairs[n-1]) == pairsPerPiece {
		j.pairs = append(j.pairs, make([]pair, 0, pairsPerPiece))
	}
	last := &j.pairs[len(j.pairs)-1]
	*last = append(*last, p)
}

// file sorts the pairs by each of their rows. Each thread takes a range of rows.
func (s *selfJoin) file(c call.Call, pairs [][]pair) (err error) {
	rows, parts := len(s.index.duplicates), min(c.Threads(), 8)
	if s.starts, err = call.Make[int32](c, rows+2); err != nil {
		return err
	}
	eachOwn := func(visit func(rows []int, partners []int32)) error {
		return c.For(parts, func(_, part int) {
			lo, size := part*rows/parts, uint((part+1)*rows/parts-part*rows/parts)
			own, partners := make([]int, 2*pairsPerPiece+1), make([]int32, 2*pairsPerPiece+1)
			for _, piece := range pairs {
				n := 0
				for _, p := range piece {
					for side, number := range p {
						if own[n], partners[n] = rowOf(number), p[1-side]; uint(own[n]-lo) < size {
							n++
						}
					}
				}
				visit(own[:n], partners)
			}
		})
	}
	err = eachOwn(func(rows []int, _ []int32) {
		for _, row := range rows {
			s.starts[row+2]++
		}
	})
	for row := range rows {
		s.starts[row+2] += s.starts[row+1]
	}
	if err == nil {
		s.partners, err = call.Raw[int32](c, int(s.starts[rows+1]))
	}
	if err != nil {
		return err
	}
	return eachOwn(func(rows []int, partners []int32) {
		for i, row := range rows {
			s.partners[s.starts[row+1]] = partners[i]
			s.starts[row+1]++
		}
	})
}

// offerPartners searches for one of the table's own rows in a self-join, and reports
// whether it could: the join's threshold must be low enough, and the row's equals few.
func (w *Worker[T]) offerPartners(q *query[T], s *selfJoin) bool {
	x := s.index
	if w.length = w.table.lengthOf(q.Norm(), x.extent); !(w.threshold(q, x.extent) >= s.threshold) {
		return false
	}
	last, ok := x.duplicates.lastOf(q.row)
	if !ok {
		return false
	}
	own := x.duplicates.numberOf(last)
	rows, numbers := w.someRows[:0], w.someNumbers[:0]
	w.met.reset(w.table.Rows())
	for _, number := range s.partners[s.starts[rowOf(own)]:s.starts[rowOf(own)+1]] {
		if w.met.add(int32(rowOf(number))) {
			rows, numbers = append(rows, rowOf(number)), append(numbers, number)
		}
	}
	w.someRows, w.someNumbers = rows, numbers
	w.eachFetched(rows, func(i int) bool {
		w.offerEqualRows(q, x, numbers[i])
		return true
	})
	if own < 0 || q.self < 0 {
		w.offerEqualRows(q, x, own)
	}
	for _, number := range x.weightless {
		w.offerEqualRows(q, x, number)
	}
	return true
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
	if join, err := newSelfJoin(b.c, x, threshold, most); err == nil {
		b.goal.join, b.goal.from, b.inbox, b.posts = join, 0, nil, false
	}
}
