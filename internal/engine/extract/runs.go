// Package extract makes a CSR matrix from some entries of others: slices, gathers, triangles,
// filters and concatenations. Each is a [Picker], which a [Job] calls twice for every row:
// once to count and once to copy.
package extract

import (
	"cmp"
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A run is a stretch of one source's entries, moved along the row by shift columns.
type run struct{ source, from, to, shift int }

// A Picker appends the runs that make up one row of a result, in rising order of their
// new columns.
type Picker interface {
	pick(runs []run, sources []csr.Reader, row int) []run
}

// A Job describes a matrix that is made of runs of other matrices' entries.
type Job struct {
	Rows    int
	Sources []csr.Reader
	Pick    Picker
}

// leastTasks is the least number of tasks for a large result. Its rows' lengths
// are not known in advance, so many small tasks even out the work.
const leastTasks = 256

// eachRow picks the runs of each row, on the call's threads.
func (j *Job) eachRow(c call.Call, do func(row int, runs []run, sources []csr.Reader)) error {
	work := j.Rows
	for i := range j.Sources {
		work += j.Sources[i].Indices.Len()
	}
	tasks := min(1+work/csr.Grain, leastTasks+j.Rows/csr.Grain)
	return c.Ranges(j.Rows, 1+j.Rows/tasks, func(_, lo, hi int) {
		var runs []run
		for row := lo; row < hi; row++ {
			runs = j.Pick.pick(runs[:0], j.Sources, row)
			do(row, runs, j.Sources)
		}
	})
}

// Count returns the pointers of the result, from which the caller chooses its index type.
func (j *Job) Count(c call.Call) ([]int64, error) {
	pointers, err := call.Make[int64](c, j.Rows+1)
	if err != nil {
		return nil, err
	}
	err = j.eachRow(c, func(row int, runs []run, _ []csr.Reader) {
		for _, r := range runs {
			pointers[row+1] += int64(r.to - r.from)
		}
	})
	csr.CumSum(pointers)
	return pointers, err
}

// Copy writes the result's indices, unless they are nil, and its values, from the words of
// each source. An entry has size words.
func Copy[I element.Index](c call.Call, j *Job, pointers, indices []I, dst []uint32, words [][]uint32, size int) error {
	return j.eachRow(c, func(row int, runs []run, sources []csr.Reader) {
		at := int(pointers[row])
		for _, r := range runs {
			copy(dst[at*size:], words[r.source][r.from*size:r.to*size])
			for k := r.from; indices != nil && k < r.to; k++ {
				indices[at+k-r.from] = I(sources[r.source].Indices.At(k) + r.shift)
			}
			at += r.to - r.from
		}
	})
}

// RowsFrom picks the rows from the given one on.
type RowsFrom int

func (lo RowsFrom) pick(runs []run, sources []csr.Reader, row int) []run {
	from, to := sources[0].Span(int(lo) + row)
	return append(runs, run{from: from, to: to})
}

// ColumnRange picks the columns from Lo up to Hi.
type ColumnRange struct{ Lo, Hi int }

func (r ColumnRange) pick(runs []run, sources []csr.Reader, row int) []run {
	from, to := sources[0].Between(row, r.Lo, r.Hi)
	return append(runs, run{from: from, to: to, shift: -r.Lo})
}

// Rows picks rows that may repeat and come in any order.
type Rows []int

func (wanted Rows) pick(runs []run, sources []csr.Reader, row int) []run {
	from, to := sources[0].Span(wanted[row])
	return append(runs, run{from: from, to: to})
}

// Columns is [Rows] for columns. It searches a sorted list of them, since a table
// would take memory for every column.
func Columns(c call.Call, wanted []int) (Picker, error) {
	sorted, err := call.Make[[2]int](c, len(wanted)) // the old column and the new
	for i := range sorted {
		sorted[i] = [2]int{wanted[i], i}
	}
	slices.SortFunc(sorted, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	return sortedColumns(sorted), err
}

type sortedColumns [][2]int

func (sorted sortedColumns) pick(runs []run, sources []csr.Reader, row int) []run {
	r, rest := &sources[0], sorted
	for k, end := r.Span(row); k < end; k++ {
		column := r.Indices.At(k)
		rest = rest[sort.Search(len(rest), func(i int) bool { return rest[i][0] >= column }):]
		for ; len(rest) > 0 && rest[0][0] == column; rest = rest[1:] {
			runs = append(runs, run{from: k, to: k + 1, shift: rest[0][1] - column})
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return r.Indices.At(a.from) + a.shift - r.Indices.At(b.from) - b.shift })
	return runs
}

// Triangle picks the entries whose column - row is at most Offset or, if Upper, at least Offset.
type Triangle struct {
	Offset, Columns int
	Upper           bool
}

func (t Triangle) pick(runs []run, sources []csr.Reader, row int) []run {
	edge := row + min(t.Offset, t.Columns-row)
	lo, hi := 0, min(edge, t.Columns-1)+1
	if t.Upper {
		lo, hi = edge, t.Columns
	}
	from, to := sources[0].Between(row, lo, hi)
	return append(runs, run{from: from, to: to})
}

// Flagged picks the entries whose flags are set. Without flags it picks none.
type Flagged []bool

func (flags Flagged) pick(runs []run, sources []csr.Reader, row int) []run {
	if len(flags) == 0 {
		return runs
	}
	for k, end := sources[0].Span(row); k < end; k++ {
		from := k
		for k < end && flags[k] {
			k++
		}
		if k > from {
			runs = append(runs, run{from: from, to: k})
		}
	}
	return runs
}

// ConcatRows has the row at which each source starts, and then the number of rows.
type ConcatRows []int

func (starts ConcatRows) pick(runs []run, sources []csr.Reader, row int) []run {
	i := sort.SearchInts(starts, row+1) - 1
	from, to := sources[i].Span(row - starts[i])
	return append(runs, run{source: i, from: from, to: to})
}

// ConcatColumns has the column at which each source starts.
type ConcatColumns []int

func (starts ConcatColumns) pick(runs []run, sources []csr.Reader, row int) []run {
	for i := range sources {
		from, to := sources[i].Span(row)
		runs = append(runs, run{i, from, to, starts[i]})
	}
	return runs
}
