// Package spgemm multiplies two sparse matrices row by row, on plain slices
// (Gustavson, "Two fast algorithms for sparse matrices", 1978).
//
// Each worker has a dense accumulator as wide as B, and beside it a bitmap of
// the columns in use, from which a row's indices come out in order. Callers
// renumber B's indices first where its width exceeds its entries.
package spgemm

import (
	"errors"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

const (
	taskWork   = 1 << 18 // multiplications in a task
	mostChunks = 4096    // runs of rows whose work is measured
	entryWork  = 4       // the cost of an entry of A, or of a row, in multiplications
)

// ErrIndexOverflow says that the result has more entries than its index type can number.
var ErrIndexOverflow = errors.New("the product has too many entries for 32-bit indices")

// A Pattern is valid, with rising indices: the loops of this package check no bounds.
type Pattern[I element.Index] struct{ Pointers, Indices []I }

func (p *Pattern[I]) rows() int { return len(p.Pointers) - 1 }

func (p *Pattern[I]) row(i int) []I { return p.Indices[p.Pointers[i]:p.Pointers[i+1]] }

// A Product is the structure of C = A·B. Once C is set, only reads follow.
type Product[I element.Index] struct {
	// C is set by Multiply, by Count and then Fill, or by the caller for Values.
	C Pattern[I]

	a, b     Pattern[I]
	width    int
	cuts     []int // the first row of each task, then the number of rows
	products int
	// The products in each run of chunkRows rows.
	chunks    []int
	chunkRows int
	words     *wordPattern[I] // B by words, where that is much shorter
}

// New cuts a product into tasks of about equal work. The width is B's.
func New[I element.Index](c call.Call, a, b Pattern[I], width int) (*Product[I], error) {
	p := &Product[I]{a: a, b: b, width: width, cuts: []int{0}}
	rows := a.rows()
	step := rows/mostChunks + 1
	chunks := make([]int, (rows+step-1)/step)
	entries := func(chunk int) []I { return a.Indices[a.Pointers[chunk*step]:a.Pointers[min(rows, (chunk+1)*step)]] }
	grain := max(1, len(chunks)/(1+len(a.Indices)/taskWork))
	err := c.Ranges(len(chunks), grain, func(_, lo, hi int) {
		for chunk := lo; chunk < hi; chunk++ {
			chunks[chunk] = totalLength(b.Pointers, entries(chunk))
		}
	})
	p.chunks, p.chunkRows = chunks, step
	work := 0
	for chunk, products := range chunks {
		p.products += products
		if work += products + entryWork*(step+len(entries(chunk))); work >= taskWork || chunk == len(chunks)-1 {
			p.cuts, work = append(p.cuts, min(rows, (chunk+1)*step)), 0
		}
	}
	return p, err
}

func totalLength[I element.Index](pointers, rows []I) (total int) {
	for _, k := range rows {
		total += int(pointers[k+1] - pointers[k])
	}
	return total
}

// eachTask runs do on all rows. Each worker that takes part gets its space from newSpace.
func eachTask[S any](c call.Call, cuts []int, newSpace func() (*S, error), do func(s *S, lo, hi int) error) error {
	spaces := make([]*S, c.Threads())
	return c.Try(len(cuts)-1, func(worker, task int) error {
		if spaces[worker] == nil {
			s, err := newSpace()
			if err != nil {
				return err
			}
			spaces[worker] = s
		}
		return do(spaces[worker], cuts[task], cuts[task+1])
	})
}

// Count sets C's pointers and allocates its indices. It stops as soon as it is
// clear that C, at entryBytes for each entry, will not fit in memory.
func (p *Product[I]) Count(c call.Call, entryBytes int) error {
	entryBytes = max(entryBytes, int(unsafe.Sizeof(I(0))))
	if c.Afford(p.products, entryBytes) != nil {
		if err := afford(c, p.fewestEntries(), entryBytes); err != nil {
			return err
		}
	}
	counts, err := p.newPointers(c)
	if err != nil {
		return err
	}
	if p.words, err = byWords(c, p.b, p.products); err != nil {
		return err
	}
	var total atomic.Int64
	newSpace := func() (*space[I], error) { return newSpace[I](c, p.width, p.words != nil) }
	err = eachTask(c, p.cuts, newSpace, func(s *space[I], lo, hi int) error {
		found := 0
		for row := lo; row < hi; row++ {
			switch indices := p.a.row(row); {
			case p.words == nil:
				counts[row] = I(countNew(s.stamps, indices, p.b.Pointers, p.b.Indices, I(row+1)))
			case row > lo && p.repeats(row):
				counts[row] = counts[row-1]
			default:
				counts[row] = I(s.clearCounting(p.words.mark(s, indices)))
			}
			found += int(counts[row])
		}
		// Asking is not free, so ask each time that the total has doubled.
		if now := int(total.Add(int64(found))); bits.Len(uint(now)) > bits.Len(uint(now-found)) {
			return afford(c, now, entryBytes)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := afford(c, int(total.Load()), entryBytes); err != nil {
		return err
	}
	return p.allocateIndices(c)
}

// newPointers allocates C's pointers, and returns the slots for its rows' lengths.
func (p *Product[I]) newPointers(c call.Call) (counts []I, err error) {
	if p.C.Pointers, err = call.Raw[I](c, len(p.a.Pointers)); err != nil {
		return nil, err
	}
	return p.C.Pointers[1:], nil
}

func (p *Product[I]) allocateIndices(c call.Call) (err error) {
	total := csr.CumSum(p.C.Pointers)
	if element.Of[I]() == element.Int32 && total > math.MaxInt32 {
		return c.Errorf(fault.TooLarge, "%w: %d is too large", ErrIndexOverflow, total)
	}
	p.C.Indices, err = call.Raw[I](c, total)
	return err
}

func afford(c call.Call, entries, entryBytes int) error {
	if err := c.Afford(entries, entryBytes); err != nil {
		return c.Errorf(fault.TooLarge, "the product has at least %d entries: %w", entries, fault.Cause(err))
	}
	return nil
}

// fewestEntries is a lower bound: a row of C is as long as any row of B that it draws on.
func (p *Product[I]) fewestEntries() (total int) {
	for row := range p.a.rows() {
		longest := 0
		for _, k := range p.a.row(row) {
			longest = max(longest, len(p.b.row(int(k))))
		}
		total += longest
	}
	return total
}

// at is &s[i] with no check of bounds, for the first element of s.
func at[T any, I int | element.Index](first *T, i I) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), int(i)*int(unsafe.Sizeof(*first))))
}

// Renumber replaces each index i of C, which nobody may have seen yet, by original[i].
func (p *Product[I]) Renumber(original []int64) {
	for e, index := range p.C.Indices {
		p.C.Indices[e] = I(original[index])
	}
}
