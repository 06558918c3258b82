package sparse

import (
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var (
	blockSizeKey = call.Key[[2]int]{Name: "sparse.BlockSize", Takers: "sparse.New sparse.UnsafeCompressed sparse.Zeros " +
		"sparse.FromDense sparse.*.ToCompressed sparse.Compressed.ToLayout"}
	denseAxesKey = call.Key[int]{Name: "sparse.DenseAxes", Takers: "sparse.New sparse.UnsafeCompressed sparse.Zeros " +
		"sparse.FromDense sparse.UnsafeCOO sparse.COOFromDense sparse.Replace sparse.Compressed.Reset"}
)

// BlockSize sets the rows and columns of one block of a BSR or BSC result, which must divide those of the tensor.
// The default is the operand's block size, and else 1 × 1. CSR and CSC results ignore it. The constructors that
// are given a layout take it, and so do ToLayout and ToCompressed.
func BlockSize(rows, columns int) lacuna.Option { return blockSizeKey.Set([2]int{rows, columns}) }

// DenseAxes makes the last n axes of a new tensor dense: each entry then holds an array of their shape. The
// default is none. [New], [Zeros], [UnsafeCompressed], [UnsafeCOO], [FromDense], [COOFromDense], [Replace] and
// [Compressed.Reset] take it.
func DenseAxes(n int) lacuna.Option { return denseAxesKey.Set(n) }

// outlineFromOptions is outlineStructure for a tensor that no operand shapes.
func outlineFromOptions(c call.Call, layout Layout, shape []int, opts []lacuna.Option) (structure, error) {
	return outlineStructure(c, layout, shape, denseAxesKey.Get(opts, 0), blockSizeKey.Get(opts, [2]int{1, 1}))
}

// New checks and copies a tensor of any layout. Its shape is (batch..., rows,
// columns, dense...), with as many dense axes as [DenseAxes] says. The arrays
// are PyTorch's, flattened:
//
//   - pointers has one more element than there are lines: rows for CSR, columns
//     for CSC, and rows or columns of blocks for BSR and BSC. A batch has either
//     one such run, and then all members share the pattern, or one for each
//     member, each starting at 0.
//   - indices gives the position of each entry along its line, for each pattern in
//     turn. They must rise along a line: any other order goes through [COO].
//   - values has, for each entry of each member, a row-major array of shape
//     ([block rows, block columns], dense...).
//
// It takes the options [BlockSize], [DenseAxes], [IndexBits] and [tensor.On].
func New[T tensor.Element, I Integer](
	layout Layout, shape []int, pointers, indices []I, values []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	return newFromArrays(call.Plain("sparse.New", opts), layout, shape, pointers, indices, values, opts)
}

// NewCSR checks and copies a matrix in compressed rows. Row i has the values
// from pointers[i] up to pointers[i+1], in the columns that indices gives, which
// must rise along the row. Entries in any other order go through [COO].
func NewCSR[T tensor.Element, I Integer](
	rows, columns int, pointers, indices []I, values []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.Plain("sparse.NewCSR", opts)
	return newFromArrays(c, CSR, []int{rows, columns}, pointers, indices, values, withoutDenseAxes(opts))
}

// NewCSC is [NewCSR] for compressed columns: indices gives the rows.
func NewCSC[T tensor.Element, I Integer](
	rows, columns int, pointers, indices []I, values []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.Plain("sparse.NewCSC", opts)
	return newFromArrays(c, CSC, []int{rows, columns}, pointers, indices, values, withoutDenseAxes(opts))
}

func withoutDenseAxes(opts []lacuna.Option) []lacuna.Option {
	return append(opts[:len(opts):len(opts)], DenseAxes(0))
}

func newFromArrays[T tensor.Element, I Integer](
	c call.Call, layout Layout, shape []int, pointers, indices []I, values []T, opts []lacuna.Option,
) (*Compressed[T], error) {
	s, err := outlineFromOptions(c, layout, shape, opts)
	if err != nil {
		return nil, err
	}
	if s, err = splitPatterns(c, s, pointers, indices, indexBitsKey.Get(opts, 0), convertPatternTo[I]); err != nil {
		return nil, err
	}
	return restoreType[T](importValues(c, backend.DeviceKey.Get(opts, backend.Device{}), adoptValues(s, values).rawCopy()))
}

// UnsafeCompressed is [New] without the copies. The caller must never change
// pointers or indices again: vector code relies on the check and does no other.
// The values become the storage, so they are in the order that
// [Compressed.UnsafeValues] gives: a block of a BSC tensor is column-major.
func UnsafeCompressed[T tensor.Element, I Index](
	layout Layout, shape []int, pointers, indices []I, values []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	if borrowed := backend.BorrowedKey.Get(opts, nil); borrowed != nil {
		return restoreType[T](borrow(layout, pointers, indices, borrowed))
	}
	c := call.Plain("sparse.UnsafeCompressed", opts)
	s, err := outlineFromOptions(c, layout, shape, opts)
	if err != nil {
		return nil, err
	}
	s, err = splitPatterns(c, s, pointers, indices, element.Of[I]().Size()*8,
		func(_ call.Call, _ element.Type, width int, pointers, indices []I) (*Pattern, error) {
			return adoptPattern(width, pointers, indices), nil
		})
	if err != nil {
		return nil, err
	}
	if err := s.checkValueCount(c, len(values)); err != nil {
		return nil, err
	}
	return adoptValues(s, values), nil
}

// Wrap returns the CSR or CSC matrix with one value for each entry of p.
// It copies nothing: values becomes the matrix's storage.
func Wrap[T tensor.Element](layout Layout, p *Pattern, values []T) (*Compressed[T], error) {
	c := call.Plain("sparse.Wrap", nil)
	if layout != CSR && layout != CSC {
		return nil, c.Errorf(fault.Invalid, "the layout must be CSR or CSC, not %v", layout)
	}
	if len(values) != p.nnz {
		return nil, c.Errorf(fault.Shape, "the pattern has %d entries but there are %d values", p.nnz, len(values))
	}
	if err := p.fetch(c); err != nil {
		return nil, err
	}
	return adoptValues(matrixStructure(layout, p), values), nil
}

// WithValues returns a tensor on m's device that shares m's pattern, and has a
// copy of the given values, in the order that [New] takes them.
func WithValues[U, T tensor.Element](m *Compressed[T], values []U, opts ...lacuna.Option) (*Compressed[U], error) {
	c := call.Plain("sparse.WithValues", opts)
	return restoreType[U](importValues(c, m.raw.values.Buffer.Device(), adoptValues(m.raw.structure, values).rawCopy()))
}

// Zeros returns a tensor with no entries, in time and memory linear in its
// compressed axis. It takes the options of [New].
func Zeros[T tensor.Element](layout Layout, shape []int, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.Zeros", opts)
	s, err := outlineFromOptions(c, layout, shape, opts)
	if err != nil {
		return nil, err
	}
	if s, err = s.withNoEntries(c, indexBitsKey.Get(opts, 0)); err != nil {
		return nil, err
	}
	return allocateValues[T](c, backend.DeviceKey.Get(opts, backend.Device{}), s)
}

// withNoEntries completes an outline with one empty pattern.
func (s structure) withNoEntries(c call.Call, bits int) (structure, error) {
	lines, width := s.grid()
	indexType, err := chooseIndexType(c, bits, lines, width)
	if err != nil {
		return structure{}, err
	}
	p, err := patternOfNothing(c, indexType, lines, width)
	return s.withPatterns(p), err
}

// splitPatterns checks the patterns that lie end to end in pointers and indices,
// and completes an outline with what keep makes of each.
func splitPatterns[I Integer](
	c call.Call, s structure, pointers, indices []I, bits int,
	keep func(c call.Call, t element.Type, width int, pointers, indices []I) (*Pattern, error),
) (structure, error) {
	if s.members() == 0 && len(pointers) == 0 && len(indices) == 0 {
		return s.withNoEntries(c, bits)
	}
	lines, width := s.grid()
	count, err := s.countPatterns(c, len(pointers))
	if err != nil {
		return structure{}, err
	}
	starts, largest := make([]int, count+1), 0
	for i := range count {
		own := pointers[i*(lines+1) : (i+1)*(lines+1)]
		starts[i+1] = len(indices) // The last pattern must use up the indices.
		if nnz := int(own[lines]); i < count-1 && nnz >= 0 && nnz <= len(indices)-starts[i] {
			starts[i+1] = starts[i] + nnz
		}
		if err := checkPattern(c, width, own, indices[starts[i]:starts[i+1]]); err != nil {
			if count > 1 {
				err = c.Wrap(fmt.Errorf("member %d: %w", i, fault.Cause(err)))
			}
			return structure{}, err
		}
		largest = max(largest, starts[i+1]-starts[i])
	}
	indexType, err := chooseIndexType(c, bits, lines, width, largest)
	if err != nil {
		return structure{}, err
	}
	patterns := make([]*Pattern, count)
	for i := range patterns {
		patterns[i], err = keep(c, indexType, width, pointers[i*(lines+1):(i+1)*(lines+1)], indices[starts[i]:starts[i+1]])
		if err != nil {
			return structure{}, err
		}
	}
	return s.withPatterns(patterns...), nil
}

// countPatterns returns how many patterns this many pointers make.
func (s *structure) countPatterns(c call.Call, pointers int) (int, error) {
	lines, _ := s.grid()
	if pointers-1 == lines {
		return 1, nil
	}
	if all, ok := memory.Product(s.members(), lines+1); ok && pointers == all && all > 0 {
		return s.members(), nil
	}
	name := [...]string{"rows", "columns", "rows of blocks", "columns of blocks"}[s.layout]
	each := ""
	if s.batchAxes > 0 {
		each = fmt.Sprintf(", once or for each of %d members", s.members())
	}
	return 0, c.Errorf(fault.Shape, "%d pointers do not fit %d %s: there is one more than %s%s",
		pointers, lines, name, name, each)
}

func (s *structure) checkValueCount(c call.Call, given int) error {
	want, err := s.valueCount(c)
	if err == nil && given != want {
		return c.Errorf(fault.Shape, "there are %d values, but the %d entries need %d", given, s.nnz(), want)
	}
	return err
}

// importValues copies to d a tensor whose values are the caller's, unchecked and
// with row-major blocks.
func importValues(c call.Call, d backend.Device, given *rawCompressed) (*rawCompressed, error) {
	if err := given.checkValueCount(c, given.values.Len()); err != nil {
		return nil, err
	}
	if given.layout != BSC || given.values.Len() == 0 {
		return given.copyTo(c, d)
	}
	flipped, err := given.derive(c, given.structure, func(out *rawCompressed) error {
		dst, src := hostWords(&out.values), hostWords(&given.values)
		block, cell, size := given.blockDims(), given.cellWords(), given.entryWords()
		return c.Ranges(given.nnz(), max(1, csr.Grain/size), func(_, lo, hi int) {
			for k := lo; k < hi; k++ {
				csr.FlipBlock(dst[k*size:], src[k*size:], block, cell)
			}
		})
	})
	if err != nil || d == (backend.Device{}) {
		return flipped, err
	}
	return flipped.copyTo(c, d)
}

// Member returns a view of the matrix at an index into the batch axes. With an
// index into only the first of them, it returns the batch that is left.
func (m *Compressed[T]) Member(index ...int) (*Compressed[T], error) {
	s, firstValue, err := m.raw.memberAt(index)
	if err != nil {
		return nil, err
	}
	return m.viewAs(s, firstValue), nil
}

func (s *structure) memberAt(index []int) (member structure, firstValue int, err error) {
	if !withinShape(index, s.batchShape()) {
		return member, 0, call.Plain("sparse.Compressed.Member", nil).Errorf(fault.Invalid,
			"index %v is out of range for a batch of shape %v", slices.Clone(index), s.batchShape())
	}
	member = *s
	member.shape, member.batchAxes = s.shape[len(index):], s.batchAxes-len(index)
	first := rowMajorOffset(0, index, s.shape) * member.members()
	if !s.sharesPattern() {
		member = member.withPatterns(s.patterns[first : first+member.members()]...)
	}
	return member, s.start(first) * s.entrySize(), nil
}

// NewBatch copies tensors of one layout, block size and shape into a batch with
// one more leading axis. If their patterns are all equal, the batch shares one.
func NewBatch[T tensor.Element](members []*Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.NewBatch", opts)
	if len(members) == 0 {
		return nil, c.Errorf(fault.Shape, "there are no members to take a shape from: Zeros makes a batch of none")
	}
	parts, buffers := make([]*rawCompressed, len(members)), make([]*backend.Buffer, len(members))
	for i, m := range members {
		parts[i], buffers[i] = m.rawCopy(), m.raw.values.Buffer
	}
	return restoreType[T](parts[0].produce(c, func(first *rawCompressed) (*rawCompressed, error) {
		s, err := batchStructure(c, parts)
		if err != nil {
			return nil, err
		}
		return first.derive(c, s, func(out *rawCompressed) error {
			dst, size := hostWords(&out.values), out.entryWords()
			return s.acrossBatch(c, len(parts), func(c call.Call, i int) error {
				return csr.Copy(c, dst[s.start(i*first.members())*size:], hostWords(&parts[i].values))
			})
		})
	}, buffers...))
}

func batchStructure(c call.Call, parts []*rawCompressed) (structure, error) {
	first, shared, indexType := parts[0], true, element.Int32
	for i, e := range parts {
		if !e.sameOutline(&first.structure) {
			return structure{}, c.Errorf(fault.Shape, "member %d is %s, but member 0 is %s",
				i, e.outline(), first.outline())
		}
		if !e.patterns[0].narrow() {
			indexType = element.Int64
		}
		shared = shared && e.sharesPattern() && e.patterns[0].Equal(first.patterns[0])
	}
	s, err := outlineStructure(c, first.layout, append([]int{len(parts)}, first.shape...),
		len(first.denseShape()), first.blockDims())
	if err != nil {
		return structure{}, err
	}
	if shared || s.members() == 0 {
		return s.withPatterns(first.patterns[0]).withIndexType(c, indexType)
	}
	patterns, err := call.Make[*Pattern](c, s.members())
	if err != nil {
		return structure{}, err
	}
	each := first.members()
	for i := range patterns {
		patterns[i] = parts[i/each].pattern(i % each)
	}
	return s.withPatterns(patterns...).withIndexType(c, indexType)
}

// Identity returns the n × n identity matrix in CSR. It takes the options
// [IndexBits] and [tensor.On].
func Identity[T tensor.Element](n int, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.Identity", opts)
	if n < 0 {
		return nil, c.Errorf(fault.Shape, "the size %d is negative", n)
	}
	ones, err := call.Raw[T](c, n)
	if err != nil {
		return nil, err
	}
	for i := range ones {
		ones[i] = 1
	}
	return diagonalMatrix(c, ones, opts)
}

// FromDiagonal returns the square CSR matrix with a copy of values, zero or not,
// on its diagonal. It takes the options [IndexBits] and [tensor.On].
func FromDiagonal[T tensor.Element](values []T, opts ...lacuna.Option) (*Compressed[T], error) {
	return diagonalMatrix(call.Plain("sparse.FromDiagonal", opts), values, opts)
}

func diagonalMatrix[T tensor.Element](c call.Call, values []T, opts []lacuna.Option) (*Compressed[T], error) {
	indexType, err := chooseIndexType(c, indexBitsKey.Get(opts, 0), len(values))
	if err != nil {
		return nil, err
	}
	diagonal := diagonalPattern[int64]
	if indexType == element.Int32 {
		diagonal = diagonalPattern[int32]
	}
	p, err := diagonal(c, len(values))
	if err != nil {
		return nil, err
	}
	return restoreType[T](adoptValues(matrixStructure(CSR, p), values).rawCopy().
		copyTo(c, backend.DeviceKey.Get(opts, backend.Device{})))
}

func diagonalPattern[I Index](c call.Call, n int) (*Pattern, error) {
	counting, err := call.Raw[I](c, n+1)
	if err != nil {
		return nil, err
	}
	for i := range counting {
		counting[i] = I(i)
	}
	return adoptPattern(n, counting, counting[:n:n]), nil
}

// Random returns a CSR matrix with exactly nnz entries, every set of positions being
// equally likely, and with the values of [tensor.Random]. One seed gives one
// matrix on any machine. Memory follows the entries and the rows. It takes the
// options [IndexBits] and [tensor.On].
func Random[T tensor.Element](rows, columns, nnz int, seed uint64, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.Random", opts)
	p, err := randomPattern(c, rows, columns, nnz, seed, indexBitsKey.Get(opts, 0))
	if err != nil {
		return nil, err
	}
	values, err := tensor.Random[T]([]int{nnz}, seed, call.Lenient(opts)...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	return restoreType[T](settle(c, matrixStructure(CSR, p), *denseArray(values)))
}

func randomPattern(c call.Call, rows, columns, nnz int, seed uint64, bits int) (*Pattern, error) {
	e := rawCOO{shape: []int{rows, columns}}
	if err := checkCOOShape(c, e.shape, 2); err != nil {
		return nil, err
	}
	if positions, countable := memory.Product(rows, columns); nnz < 0 || countable && nnz > positions {
		return nil, c.Errorf(fault.Invalid, "a matrix of shape %v cannot have %d entries", e.shape, nnz)
	}
	indexType, err := chooseIndexType(c, bits, rows, columns, nnz)
	if err != nil {
		return nil, err
	}
	if e.coords, err = coo.Random(c, rows, columns, nnz, seed); err != nil {
		return nil, err
	}
	patterns, err := e.patterns(c, indexType, 0, 1)
	if err != nil {
		return nil, err
	}
	return patterns[0], nil
}
