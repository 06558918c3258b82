package search

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/metric"
)

// A Table is a matrix prepared for one metric. It never changes.
type Table[T Float] struct {
	Matrix[T]
	metric metric.Metric

	columns numbering
	// For each column number: where its posting list begins, which is 0 if that
	// is empty, or the complement of its offset in a panel.
	homes    []int
	postings []score.Entry[T]
	panels   []T
	dense    int // columns in a panel
	// The distances in panels between columns and between tiles of rows.
	columnStride, tileStride int
	strip                    int // columns of a panel that are summed, and kept in cache, together

	terms   []T
	lengths []T // of each row's weights in the panels
	rowFacts
}

// rowFacts sums up some rows.
type rowFacts struct {
	leastTerm, mostTerm, mostLength float64
	longest                         int
	inPanels                        int     // entries
	irregular                       []int32 // in order
}

func (f *rowFacts) add(g rowFacts) {
	f.leastTerm, f.mostTerm = min(f.leastTerm, g.leastTerm), max(f.mostTerm, g.mostTerm)
	f.mostLength, f.longest = max(f.mostLength, g.mostLength), max(f.longest, g.longest)
	f.inPanels += g.inPanels
	f.irregular = append(f.irregular, g.irregular...)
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
