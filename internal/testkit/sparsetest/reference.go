package sparsetest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Reference is a tensor written out in full, in row-major order.
type Reference[T tensor.Element] struct {
	Dims   []int
	Dense  []T
	Stored []bool // which elements are stored; Check skips it if it is nil
}

// Remap returns the reference of the given shape whose element at each index is
// r's at from(index), or absent where that is out of range. from may change and
// return its argument.
func (r Reference[T]) Remap(shape []int, from func(index []int) []int) Reference[T] {
	out := blank[T](shape)
next:
	for at := range out.Dense {
		source := 0
		for axis, i := range from(Unravel(at, shape)) {
			if i < 0 || i >= r.Dims[axis] {
				continue next
			}
			source = source*r.Dims[axis] + i
		}
		out.Dense[at], out.Stored[at] = r.Dense[source], r.Stored[source]
	}
	return out
}

// Transposed returns the reference with an axis and the next one exchanged.
func (r Reference[T]) Transposed(axis int) Reference[T] {
	swap := func(index []int) []int {
		index[axis], index[axis+1] = index[axis+1], index[axis]
		return index
	}
	return r.Remap(swap(slices.Clone(r.Dims)), swap)
}

// Unravel returns the index of an element from its row-major number.
func Unravel(at int, shape []int) []int {
	index := make([]int, len(shape))
	strided.Unravel(index, at, shape)
	return index
}

func blank[T tensor.Element](shape []int) Reference[T] {
	n := product(shape)
	return Reference[T]{slices.Clone(shape), make([]T, n), make([]bool, n)}
}

func product(shape []int) int {
	n, _ := memory.Product(shape...)
	return n
}

// Expand writes out a tensor from its three arrays, and ends the test unless
// they keep the rules of a pattern.
func Expand[T tensor.Element](t testing.TB, m *sparse.Compressed[T]) Reference[T] {
	t.Helper()
	rows, columns := m.BlockSize()
	g := newGrid(m.Layout(), m.Shape(), m.BatchAxes(), [2]int{rows, columns})
	indices := Must(m.Indices())(t).Data()
	if len(indices) != m.NNZ() {
		t.Fatalf("%v has %d indices", m, len(indices))
	}
	return spread(t, g, Must(m.Pointers())(t).Data(), indices, Elements(m.Values()))
}

// Elements returns a copy of a dense tensor's elements in row-major order.
func Elements[T tensor.Element](d *tensor.Dense[T]) []T {
	a := (*backend.Typed[T])(d).Array()
	span, out := backend.Host[T](a), make([]T, a.Len())
	for at := range out {
		offset, rest := 0, at
		for axis, length := range slices.Backward(a.Shape) {
			offset += rest % length * a.Strides[axis]
			rest /= length
		}
		out[at] = span[offset]
	}
	return out
}

// Check ends the test unless m is valid, and has the shape, the bits and the
// stored elements of want.
func Check[T tensor.Element](t testing.TB, m *sparse.Compressed[T], want Reference[T]) {
	t.Helper()
	got := Expand(t, m)
	switch {
	case !slices.Equal(got.Dims, want.Dims):
		t.Fatalf("%v: want shape %v", m, want.Dims)
	case !bytes.Equal(memory.Bytes(got.Dense), memory.Bytes(want.Dense)):
		t.Fatalf("%v:\n got %v\nwant %v", m, got.Dense, want.Dense)
	case want.Stored != nil && !slices.Equal(got.Stored, want.Stored):
		t.Fatalf("%v stores\n     %v\nwant %v", m, got.Stored, want.Stored)
	}
}

// grid is the geometry of a compressed tensor.
type grid struct {
	shape                        []int
	byColumn                     bool
	members, rows, columns, cell int
	lines, width                 int
	block                        [2]int
}

func newGrid(layout sparse.Layout, shape []int, batchAxes int, block [2]int) grid {
	g := grid{
		shape: shape, byColumn: layout == sparse.CSC || layout == sparse.BSC, block: block,
		members: product(shape[:batchAxes]), cell: product(shape[batchAxes+2:]),
		rows: shape[batchAxes], columns: shape[batchAxes+1],
	}
	g.lines, g.width = g.orient(g.rows/block[0], g.columns/block[1])
	return g
}

func (g grid) orient(a, b int) (int, int) {
	if g.byColumn {
		return b, a
	}
	return a, b
}

// spread writes out arrays that have a pattern for each member.
func spread[T tensor.Element](t testing.TB, g grid, pointers, indices []int64, values []T) Reference[T] {
	t.Helper()
	r := blank[T](g.shape)
	for member := range g.members {
		if pointers[0] != 0 || !slices.IsSorted(pointers[:g.lines+1]) {
			t.Fatalf("member %d has the pointers %v", member, pointers[:g.lines+1])
		}
		for line := range g.lines {
			own := indices[pointers[line]:pointers[line+1]]
			for k, place := range own {
				if place < 0 || int(place) >= g.width || k > 0 && place <= own[k-1] {
					t.Fatalf("line %d of member %d has the indices %v", line, member, own)
				}
				row, column := g.orient(line, int(place))
				for i := range g.block[0] {
					at := ((member*g.rows+row*g.block[0]+i)*g.columns + column*g.block[1]) * g.cell
					for j := range g.block[1] * g.cell {
						r.Dense[at+j], r.Stored[at+j], values = values[0], true, values[1:]
					}
				}
			}
		}
		pointers, indices = pointers[g.lines+1:], indices[pointers[g.lines]:]
	}
	if len(pointers)+len(indices)+len(values) != 0 {
		t.Fatalf("%d pointers, %d indices and %d values are left over", len(pointers), len(indices), len(values))
	}
	return r
}
