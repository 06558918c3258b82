package product

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

// Threads that add to one matrix take so many of its columns each: a cache line or more.
const scatterColumns = 16

// A Backward is the backward pass of one product without blocks.
type Backward[T element.Float] struct {
	X       Dense[T]
	DY, DX  spmm.Panel[T] // the gradients for the result and for X
	DValues []T           // laid out as the matrix's values are
}

// DivideRows divides each row of dy by the number of entries in that row of a:
// the gradient for a mean becomes that for the sum.
func DivideRows[T element.Float, I element.Index](c call.Call, a Matrix[T, I], dy spmm.Panel[T], width int) error {
	return c.Ranges(a.Len(), ceilDiv(fillGrain, width), func(_, row, end int) {
		for ; row < end; row++ {
			count, values := T(max(1, a.Pointers[row+1]-a.Pointers[row])), dy.From(row, 0).Data[:width]
			for j := range values {
				values[j] /= count
			}
		}
	})
}

// AddExtreme adds to DValues and DX the gradients of a product reduced by Max or
// Min. Of entries that tie, the first gets all.
func AddExtreme[T element.Float, I element.Index](c call.Call, a Matrix[T, I], how spmm.Reduction, b Backward[T]) error {
	width := b.X.Columns
	winners, err := call.Raw[I](c, a.Len()*width)
	if err != nil {
		return err
	}
	stored := func(entry I) I {
		if a.Order == nil {
			return entry
		}
		return a.Order[entry]
	}
	sign := T(1)
	if how == spmm.Min {
		sign = -1
	}
	parts := min(a.Len(), ceilDiv(len(a.Indices)*width, fillGrain))
	err = c.Try(parts, func(_, part int) error {
		best, err := call.Raw[T](c, width)
		if err != nil {
			return err
		}
		for row, end := parallel.Cut(a.Pointers, part, parts), parallel.Cut(a.Pointers, part+1, parts); row < end; row++ {
			first, last, winner := a.Pointers[row], a.Pointers[row+1], winners[row*width:][:width]
			for entry := first; entry < last; entry++ {
				value, x := sign*a.Values[stored(entry)], b.X.Data[int(a.Indices[entry])*b.X.RowStride:]
				for j := range winner {
					if product := value * x[j*b.X.ColumnStride]; entry == first || product > best[j] {
						best[j], winner[j] = product, entry
					}
				}
			}
			for j := 0; j < width && first < last; j++ {
				x := b.X.Data[int(a.Indices[winner[j]])*b.X.RowStride+j*b.X.ColumnStride]
				b.DValues[stored(winner[j])] += b.DY.Data[row*b.DY.Stride+j] * x
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.Ranges(width, max(scatterColumns, fillGrain/a.Len()), func(_, lo, hi int) {
		for row := range a.Len() {
			for j := lo; j < hi && a.Pointers[row] < a.Pointers[row+1]; j++ {
				entry := winners[row*width+j]
				b.DX.Data[int(a.Indices[entry])*b.DX.Stride+j] += b.DY.Data[row*b.DY.Stride+j] * a.Values[stored(entry)]
			}
		}
	})
}

// UndoReLU clears the gradient dy wherever the result y is not positive.
func UndoReLU[T element.Float](c call.Call, dy, y []T) error {
	return c.Ranges(len(dy), fillGrain, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			if y[i] <= 0 {
				dy[i] = 0
			}
		}
	})
}

// SumBias sets dbias to the sum of dy, whose rows have the given width, for each row
// or each column. It adds up in float64, since a bias may serve millions of rows.
func SumBias[T element.Float](c call.Call, dbias, dy []T, width int, perRow bool) error {
	sums, err := call.Make[float64](c, len(dbias))
	if err != nil {
		return err
	}
	for row := 0; row*width < len(dy); row++ {
		for j, v := range dy[row*width:][:width] {
			if perRow {
				j = row % len(sums)
			}
			sums[j] += float64(v)
		}
	}
	element.Convert(dbias, sums)
	return c.Err()
}

// SumMembers sets sum to the sum of the arrays that lie end to end in batch.
func SumMembers[T element.Float](c call.Call, sum, batch []T) error {
	return c.Ranges(len(sum), 1<<13, func(_, lo, hi int) {
		clear(sum[lo:hi])
		for start := lo; start < len(batch); start += len(sum) {
			Add(sum[lo:hi], batch[start:])
		}
	})
}

// Add adds the first values of x to sum.
func Add[T element.Float](sum, x []T) {
	for i, v := range x[:len(sum)] {
		sum[i] += v
	}
}
