package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefix"
	"github.com/lacuna-sparse/lacuna/internal/metric"
)

// A prober is the scratch space of allPairs.
type prober struct {
	rankedRow           // the query, of length 1 at most
	suffixes  []float64 // its squared length from each entry on
	length    float64   // before it was scaled
	slots     *[sketchSlots]float64

	probes     []prefix.Probe
	pieces     []piece
	masks      []prefix.Mask
	positions  []int
	candidates []int
	promising  []promisingRow
}

// A piece is the postings from lo up to hi, in one block, of the list of one of the query's entries.
type piece struct{ entry, lo, hi int }

type promisingRow struct {
	row   int
	bound float64 // on its score
}

// slack covers all rounding of float64 in the prefix index and its use. Errors are
// relative, of sums of fewer than 2^31 positive numbers, so below 2^-21. A row's
// term in float32 makes its length 1 within 2^-24.
const slack = 1 - 0x1p-16

// allPairs searches the prefix index, and reports whether it has finished. It gives
// up where it would cost more than the budget.
//
// If a query first meets a row at some column, their cosine is at most the product of
// their suffixes' lengths there. So only the heads of the query's first few lists can
// hold rows above a threshold (Bayardo, Ma and Srikant, "Scaling Up All Pairs
// Similarity Search", 2007; Anastasiu and Karypis, "L2AP", 2014). For a top k the
// threshold rises as rows are found, and the rare columns that come first hold good
// ones (Anastasiu and Karypis, "L2Knng", 2015).
//
// A signature shows which columns of the query's suffix the row may share. The cosine
// is then at most their length times that of the row's suffix, and at most their sum
// times the row's largest amplitude. For sets, the latter is the filter on sizes and
// positions of Xiao and others, "Efficient Similarity Joins" (PPJoin, 2008). A row that
// passes both is held against its sketch, and only then scored.
func (w *Worker[T]) allPairs(q *query[T], x *prefixIndex, budget float64) bool {
	p := &w.prober
	threshold := w.threshold(q, x.extent)
	canRise := w.goal.K < w.table.Rows()
	const leastLength = 1e-140 // A shorter query's squares may have underflowed.
	if !canRise && !(threshold >= x.floor) || p.length < leastLength || float64(len(x.weightless))*costPerRescore > budget {
		return false
	}
	if p.slots == nil {
		p.slots = new([sketchSlots]float64)
	}
	for i, rank := range p.ranks {
		p.slots[rank%sketchSlots] += p.amplitudes[i] * p.length
	}
	defer func() {
		for _, rank := range p.ranks {
			p.slots[rank%sketchSlots] = 0
		}
	}()
	w.met.reset(w.table.Rows())
	for _, row := range x.weightless {
		w.offerEqualRows(q, x, row)
	}

	// A round tests some blocks, and then all their candidates, so that cache misses
	// overlap. The first rounds of a top k are short, to raise the threshold soon.
	const firstRound, longestRound = 2 * prefix.ChunkSize, 16 * prefix.BlockSize
	round, next, before := longestRound, piece{entry: -1}, w.work
	if canRise {
		round = firstRound
	}
	for ; !q.closed; round = min(2*round, longestRound) {
		least := x.floor
		if threshold > least {
			least = threshold
		}
		if p.pieces = x.pieces(p.pieces[:0], p, &next, least, round); len(p.pieces) == 0 {
			break
		}
		w.testPieces(q, x, least)
		if w.verifyCandidates(q, x) {
			threshold = w.threshold(q, x.extent)
		}
		if spent := w.work.minus(before); w.probingCost(spent) > budget/8 {
			rest := x.postingsAfter(p, next, threshold)
			if w.probingCost(spent)*float64(rest)/float64(spent.tested) > budget || w.c.Context().Err() != nil {
				return false
			}
		}
	}
	return w.threshold(q, x.extent) >= x.floor
}

// rankQuery puts a query into the prober, with its columns in the order of the
// given ranks.
func (w *Worker[T]) rankQuery(q *query[T], ranks []int32) {
	p, n := &w.prober, len(q.weights)
	w.describe(q)
	p.unsorted, p.unsortedRanks = resize(p.unsorted, n), resize(p.unsortedRanks, n)
	metric.Amplitudes(w.table.metric, q.weights, p.unsorted)
	squares := 0.0
	for i, number := range w.numbers {
		if p.unsortedRanks[i] = -1; number >= 0 {
			p.unsortedRanks[i], squares = ranks[number], squares+p.unsorted[i]*p.unsorted[i]
		}
	}
	p.length = math.Sqrt(squares)
	p.sort(1 / p.length)
	p.suffixes, squares = resize(p.suffixes, len(p.ranks)), 0
	for i, amplitude := range slices.Backward(p.amplitudes) {
		squares += amplitude * amplitude
		p.suffixes[i] = squares
	}
}

// threshold returns the cosine with the prober's query that a row must exceed. It may be NaN.
func (w *Worker[T]) threshold(q *query[T], rows metric.Extent) float64 {
	return slack * metric.LeastCosine(w.table.metric, q.Relax(w.tieFilter(q)), w.prober.length, rows)
}

// pieces appends about so many postings that may hold rows above a threshold, from
// next.lo on, and moves that past them.
func (x *prefixIndex) pieces(pieces []piece, p *prober, next *piece, threshold float64, postings int) []piece {
	for postings > 0 {
		if next.lo >= next.hi {
			entry := next.entry + 1
			if entry >= len(p.ranks) || p.suffixes[entry] < threshold*threshold {
				break
			}
			*next = piece{entry, x.starts[p.ranks[entry]], x.starts[p.ranks[entry]+1]}
			continue
		}
		lo := next.lo
		hi := min(next.hi, (lo/prefix.BlockSize+1)*prefix.BlockSize, (lo+postings+prefix.ChunkSize-1)&^(prefix.ChunkSize-1))
		if end := x.cutOff(lo, hi, p.suffixes[next.entry], threshold); end < hi {
			hi, next.hi = end, end
		}
		if next.lo = hi; lo < hi {
			pieces, postings = append(pieces, piece{next.entry, lo, hi}), postings-(hi-lo)
		}
	}
	return pieces
}

// cutOff returns where the postings from lo up to hi of a list become too short to
// reach a threshold with a suffix of the given squared length. Only a sorted list
// goes on past the start of a chunk.
func (x *prefixIndex) cutOff(lo, hi int, suffix, threshold float64) int {
	most := needOf(x.squareUnit * suffix / (threshold * threshold))
	for at := (lo + prefix.ChunkSize - 1) &^ (prefix.ChunkSize - 1); at < hi; at += prefix.ChunkSize {
		if x.heads[at/prefix.ChunkSize] > most && (at > lo || hi > lo+prefix.ChunkSize) {
			return at
		}
	}
	return hi
}

// postingsAfter returns how many postings are left to test at a threshold.
func (x *prefixIndex) postingsAfter(p *prober, next piece, threshold float64) (postings int) {
	if !(threshold > x.floor) {
		threshold = x.floor
	}
	postings = x.cutOff(next.lo, next.hi, p.suffixes[next.entry], threshold) - next.lo
	for entry := next.entry + 1; entry < len(p.ranks) && p.suffixes[entry] >= threshold*threshold; entry++ {
		lo, hi := x.starts[p.ranks[entry]], x.starts[p.ranks[entry]+1]
		postings += x.cutOff(lo, hi, p.suffixes[entry], threshold) - lo
	}
	return postings
}

// testPieces leaves in w.candidates the new rows whose signatures pass.
func (w *Worker[T]) testPieces(q *query[T], x *prefixIndex, threshold float64) {
	p, first := &w.prober, w.pieces[0].entry
	p.probes = resize(p.probes, len(p.ranks))
	perSquare, perSize := x.squareUnit/(threshold*threshold), x.sizeUnit/threshold
	for i := first; i < len(p.ranks); i++ {
		a := p.amplitudes[i] // The weights are rounded up, and 255 reaches every need.
		p.probes[i] = prefix.NewProbe(x.planes[p.ranks[i]], needOf(perSquare*a*a+1), needOf(perSize*a+1))
	}
	locate := func(piece piece) (b *prefix.Block, lo, hi int, probes []prefix.Probe) {
		const size = prefix.BlockSize
		lo, hi = int(uint(piece.lo)%size/prefix.ChunkSize), int(uint(piece.hi-1)%size/prefix.ChunkSize)+1
		return &x.blocks[uint(piece.lo)/size], lo, hi, p.probes[piece.entry:]
	}
	const ahead = 3
	for _, piece := range p.pieces[:min(ahead, len(p.pieces))] {
		b, lo, hi, probes := locate(piece)
		b.Fetch(lo, hi, probes)
	}
	positions := p.positions[:0]
	for i, piece := range p.pieces {
		if i+ahead < len(p.pieces) {
			b, lo, hi, probes := locate(p.pieces[i+ahead])
			b.Fetch(lo, hi, probes)
		}
		var passed prefix.Mask
		b, lo, hi, probes := locate(piece)
		b.Test(&passed, lo, hi, probes)
		positions = appendPassed(positions, &passed, piece.lo, piece.hi)
		w.work.tested += piece.hi - piece.lo
	}

	// These loads miss the cache, and overlap since no branch depends on them.
	for i, at := range positions {
		positions[i] = int(x.blocks[uint(at)/prefix.BlockSize].Rows[uint(at)%prefix.BlockSize])
	}
	p.positions, p.candidates = positions, p.candidates[:0]
	for _, number := range positions {
		if row := max(number, ^number); (number < 0 || q.admits(w.offset+row)) && w.met.add(int32(row)) {
			p.candidates = append(p.candidates, row)
		}
	}
}

// appendPassed appends the postings from lo up to hi whose bits are set.
func appendPassed(positions []int, passed *prefix.Mask, lo, hi int) []int {
	first, last := uint(lo)/64, uint(hi-1)/64
	passed[first%uint(len(passed))] &= math.MaxUint64 << (uint(lo) % 64)
	passed[last%uint(len(passed))] &= math.MaxUint64 >> (63 - uint(hi-1)%64)
	for word := first; word <= last; word++ {
		for set := passed[word%uint(len(passed))]; set != 0; set &= set - 1 {
			positions = append(positions, int(word)*64+bits.TrailingZeros64(set))
		}
	}
	return positions
}

// verifyCandidates offers the candidates whose sketches leave them a chance, the
// most promising first, and reports whether there were any.
func (w *Worker[T]) verifyCandidates(q *query[T], x *prefixIndex) bool {
	t, p := w.table, &w.prober
	if len(p.candidates) == 0 {
		return false
	}
	spans := resize(p.positions, 2*len(p.candidates))
	for i, row := range p.candidates {
		lo, hi := t.Span(row)
		spans[2*i], spans[2*i+1] = lo, hi-1
	}
	const ahead = 2 * 16
	prefetch.Places(x.sketches, spans[:min(ahead, len(spans))])
	f := q.Relax(w.tieFilter(q))
	readsTerms := f.X != 0 || t.metric.TermIsLength()
	if readsTerms {
		prefetch.Places(t.terms, p.candidates)
	}
	passes := func(r promisingRow) bool {
		need := float64(f.Base) - float64(f.Limit)
		if readsTerms {
			need += float64(f.X) * float64(t.terms[r.row])
		}
		return r.bound > need
	}
	p.positions, p.promising = spans, p.promising[:0]
	for i, row := range p.candidates {
		if 2*i%ahead == 0 && 2*i+ahead < len(spans) {
			prefetch.Places(x.sketches, spans[2*i+ahead:min(2*i+2*ahead, len(spans))])
		}
		length, sketch := x.extent.MostLength, x.sketches[spans[2*i]:spans[2*i+1]+1]
		if t.metric.TermIsLength() {
			length = math.Sqrt(2 * float64(t.terms[row]))
		}
		if r := (promisingRow{row, length * p.bound(sketch) / slack}); passes(r) {
			p.promising = append(p.promising, r)
		}
		w.work.sketched += len(sketch)
	}
	w.work.candidates += len(p.candidates)

	if len(p.promising) > 1 && len(q.found)+len(p.promising) > w.goal.K {
		slices.SortFunc(p.promising, func(a, b promisingRow) int { return cmp.Compare(b.bound, a.bound) })
	}
	for rest := p.promising; len(rest) > 0 && w.c.Context().Err() == nil; f = q.Relax(w.tieFilter(q)) {
		some := w.batchOfRows[:0]
		for ; len(rest) > 0 && len(some) < 1+min(fetchedRows-1, w.goal.K); rest = rest[1:] {
			if passes(rest[0]) {
				some = append(some, rest[0].row)
			}
		}
		w.fetchRows(some)
		prefetch.Places(x.duplicates, some)
		for _, row := range some {
			w.offerEqualRows(q, x, row)
		}
	}
	return len(p.promising) > 0
}

// bound returns a bound on the product of the query's amplitudes with a row's.
func (p *prober) bound(sketch []sketchEntry) float64 {
	slots := p.slots
	var even, odd float64
	for ; len(sketch) >= 2; sketch = sketch[2:] {
		even += slots[sketch[0]/sketchLevels] * levels[sketch[0]%sketchLevels]
		odd += slots[sketch[1]/sketchLevels] * levels[sketch[1]%sketchLevels]
	}
	last := sketch[:len(sketch):len(sketch)]
	for _, e := range last {
		even += slots[e/sketchLevels] * levels[e%sketchLevels]
	}
	return even + odd
}

// offerEqualRows scores a row once, and offers it and the later rows that equal it.
func (w *Worker[T]) offerEqualRows(q *query[T], x *prefixIndex, row int) {
	c, ok := w.measure(q, row)
	for ; ok && !q.closed; ok = row > 0 {
		if c.row = w.offset + row; q.admits(c.row) && !q.offer(&w.c, c) {
			return
		}
		row = x.duplicates.next(row)
		w.work.sketched++
	}
}
