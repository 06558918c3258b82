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
	infos    []columnInfo // by column number
	postings []score.Entry[T]
	panels   []T
	dense    int // columns in a panel
	// The distances in panels between columns and between tiles of rows.
	columnStride, tileStride int
	strip                    int // columns of a panel that are summed, and kept in cache, together

	norms   []T
	lengths []T // of each row's weights in the panels
	rowFacts
	stored *stored[T] // if not nil, the table lies in a file and has no panels
	origin *stored[T] // of one that was loaded from there: its rows are still the file's, which this keeps mapped

	longRows sync.Map // of *longRow[T], by row
	ledger   ledger
	// These are nil until the ledger has paid for them.
	prefixes atomic.Pointer[prefixIndex]
	maxima   atomic.Pointer[blockMaxima[T]]
	byNorm   atomic.Pointer[[]int32]
}

// A columnInfo says where a column's weights are.
type columnInfo struct {
	// Where its posting list begins, which is 0 if that is empty, or the complement of
	// its offset in a panel.
	at            int
	count, number int32 // of its entries, and of the column
}

// rowFacts sums up some rows.
type rowFacts struct {
	leastNorm, mostNorm, mostLength float64
	leastWeighty                    float64 // the least norm above 0
	longest                         int
	inPanels                        int     // entries
	irregular                       []int32 // in order
}

func (f *rowFacts) add(g rowFacts) {
	f.leastNorm, f.mostNorm = min(f.leastNorm, g.leastNorm), max(f.mostNorm, g.mostNorm)
	f.mostLength, f.longest = max(f.mostLength, g.mostLength), max(f.longest, g.longest)
	f.leastWeighty = min(f.leastWeighty, g.leastWeighty)
	f.inPanels += g.inPanels
	f.irregular = append(f.irregular, g.irregular...)
}

func (f *rowFacts) addRow(norm, length float64) {
	if norm < f.leastNorm || norm > f.mostNorm || length > f.mostLength || 0 < norm && norm < f.leastWeighty {
		g := rowFacts{leastNorm: norm, mostNorm: norm, mostLength: length, leastWeighty: math.Inf(1)}
		if norm > 0 {
			g.leastWeighty = norm
		}
		f.add(g)
	}
}

// extent returns the range of the rows that have weights.
func (t *Table[T]) extent() metric.Extent {
	return t.metric.ExtentOf(t.leastNorm, t.leastWeighty, t.mostNorm)
}

// stripColumns makes a strip 24 KiB, which leaves room in the first-level cache.
const stripColumns = 96

// panelsFrom returns the panels from the tile that begins at a row on.
func (t *Table[T]) panelsFrom(row int) []T {
	if len(t.panels) == 0 {
		return nil
	}
	return t.panels[row/score.Tile[T]()*t.tileStride:]
}

// isCrowded reports whether a row has so many entries in panels that it pays to
// take many queries across each panel.
func (t *Table[T]) isCrowded() bool { return t.inPanels > 16*t.Rows() && t.stored == nil }

func (t *Table[T]) strips() int { return (t.dense + t.strip - 1) / t.strip }

func (t *Table[T]) isIrregular(row int) bool {
	if len(t.irregular) == 0 {
		return false
	}
	_, found := slices.BinarySearch(t.irregular, int32(row))
	return found
}
