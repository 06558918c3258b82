// Package extract makes a CSR matrix from some entries of others: slices, gathers, triangles,
// filters and concatenations. Each is a [Picker], which a [Job] calls twice for every row:
// once to count and once to copy.
package extract

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A Run is a stretch of one source's entries, moved along the row by shift columns.
type Run struct{ source, from, to, shift int }

// A Picker appends the runs that make up one row of a result, in rising order of their
// new columns.
type Picker func(runs []Run, sources []csr.Reader, row int) []Run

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
func (j *Job) eachRow(c call.Call, do func(row int, runs []Run, sources []csr.Reader)) error {
	work := j.Rows
	for i := range j.Sources {
		work += j.Sources[i].NNZ()
	}
	tasks := min(1+work/csr.Grain, leastTasks+j.Rows/csr.Grain)
	return c.Ranges(j.Rows, 1+j.Rows/tasks, func(_, lo, hi int) {
		var runs []Run
		for row := lo; row < hi; row++ {
			runs = j.Pick(runs[:0], j.Sources, row)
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
	err = j.eachRow(c, func(row int, runs []Run, _ []csr.Reader) {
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
	return j.eachRow(c, func(row int, runs []Run, sources []csr.Reader) {
		at := int(pointers[row])
		for _, r := range runs {
			copy(dst[at*size:], words[r.source][r.from*size:r.to*size])
			for k := r.from; indices != nil && k < r.to; k++ {
				indices[at+k-r.from] = I(sources[r.source].Column(k) + r.shift)
			}
			at += r.to - r.from
		}
	})
}
