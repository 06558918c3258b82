package search

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// numbering gives a table's columns small numbers, so that its memory follows
// the entries and not the width. Numbers rise with the columns.
type numbering struct {
	count int // The number count itself is the column of blank rows.
	// The occupied columns are in one of these, unless each column is its own number.
	occupied map[int]int32
	listed   []int64 // in order
}

func (n *numbering) isDirect() bool { return n.occupied == nil && n.listed == nil }

// number returns a column's number, if the table may have entries there.
func (n *numbering) number(column int) (int, bool) {
	if n.isDirect() {
		return column, true
	}
	if n.listed != nil {
		return slices.BinarySearch(n.listed, int64(column))
	}
	number, ok := n.occupied[column]
	return int(number), ok
}

// numberColumns returns a numbering, and the number of each entry's column.
func numberColumns(c call.Call, width int, columns csr.Ints) (numbering, []int32, error) {
	nnz := columns.Len()
	direct := width <= 2*nnz+256 && width < score.End
	if direct && columns.Wide == nil {
		return numbering{count: width}, columns.Narrow, nil
	}
	numbers, err := call.Raw[int32](c, nnz)
	if err != nil {
		return numbering{}, nil, err
	}
	if direct {
		element.Convert(numbers, columns.Wide)
		return numbering{count: width}, numbers, nil
	}
	occupied, seen := map[int]int32{}, []int(nil)
	for i := range numbers {
		column := columns.At(i)
		number, ok := occupied[column]
		if !ok {
			if err := affordColumns(c, len(seen)); err != nil {
				return numbering{}, nil, err
			}
			number = int32(len(seen))
			occupied[column], seen = number, append(seen, column)
		}
		numbers[i] = number
	}
	slices.Sort(seen)
	rank := make([]int32, len(seen))
	for i, column := range seen {
		rank[occupied[column]], occupied[column] = int32(i), int32(i)
	}
	for i, number := range numbers {
		numbers[i] = rank[number]
	}
	return numbering{count: len(seen), occupied: occupied}, numbers, nil
}

// affordColumns looks, now and then, whether a map of n columns may go on growing.
func affordColumns(c call.Call, n int) error {
	const step, bytesPerColumn = 1 << 16, 32
	switch {
	case n >= score.End-1:
		return c.Errorf(fault.TooLarge, "a matrix with %d occupied columns is too large to search", n)
	case n%step != step-1:
		return nil
	case c.Err() != nil:
		return c.Err()
	}
	return c.Afford(n, bytesPerColumn)
}

// A panel costs a vector operation for every eight rows, and a posting list a
// few scalar ones for each row in it.
const (
	denseShare = 16 // A column in one of this many rows is quicker in panels.
	// While the panels are narrow they stay in cache and a search can often skip
	// them, so rarer columns pay too.
	narrowShare, narrowPanel = 24, 48
	panelBudget              = 5       // Panels hold at most this many weights for each entry.
	widestPanel              = 1 << 22 // Offsets in a panel have 32 bits.
)

// panelShare returns in one of how many rows a column must be to go into panels, or 0 if none may.
// Powers and logarithms cost as much in an empty lane as in a full one, and in float64 several times more.
func panelShare[T Float](m metric.Metric) int {
	switch op := m.Op(true); {
	case !op.IsElementary():
		return narrowShare
	case score.HasVectorTerms[T](op, m.P):
		return score.Tile[T]() / 8
	}
	return 0
}

// frequentColumns returns the columns that go into panels, in order, given the
// entries in each column and the rows of the panels. Each is in at least one of share rows.
func frequentColumns(counts []int32, rows, nnz, share int) []int32 {
	var frequent []int32
	for column, count := range counts {
		if count > 0 && int(count)*share >= rows {
			frequent = append(frequent, int32(column))
		}
	}
	slices.SortFunc(frequent, func(a, b int32) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	keep := min(len(frequent), widestPanel, panelBudget*nnz/max(rows, 1))
	for keep > narrowPanel && int(counts[frequent[keep-1]])*denseShare < rows {
		keep--
	}
	slices.Sort(frequent[:keep])
	return frequent[:keep]
}
