package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ToDense returns the tensor with every element written out, in row-major order.
func (m *Compressed[T]) ToDense(ctx context.Context, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return restoreDense[T](m.raw.toDense(call.New(ctx, "sparse.Compressed.ToDense", opts)))
}

func (e *erased) toDense(c call.Call) (backend.Array, error) {
	rows, columns := e.dims()
	return e.denseResult(c, e.values.Type, []int{rows, columns}, func(e *erased, out *backend.Array) error {
		return e.writeOut(c, hostWords(out))
	})
}

// writeOut overwrites the row-major array of the whole tensor.
func (e *erased) writeOut(c call.Call, dense []uint32) error {
	if err := clearWords(c, dense); err != nil {
		return err
	}
	return e.acrossValues(c, func(c call.Call, member int) error {
		matrix := dense[member*(len(dense)/e.members()):]
		if e.patterns[0].narrow() {
			return writeOutMember[int32](c, e, member, matrix)
		}
		return writeOutMember[int64](c, e, member, matrix)
	})
}

func writeOutMember[I Index](c call.Call, e *erased, member int, matrix []uint32) error {
	pointers, indices := arrays[I](e.pattern(member))
	values, block, cell, size := e.memberWords(member), e.block, e.cellWords(), e.entryWords()
	_, columns := e.dims()
	lineStep, placeStep := e.layout.orient(columns*cell, cell)
	return acrossLines(c, pointers, size, func(lo, hi int) {
		for line := lo; line < hi; line++ {
			for k := int(pointers[line]); k < int(pointers[line+1]); k++ {
				corner := line*block[0]*lineStep + int(indices[k])*block[1]*placeStep
				if size == cell {
					moveCell(matrix[corner:], values[k*cell:], cell)
					continue
				}
				for i := range block[0] {
					for j := range block[1] {
						moveCell(matrix[corner+i*lineStep+j*placeStep:], values[k*size+(i*block[1]+j)*cell:], cell)
					}
				}
			}
		}
	})
}

// FromDense returns the entries of d that hold a value other than zero, such as
// NaN, in the given layout. It takes the options [BlockSize], [DenseAxes] and
// [IndexBits]. Axes before the rows make a batch with a pattern for each member.
func FromDense[T tensor.Element](
	ctx context.Context, d *tensor.Dense[T], layout Layout, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.FromDense", opts)
	dense, bits := *denseArray(d), indexBitsKey.Get(opts, 0)
	want, err := outlineFromOptions(c, layout, dense.Shape, opts)
	if err != nil {
		return nil, err
	}
	if err := backend.HoldOnHost(c, dense.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(dense.Buffer)
	device := dense.Buffer.Device()
	if dense.Len() == 0 {
		if want, err = want.withNoEntries(c, bits); err != nil {
			return nil, err
		}
		return allocateValues[T](c, device, want)
	}
	if !dense.IsContiguous() {
		if dense, err = backend.Clone(c, backend.Device{}, dense.Type, &dense); err != nil {
			return nil, err
		}
	}
	byRow := want
	byRow.layout, byRow.block = CSR, [2]int{1, 1}
	e, err := compressDenseRows(c, device, byRow, &dense, occupiedFinder(backend.Host[T](&dense), byRow.entrySize()))
	if err != nil {
		return nil, err
	}
	return restoreType[T](e.convertTo(c, want, bits, true))
}

// A finder appends to places those of n cells, numbered from first on, that hold
// a value other than zero. It counts them from 0.
type finder func(places []int32, first, n int) []int32

func occupiedFinder[T tensor.Element](values []T, cell int) finder {
	return func(places []int32, first, n int) []int32 {
		if cell == 1 {
			for j, v := range values[first : first+n] {
				if v != 0 {
					places = append(places, int32(j))
				}
			}
			return places
		}
		for j := range n {
			if slices.ContainsFunc(values[(first+j)*cell:][:cell], func(v T) bool { return v != 0 }) {
				places = append(places, int32(j))
			}
		}
		return places
	}
}

// eachOccupied visits, in runs, the occupied columns of each row of a batch.
func (find finder) eachOccupied(c call.Call, rows, columns int, visit func(row, from int, places []int32)) error {
	const run = 1024
	return c.Ranges(rows, max(1, entryGrain/columns), func(_, lo, hi int) {
		places := make([]int32, 0, min(run, columns))
		for row := lo; row < hi; row++ {
			for from := 0; from < columns; from += run {
				visit(row, from, find(places, row*columns+from, min(run, columns-from)))
			}
		}
	})
}

// compressDenseRows completes a CSR outline from a contiguous array that is not
// empty.
func compressDenseRows(c call.Call, d backend.Device, s structure, dense *backend.Array, find finder) (*erased, error) {
	rows, columns := s.dims()
	starts, err := call.Make[int](c, s.members()*rows+1) // over the whole batch
	if err != nil {
		return nil, err
	}
	count := func(row, _ int, places []int32) { starts[row+1] += len(places) }
	if err := find.eachOccupied(c, len(starts)-1, columns, count); err != nil {
		return nil, err
	}
	lengthsToPointers(starts)
	largest := max(rows, columns)
	for member := range s.members() {
		largest = max(largest, starts[(member+1)*rows]-starts[member*rows])
	}
	if t, _ := chooseIndexType(c, 0, largest); t == element.Int32 {
		return copyOccupied[int32](c, d, s, dense, find, starts)
	}
	return copyOccupied[int64](c, d, s, dense, find, starts)
}

// copyOccupied is the second pass of compressDenseRows. It uses up starts.
func copyOccupied[I Index](
	c call.Call, d backend.Device, s structure, dense *backend.Array, find finder, starts []int,
) (*erased, error) {
	rows, columns := s.dims()
	pointers, indices, err := allocatePatterns[I](c, s.members(), rows, starts[len(starts)-1])
	if err != nil {
		return nil, err
	}
	patterns := make([]*Pattern, s.members())
	for member := range patterns {
		own, ends := pointers[member*(rows+1):][:rows+1], starts[member*rows:][:rows+1]
		for row, end := range ends {
			own[row] = I(end - ends[0])
		}
		patterns[member] = adoptPattern(columns, own, indices[ends[0]:ends[rows]])
	}
	out, err := allocateErased(c, d, dense.Type, s.withPatterns(patterns...))
	if err != nil {
		return nil, err
	}
	dst, src, cell := hostWords(&out.values), hostWords(dense), out.cellWords()
	if err := find.eachOccupied(c, len(starts)-1, columns, func(row, from int, places []int32) {
		for i, j := range places {
			k, column := starts[row]+i, from+int(j)
			indices[k] = I(column)
			moveCell(dst[k*cell:], src[(row*columns+column)*cell:], cell)
		}
		starts[row] += len(places)
	}); err != nil {
		out.values.Buffer.Free()
		return nil, err
	}
	return out, nil
}
