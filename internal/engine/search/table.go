package search

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// A Table is a matrix prepared for one metric. Its rows never change.
type Table[T Float] struct {
	Matrix[T]
	metric metric.Metric

	columns  numbering
	homes    []home // by column number
	postings []score.Entry[T]
	panels   []T
	dense    int // columns in a panel
	// The distances in panels between columns and between tiles of rows.
	columnStride, tileStride int
	strip                    int // columns of a panel that are summed, and kept in cache, together

	terms   []T
	lengths []T // of each row's weights in the panels
	rowFacts

	longRows sync.Map // of *longRow[T], by row
	ledger   ledger
	// These are nil until the ledger has paid for them.
	prefixes atomic.Pointer[prefixIndex]
	maxima   atomic.Pointer[blockMaxima[T]]
	byTerm   atomic.Pointer[[]int32]
}

// A home says where a column's weights are.
type home struct {
	// Where its posting list begins, which is 0 if that is empty, or the complement of
	// its offset in a panel.
	at            int
	count, number int32 // of its entries, and of the column
}

// rowFacts sums up some rows.
type rowFacts struct {
	leastTerm, mostTerm, mostLength float64
	leastWeighty                    float64 // the least term above 0
	longest                         int
	inPanels                        int     // entries
	irregular                       []int32 // in order
}

func (f *rowFacts) add(g rowFacts) {
	f.leastTerm, f.mostTerm = min(f.leastTerm, g.leastTerm), max(f.mostTerm, g.mostTerm)
	f.mostLength, f.longest = max(f.mostLength, g.mostLength), max(f.longest, g.longest)
	f.leastWeighty = min(f.leastWeighty, g.leastWeighty)
	f.inPanels += g.inPanels
	f.irregular = append(f.irregular, g.irregular...)
}

func (f *rowFacts) addRow(term, length float64) {
	if term < f.leastTerm || term > f.mostTerm || length > f.mostLength || 0 < term && term < f.leastWeighty {
		g := rowFacts{leastTerm: term, mostTerm: term, mostLength: length, leastWeighty: math.Inf(1)}
		if term > 0 {
			g.leastWeighty = term
		}
		f.add(g)
	}
}

// extent returns the range of the rows that have weights.
func (t *Table[T]) extent() metric.Extent {
	e := metric.Extent{LeastTerm: t.leastTerm, MostTerm: t.mostTerm, MostLength: 1}
	switch kind := t.metric.Kind; {
	case t.metric.TermIsLength():
		e.LeastTerm = t.leastWeighty
	case kind == metric.Dot || kind == metric.RussellRao:
		e.MostLength = math.Sqrt(2 * t.mostTerm)
	case kind == metric.KL:
		e.MostLength = math.Sqrt(t.mostTerm)
	case kind == metric.Correlation:
		e.MostLength = math.Hypot(1, max(t.mostTerm, -t.leastTerm))
	}
	return e
}

// stripColumns makes a strip 24 KiB, which leaves room in the first-level cache.
const stripColumns = 96

// panelsFrom returns the panels from the tile that begins at a row on.
func (t *Table[T]) panelsFrom(row int) []T {
	if t.dense == 0 {
		return nil
	}
	return t.panels[row/score.Tile[T]()*t.tileStride:]
}

// isCrowded reports whether a row has so many entries in panels that it pays to
// take many queries across each panel.
func (t *Table[T]) isCrowded() bool { return t.inPanels > 16*t.Rows() }

func (t *Table[T]) strips() int { return (t.dense + t.strip - 1) / t.strip }

func (t *Table[T]) isIrregular(row int) bool {
	if len(t.irregular) == 0 {
		return false
	}
	_, found := slices.BinarySearch(t.irregular, int32(row))
	return found
}
