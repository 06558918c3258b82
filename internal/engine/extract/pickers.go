package extract

import (
	"cmp"
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// RowsFrom picks the rows from lo on.
func RowsFrom(lo int) Picker {
	return func(runs []Run, sources []csr.Reader, row int) []Run {
		from, to := sources[0].Span(lo + row)
		return append(runs, Run{from: from, to: to})
	}
}

// ColumnRange picks the columns from lo up to hi.
func ColumnRange(lo, hi int) Picker {
	return func(runs []Run, sources []csr.Reader, row int) []Run {
		from, to := sources[0].Between(row, lo, hi)
		return append(runs, Run{from: from, to: to, shift: -lo})
	}
}

// Rows picks rows that may repeat and come in any order.
func Rows(wanted []int) Picker {
	return func(runs []Run, sources []csr.Reader, row int) []Run {
		from, to := sources[0].Span(wanted[row])
		return append(runs, Run{from: from, to: to})
	}
}

// Columns is [Rows] for columns. It searches a sorted list of them, since a table
// would take memory for every column.
func Columns(c call.Call, wanted []int) (Picker, error) {
	sorted, err := call.Make[[2]int](c, len(wanted)) // the old column and the new
	for i := range sorted {
		sorted[i] = [2]int{wanted[i], i}
	}
	slices.SortFunc(sorted, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	return func(runs []Run, sources []csr.Reader, row int) []Run {
		r, rest := &sources[0], sorted
		for k, end := r.Span(row); k < end; k++ {
			column := r.Column(k)
			rest = rest[sort.Search(len(rest), func(i int) bool { return rest[i][0] >= column }):]
			for ; len(rest) > 0 && rest[0][0] == column; rest = rest[1:] {
				runs = append(runs, Run{from: k, to: k + 1, shift: rest[0][1] - column})
			}
		}
		slices.SortFunc(runs, func(a, b Run) int { return r.Column(a.from) + a.shift - r.Column(b.from) - b.shift })
		return runs
	}, err
}

// Triangle picks the entries whose column - row is at most offset or, if upper, at least offset.
func Triangle(offset, columns int, upper bool) Picker {
	return func(runs []Run, sources []csr.Reader, row int) []Run {
		edge := row + min(offset, columns-row)
		lo, hi := 0, min(edge, columns-1)+1
		if upper {
			lo, hi = edge, columns
		}
		from, to := sources[0].Between(row, lo, hi)
		return append(runs, Run{from: from, to: to})
	}
}

// Flagged picks the entries whose flags are set. Without flags it picks none.
func Flagged(flags []bool) Picker {
	return func(runs []Run, sources []csr.Reader, row int) []Run {
		if len(flags) == 0 {
			return runs
		}
		for k, end := sources[0].Span(row); k < end; k++ {
			from := k
			for k < end && flags[k] {
				k++
			}
			if k > from {
				runs = append(runs, Run{from: from, to: k})
			}
		}
		return runs
	}
}

// ConcatRows puts source i at row starts[i]. The last start is the number of rows.
func ConcatRows(starts []int) Picker {
	return func(runs []Run, sources []csr.Reader, row int) []Run {
		i := sort.SearchInts(starts, row+1) - 1
		from, to := sources[i].Span(row - starts[i])
		return append(runs, Run{source: i, from: from, to: to})
	}
}

// ConcatColumns puts source i at column starts[i].
func ConcatColumns(starts []int) Picker {
	return func(runs []Run, sources []csr.Reader, row int) []Run {
		for i := range sources {
			from, to := sources[i].Span(row)
			runs = append(runs, Run{i, from, to, starts[i]})
		}
		return runs
	}
}
