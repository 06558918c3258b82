package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefix"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// slack covers all rounding of float64 in the prefix index and its use. Errors are
// relative, of sums of fewer than 2^31 positive numbers, so below 2^-21. A row's
// norm in float32 makes its length 1 within 2^-24.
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
	if !canRise && !(threshold >= p.floor) || p.length < leastLength || float64(len(x.weightless))*costPerRescore > budget {
		return false
	}
	p.setSlots()
	w.thresholds.least = min(w.thresholds.least, w.onIndexScale(q, x, threshold))
	w.met.reset(w.table.Rows())
	for _, number := range x.weightless {
		w.offerEqualRows(q, x, number)
		threshold = w.threshold(q, x.extent)
	}

	// A round tests some blocks, and then all their candidates, so that cache misses
	// overlap. The first rounds of a top k are short, to raise the threshold soon.
	const longestRound = 16 * prefix.BlockSize
	round, next, before := longestRound, piece{entry: -1}, w.work
	if canRise {
		round = min(prefix.ChunkSize*(2+w.goal.K/2), longestRound)
	}
	for ; !q.closed; round = min(round+round/2, longestRound) {
		if p.pieces = x.appendPieces(p.pieces[:0], p, &next, p.atLeastFloor(threshold), round); len(p.pieces) == 0 {
			break
		}
		beforeRound := w.work
		// While the selection has room, nearly everything would pass. So the best go
		// first, as if the threshold were high.
		const step = 0.8
		for assumed := step; canRise && !q.isFull() && assumed > p.atLeastFloor(threshold); assumed *= step {
			w.testPieces(q, x, assumed)
			w.verifyCandidates(q, x, p.atLeastFloor(threshold))
			threshold = w.threshold(q, x.extent)
		}
		w.testPieces(q, x, p.atLeastFloor(threshold))
		if w.verifyCandidates(q, x, p.atLeastFloor(threshold)) && canRise {
			threshold = w.threshold(q, x.extent)
		}
		// The threshold may still rise, so the more is spent, the more a forecast is trusted.
		if spent := w.probingCost(w.work.plus(-1, before)); spent > budget/32 {
			last := w.work.plus(-1, beforeRound)
			last.rescored, last.exact = last.rescored/2, last.exact/2
			rest := w.probingCost(last) * float64(x.postingsAfter(p, next, threshold)) / float64(last.tested)
			if canRise {
				rest *= min(1, spent/budget/2)
			}
			if rest > budget || spent > 2*budget || w.c.Context().Err() != nil {
				return false
			}
		}
	}
	if threshold >= p.floor {
		w.thresholds.sum, w.thresholds.count = w.thresholds.sum+w.onIndexScale(q, x, threshold), w.thresholds.count+1
	}
	return threshold >= p.floor
}

// thresholds sums up the queries that allPairs took, on the scale of the index's rows.
type thresholds struct {
	least float64 // at their start
	sum   float64 // at the end of those that it finished
	count int
}

func (w *Worker[T]) onIndexScale(q *query[T], x *prefixIndex, threshold float64) float64 {
	return threshold * w.length / w.table.lengthOf(q.Norm(), x.extent)
}

// rankQuery puts a query into the prober, with its columns in the index's order.
func (w *Worker[T]) rankQuery(q *query[T], x *prefixIndex) {
	p, n := &w.prober, len(q.weights)
	p.unsortedAmplitudes, p.unsortedRanks = resize(p.unsortedAmplitudes, n), resize(p.unsortedRanks, n)
	metric.Amplitudes(w.table.metric, q.weights, p.unsortedAmplitudes)
	squares := 0.0
	for i, info := range q.infos {
		if info.at == 0 {
			p.unsortedAmplitudes[i] = 0
			continue
		}
		p.unsortedRanks[i], squares = x.ranks[info.number], squares+p.unsortedAmplitudes[i]*p.unsortedAmplitudes[i]
	}
	p.length = math.Sqrt(squares)
	p.sort(x, 1/p.length)
	p.suffixes, p.floor, squares = resize(p.suffixes, len(p.ranks)), x.floor, 0
	for i, amplitude := range slices.Backward(p.amplitudes) {
		squares += amplitude * amplitude
		p.suffixes[i] = squares
	}
	if i, _ := slices.BinarySearch(p.ranks, x.firstCommon); i < len(p.ranks) {
		p.floor = max(p.floor, x.commonFloor*min(1, math.Sqrt(p.suffixes[i])))
	}
}

// threshold returns the cosine with the prober's query that a row must exceed. It may be NaN.
func (w *Worker[T]) threshold(q *query[T], rows metric.Extent) float64 {
	return slack * metric.LeastCosine(w.table.metric, q.Relax(w.tieFilter(q)), w.length, rows)
}

// testPieces leaves in the prober the sketches of the rows whose signatures pass.
func (w *Worker[T]) testPieces(q *query[T], x *prefixIndex, threshold float64) {
	p := &w.prober
	x.setProbes(p, p.pieces[0].entry, threshold)
	from, own := prefix.Ref(0), prefix.Ref(math.MaxUint32)
	if row := w.goal.from - w.offset; row > 0 {
		from = x.refs[row]
	}
	if row := q.self - w.offset; 0 <= row && row < len(x.refs) && x.duplicates[row] == ^int32(row) {
		own = x.refs[row]
	}
	w.work.tested += x.test(p, from, own)
}

// verifyCandidates offers the candidates whose sketches leave them a chance, the
// most promising first, and reports whether there were any.
func (w *Worker[T]) verifyCandidates(q *query[T], x *prefixIndex, threshold float64) bool {
	p := &w.prober
	verified := x.verify(p, threshold)
	hits := verified[:0]
	w.work.hits += len(verified)
	for _, hit := range verified {
		if row := rowOf(hit.Row); (hit.Row < 0 || q.admits(w.offset+row)) && w.met.add(int32(row)) {
			hits = append(hits, hit)
		}
	}
	if w.work.candidates += len(p.candidates); len(hits) == 0 {
		return false
	}
	if len(hits) > 1 && w.goal.K < math.MaxInt {
		slices.SortFunc(hits, func(a, b prefix.Hit) int { return cmp.Compare(b.Product, a.Product) })
	}
	rows := w.someRows[:0]
	for _, hit := range hits {
		rows = append(rows, rowOf(hit.Row))
	}
	w.someRows = rows
	f, farthest := q.Relax(w.tieFilter(q)), q.reach()
	w.eachFetched(rows, func(i int) bool {
		if farthest != q.reach() {
			f, farthest = q.Relax(w.tieFilter(q)), q.reach()
			threshold = max(threshold, w.threshold(q, x.extent))
		}
		if w.mayPass(f, x, rows[i], hits[i].Bound()) {
			w.offerEqualRows(q, x, hits[i].Row)
		}
		return hits[i].Bound() > threshold // The threshold rises only where they are sorted.
	})
	return true
}

// mayPass reports whether a row may pass a relaxed filter, given a bound on its
// cosine. The threshold is for the most favourable length, and this for the row's own.
func (w *Worker[T]) mayPass(f score.Filter[T], x *prefixIndex, row int, cosine float64) bool {
	length, need := x.extent.MostLength, float64(f.Base)-float64(f.Limit)
	if f.X != 0 || w.table.metric.NormIsLength() {
		norm := float64(w.table.norms[row])
		if need += float64(f.X) * norm; w.table.metric.NormIsLength() {
			length = math.Sqrt(2 * norm)
		}
	}
	return cosine*length*w.length > slack*need
}

// offerEqualRows scores the row of a sketch once, and offers it and the rows that equal it.
func (w *Worker[T]) offerEqualRows(q *query[T], x *prefixIndex, number int32) {
	row := int32(rowOf(number))
	c, ok := w.measure(q, int(row))
	for ; ok && row >= 0; row = x.duplicates[row] {
		if c.row = w.offset + int(row); q.admits(c.row) && !q.offer(&w.c, c) || number >= 0 {
			return
		}
		w.work.duplicates++
	}
}
