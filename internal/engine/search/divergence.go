package search

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Under KL a row is infinitely far unless it covers the query: it has all its columns. A score
// counts the columns that it has, and only a row that has them all is measured.

// A query is cut to its rarest columns: so many that they would let this share of the
// rows pass if they were independent, and since they are not, no fewer than so many.
const coveringShare, leastRarest = 0x1p-20, 32

// keepRarest sets the weights of a query's commoner columns to 0, and returns the count of the rest.
// A row that lacks none of those is still measured against the whole query.
func (t *Table[T]) keepRarest(q *query[T]) (kept int) {
	// The columns are classed by the bits in their counts, which spares sorting them.
	var classes [33]struct {
		columns int
		share   float64 // of the rows that would have them all
	}
	classOf := func(i int) int { return bits.Len32(uint32(q.infos[i].count)) }
	shareOf := func(i int) float64 { return float64(q.infos[i].count) / float64(max(1, t.Rows())) }
	for i := range classes {
		classes[i].share = 1
	}
	for i, weight := range q.weights {
		if class := &classes[classOf(i)]; weight != 0 {
			if class.columns++; class.share > coveringShare {
				class.share *= shareOf(i)
			}
		}
	}
	suffice := func(columns int, share float64) bool { return columns >= leastRarest && share <= coveringShare }
	last, share := 0, 1.0
	for ; last < len(classes) && !suffice(kept+classes[last].columns, share*classes[last].share); last++ {
		kept, share = kept+classes[last].columns, share*classes[last].share
	}
	for i, weight := range q.weights {
		switch class := classOf(i); {
		case weight == 0 || class < last:
		case class == last && !suffice(kept, share):
			kept, share = kept+1, share*shareOf(i)
		default:
			q.weights[i] = 0
		}
	}
	return kept
}

// divergenceScratch is a query, prepared to meet the rows that cover it.
type divergenceScratch[T Float] struct {
	metric.Divergence[T]
	query   *query[T]
	usable  bool
	columns []int64 // where its values are not 0
	shared  []T     // a row's values there
}

// divergence is exactDistance under KL. It fails where the pair needs the definition.
func (w *Worker[T]) divergence(q *query[T], a, b sparseRow[T]) (distance T, ok bool) {
	d := &w.exact.divergence
	if d.query != q {
		d.prepare(q, a)
	}
	if !d.usable {
		return 0, false
	}
	shared := b.values
	if len(a.values) != len(d.columns) || len(a.values) != len(b.values) || !a.columns.Equal(b.columns) {
		var covers bool
		if shared = d.shared; b.columns.Wide == nil {
			covers = gatherCover(shared, d.columns, b.columns.Narrow, b.values)
		} else {
			covers = gatherCover(shared, d.columns, b.columns.Wide, b.values)
		}
		if !covers { // Whether they share a column remains unknown.
			return T(math.Inf(1)), !w.wantsOverlap
		}
	}
	result, ok := d.To(shared, b.values)
	return T(result), ok
}

func (d *divergenceScratch[T]) prepare(q *query[T], a sparseRow[T]) {
	d.query, d.columns, d.shared = q, slices.Grow(d.columns[:0], len(a.values)), slices.Grow(d.shared[:0], len(a.values))
	for i, v := range a.values {
		if v != 0 {
			d.columns, d.shared = append(d.columns, int64(a.columns.At(i))), append(d.shared, v)
		}
	}
	d.usable = d.Init(d.shared)
}

// gatherCover writes a row's values in the wanted columns, and reports whether it has them all.
// Only the first that it lacks takes a branch.
func gatherCover[T Float, I element.Index](out []T, wanted []int64, columns []I, values []T) bool {
	n := 0
	out, values = out[:len(wanted)], values[:len(columns)]
	for i, column := range columns {
		if n >= len(wanted) || int64(column) > wanted[n] {
			break
		}
		out[n] = values[i]
		n += element.OneIf(int64(column) == wanted[n])
	}
	return n == len(wanted)
}
