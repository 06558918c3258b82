package sparse

import (
	"bytes"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

// Integer is the set of types in which indices can be given.
type Integer interface{ int | int32 | int64 }

// Index is the set of types in which indices are stored.
type Index interface{ int32 | int64 }

var indexBitsKey = call.Key[int]{Name: "sparse.IndexBits", Takers: "sparse.New sparse.NewCS[RC] sparse.NewPattern " +
	"sparse.Zeros sparse.FromDense sparse.Identity sparse.FromDiagonal sparse.Random sparse.SpGEMM " +
	"sparse.SpGEMMMasked sparse.*.ToCompressed sparse.Compressed.ToLayout sparse.Replace sparse.Compressed.Reset " +
	"format.ReadMatrix format.ToMatrix format.File.ToSparse"}

// IndexBits makes a new pattern store indices of 32 or 64 bits. The default is 32 where the shape and the number
// of entries fit, and else 64. [NewPattern], [New], [NewCSR], [NewCSC], [Zeros], [Identity], [FromDiagonal],
// [Random], [FromDense], ToLayout, ToCompressed, [SpGEMM], [SpGEMMMasked], [Replace] and [Compressed.Reset] take
// it. So do ReadMatrix, ToMatrix and File.ToSparse of package format, for a pattern that they convert.
func IndexBits(bits int) lacuna.Option { return indexBitsKey.Set(bits) }

// A Pattern says where the entries of one compressed matrix are. A line is a
// row of a CSR matrix or a column of a CSC matrix; with blocks, it is a row or
// column of blocks. The entries of line i are numbered from pointers[i] up to
// pointers[i+1], and indices gives the position of each along its line.
//
// A Pattern is checked once and never changes: its pointers start at 0, never
// fall and end at the number of entries, and the indices of a line are in range
// and strictly rising. Tensors share it freely.
//
// The tensors on one GPU share one copy of its arrays, which goes when the last
// of them is freed. A pattern that was computed on a GPU is copied to the host
// when it is first read there, which must be before then.
type Pattern struct {
	lines, width, nnz int
	indexType         element.Type
	pointers, indices *backend.Buffer // on the host; see fetch
	residence

	cachedTransposition atomic.Pointer[transposition]
}

// NewPattern checks and copies a pattern of len(pointers)-1 lines, each of
// length width.
func NewPattern[I Integer](width int, pointers, indices []I, opts ...lacuna.Option) (*Pattern, error) {
	c := call.Plain("sparse.NewPattern", opts)
	if err := checkPattern(c, width, pointers, indices); err != nil {
		return nil, err
	}
	indexType, err := chooseIndexType(c, indexBitsKey.Get(opts, 0), len(pointers)-1, width, len(indices))
	if err != nil {
		return nil, err
	}
	return convertPatternTo(c, indexType, width, pointers, indices)
}

// UnsafePattern is NewPattern without the copy. The caller must never change
// the slices again: vector code relies on the check and does no other.
func UnsafePattern[I Index](width int, pointers, indices []I, opts ...lacuna.Option) (*Pattern, error) {
	c := call.Plain("sparse.UnsafePattern", opts)
	if err := checkPattern(c, width, pointers, indices); err != nil {
		return nil, err
	}
	if _, err := chooseIndexType(c, 8*element.Of[I]().Size(), len(pointers)-1, width, len(indices)); err != nil {
		return nil, err
	}
	return adoptPattern(width, pointers, indices), nil
}

// UnsafeIndices returns a pattern's own arrays on the host, which must not be
// changed. It fails unless they are stored as I.
func UnsafeIndices[I Index](p *Pattern) (pointers, indices []I, err error) {
	c := call.Plain("sparse.UnsafeIndices", nil)
	if err := p.fetch(c); err != nil {
		return nil, nil, err
	}
	if want := element.Of[I](); p.indexType != want {
		return nil, nil, c.Errorf(fault.Invalid, "the indices are %v, not %v", p.indexType, want)
	}
	pointers, indices = arrays[I](p)
	return pointers, indices, nil
}

// Lines returns the length of the compressed axis.
func (p *Pattern) Lines() int { return p.lines }

// Width returns the length of the plain axis.
func (p *Pattern) Width() int { return p.width }

// NNZ returns the number of entries.
func (p *Pattern) NNZ() int { return p.nnz }

// Equal reports whether two patterns have the same sizes and the same entries,
// in whatever index width. One whose arrays are lost with a GPU's tensors is
// equal only to itself.
func (p *Pattern) Equal(q *Pattern) bool {
	c := call.Plain("sparse.Pattern.Equal", nil)
	switch {
	case p == q:
		return true
	case p.lines != q.lines || p.width != q.width || p.nnz != q.nnz:
		return false
	case p.fetch(c) != nil || q.fetch(c) != nil:
		return false
	case p.indexType == q.indexType:
		same := func(a, b *backend.Buffer) bool { return bytes.Equal(backend.Slice[byte](a), backend.Slice[byte](b)) }
		return same(p.pointers, q.pointers) && same(p.indices, q.indices)
	}
	a, b := p.reader(), q.reader()
	return a.Pointers.Equal(b.Pointers) && a.Indices.Equal(b.Indices)
}

// IndexBits returns the size of a stored index: 32 or 64.
func (p *Pattern) IndexBits() int { return 8 * p.indexType.Size() }

func (p *Pattern) narrow() bool { return p.indexType == element.Int32 }

// arrays returns the arrays of a pattern on the CPU whose indices are I.
func arrays[I Index](p *Pattern) (pointers, indices []I) {
	return backend.Slice[I](p.pointers), backend.Slice[I](p.indices)
}

// plainPattern returns, for an engine, a pattern on the CPU whose indices are I.
func plainPattern[I Index](p *Pattern) csr.Pattern[I] {
	return csr.NewPattern(p.width, backend.Slice[I](p.pointers), backend.Slice[I](p.indices))
}

// adoptPlain takes over an engine's result, or passes an error on.
func adoptPlain[I Index](p csr.Pattern[I], err error) (*Pattern, error) {
	return adoptPattern(p.Columns, p.Pointers, p.Indices), err
}

func findInLine[I Index](p *Pattern, line, index int) (int, bool) {
	pointers, indices := arrays[I](p)
	k, found := slices.BinarySearch(indices[pointers[line]:pointers[line+1]], I(index))
	return int(pointers[line]) + k, found
}

// adoptPattern takes over arrays that are valid by construction.
func adoptPattern[I Index](width int, pointers, indices []I) *Pattern {
	return &Pattern{
		lines: len(pointers) - 1, width: width, nnz: len(indices), indexType: element.Of[I](),
		pointers: backend.WrapHost(pointers), indices: backend.WrapHost(indices),
	}
}

// chooseIndexType returns the index type of the given bits, or for 0 bits the
// narrowest one, that holds all the sizes.
func chooseIndexType(c call.Call, bits int, sizes ...int) (element.Type, error) {
	largest := slices.Max(sizes)
	switch {
	case bits != 0 && bits != 32 && bits != 64:
		return 0, c.Errorf(fault.Invalid, "indices have 32 or 64 bits, not %d", bits)
	case bits != 64 && largest <= math.MaxInt32:
		return element.Int32, nil
	case bits == 32:
		return 0, c.Errorf(fault.TooLarge, "%d is too large for 32-bit indices", largest)
	}
	return element.Int64, nil
}

func convertPatternTo[I Integer](c call.Call, t element.Type, width int, pointers, indices []I) (*Pattern, error) {
	if t == element.Int32 {
		return convertPattern[int32](c, width, pointers, indices)
	}
	return convertPattern[int64](c, width, pointers, indices)
}

// asIndexType returns p, or its copy in another index type that holds its sizes.
func (p *Pattern) asIndexType(c call.Call, t element.Type) (*Pattern, error) {
	if p.indexType == t {
		return p, nil
	}
	if err := p.fetch(c); err != nil {
		return nil, err
	}
	if p.narrow() {
		pointers, indices := arrays[int32](p)
		return convertPattern[int64](c, p.width, pointers, indices)
	}
	pointers, indices := arrays[int64](p)
	return convertPattern[int32](c, p.width, pointers, indices)
}

// patternOfNothing returns a pattern with no entries.
func patternOfNothing(c call.Call, t element.Type, lines, width int) (*Pattern, error) {
	if err := c.Afford(lines, t.Size()); err != nil { // Also keeps lines+1 from overflowing.
		return nil, err
	}
	if t == element.Int32 {
		pointers, err := call.Make[int32](c, lines+1)
		return adoptPattern(width, pointers, nil), err
	}
	pointers, err := call.Make[int64](c, lines+1)
	return adoptPattern(width, pointers, nil), err
}

func convertPattern[J Index, I Integer](c call.Call, width int, pointers, indices []I) (*Pattern, error) {
	newPointers, err := convertIndices[J](c, pointers)
	if err != nil {
		return nil, err
	}
	newIndices, err := convertIndices[J](c, indices)
	if err != nil {
		return nil, err
	}
	return adoptPattern(width, newPointers, newIndices), nil
}

// convertIndices copies indices that are known to fit J.
func convertIndices[J, I Integer](c call.Call, src []I) ([]J, error) {
	dst, err := call.Raw[J](c, len(src))
	for i := range dst {
		dst[i] = J(src[i])
	}
	return dst, err
}

// checkPattern names the first breach of a pattern's rules.
func checkPattern[I Integer](c call.Call, width int, pointers, indices []I) error {
	if width < 0 {
		return c.Errorf(fault.Shape, "the width %d is negative", width)
	}
	if len(pointers) == 0 {
		return c.Errorf(fault.Invalid, "there are no pointers: even an empty matrix has one")
	}
	if pointers[0] != 0 {
		return c.Errorf(fault.Invalid, "the pointers start at %d, not 0", pointers[0])
	}
	for line, end := range pointers[1:] {
		if end < pointers[line] {
			return c.Errorf(fault.Invalid, "the pointers fall from %d to %d at line %d", pointers[line], end, line)
		}
	}
	if last := pointers[len(pointers)-1]; int(last) != len(indices) {
		return c.Errorf(fault.Invalid, "the pointers end at %d, but there are %d indices", last, len(indices))
	}
	parts := 1 + len(indices)>>18
	return c.Try(parts, func(_, part int) error {
		for line, end := parallel.Cut(pointers, part, parts), parallel.Cut(pointers, part+1, parts); line < end; line++ {
			last := I(-1)
			for _, index := range indices[pointers[line]:pointers[line+1]] {
				if index < 0 || int(index) >= width {
					return fault.Errorf(fault.Invalid, "index %d in line %d is out of range for length %d",
						index, line, width)
				}
				if index <= last {
					return fault.Errorf(fault.Invalid,
						"index %d follows %d in line %d: indices must rise (COO sorts and sums entries)", index, last,
						line)
				}
				last = index
			}
		}
		return nil
	})
}

func (p *Pattern) reader() (r csr.Reader) {
	if p.narrow() {
		r.Pointers.Narrow, r.Indices.Narrow = arrays[int32](p)
	} else {
		r.Pointers.Wide, r.Indices.Wide = arrays[int64](p)
	}
	return r
}
