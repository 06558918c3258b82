package backend

import (
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A Pattern is the arrays of a valid sparse.Pattern in a back end's memory. It
// counts its owners, and its memory goes when the last one calls Free.
type Pattern struct {
	Lines, Width, NNZ int
	IndexType         element.Type
	Pointers, Indices *Buffer
	// Derived keeps what kernels compute once for a pattern; see [Keep].
	Derived Keeper

	owners atomic.Int64
}

// NewPattern allocates a pattern with one owner, who must write its arrays.
func NewPattern(c call.Call, d Device, t element.Type, lines, width, nnz int) (*Pattern, error) {
	if _, err := c.Bytes(lines, t.Size()); err != nil { // Also keeps lines+1 from overflowing.
		return nil, err
	}
	pointers, err := NewBuffer(c, d, t, lines+1)
	if err != nil {
		return nil, err
	}
	indices, err := NewBuffer(c, d, t, nnz)
	if err != nil {
		pointers.Free()
		return nil, err
	}
	return AdoptPattern(t, width, pointers, indices), nil
}

// AdoptPattern takes over two buffers as a pattern with one owner.
func AdoptPattern(t element.Type, width int, pointers, indices *Buffer) *Pattern {
	p := &Pattern{
		Lines: pointers.size/t.Size() - 1, Width: width, NNZ: indices.size / t.Size(),
		IndexType: t, Pointers: pointers, Indices: indices,
	}
	p.owners.Store(1)
	return p
}

// Retain adds an owner, unless the last one has gone.
func (p *Pattern) Retain() bool {
	for n := p.owners.Load(); n > 0; n = p.owners.Load() {
		if p.owners.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// Free takes one owner away.
func (p *Pattern) Free() {
	if p.owners.Add(-1) == 0 {
		p.Derived.free()
		p.Pointers.Free()
		p.Indices.Free()
	}
}

// Compressed describes a sparse.Compressed on a back end. All of it is valid
// while the buffer of Values is held.
type Compressed struct {
	Patterns  []*Pattern // one that all members share, or one each, all of one index type
	Starts    []int      // with a pattern each: the entries before each member, then their total
	Members   int        // 1 without a batch
	ByColumns bool       // The lines are columns: CSC or BSC.
	Block     [2]int     // along the compressed and the plain axis
	Cell      int        // the number of values in the dense axes
	Values    Array      // contiguous: member after member, entries of shape (Block[0], Block[1], Cell)
}

// Member returns the pattern of one matrix, and where its values start.
func (m *Compressed) Member(i int) (*Pattern, Address) {
	p, start := m.Patterns[0], i*m.Patterns[0].NNZ
	if m.Starts != nil {
		p, start = m.Patterns[i], m.Starts[i]
	}
	return p, m.Values.Address() + Address(start*m.Block[0]*m.Block[1]*m.Cell*m.Values.Type.Size())
}

// Pattern returns the copy of a *sparse.Pattern on the device of a held buffer of
// values. Every tensor on a back end keeps its patterns so from the time it is made.
func (b *Buffer) Pattern(host any) *Pattern {
	b.Kept.mu.Lock()
	defer b.Kept.mu.Unlock()
	return b.Kept.kept[host].(*Pattern)
}

// Borrowed is a CSR or CSC matrix in memory that a caller has on a back end.
type Borrowed struct {
	Pattern *Pattern
	Values  Array
}

// BorrowedKey is the option that makes sparse.UnsafeCompressed use such a matrix
// as its storage. The pointers and indices passed with it are a copy on the host.
var BorrowedKey call.Key[*Borrowed]

// A Transposition is the pattern of a transpose, and where its entries come from.
type Transposition struct {
	Pattern *Pattern
	Order   *Buffer // Entry k of the transpose is entry Order[k] of the original. It has the index type.
}

// Free gives up the order and one owner of the pattern.
func (t *Transposition) Free() {
	t.Pattern.Free()
	t.Order.Free()
}

// TransposeKernels is what a back end needs to exchange the axes of a matrix.
type TransposeKernels interface {
	// Transpose returns a new transposition of p.
	Transpose(c call.Call, p *Pattern) (*Transposition, error)
	// GatherTransposed writes to dst the values of src's transpose, given the
	// Order for each of its patterns. It exchanges the axes of each block.
	GatherTransposed(c call.Call, dst Address, src *Compressed, orders []*Buffer) error
}

// Transposition returns p's transposition, which is made on first use and kept with p.
func (p *Pattern) Transposition(c call.Call, kernels TransposeKernels) (*Transposition, error) {
	type key struct{}
	return Keep(&p.Derived, key{}, func() (*Transposition, error) { return kernels.Transpose(c, p) })
}

// WrapRemote returns a buffer for count elements of a back end's memory that is
// not ours to free.
func WrapRemote(c call.Call, d Device, t element.Type, at Address, count int) (*Buffer, error) {
	size, ok := memory.Product(count, t.Size())
	switch {
	case count < 0 || !ok:
		return nil, c.Errorf(fault.Shape, "%d is not a number of %v elements", count, t)
	case size > 0 && (at == 0 || at%Address(t.Size()) != 0):
		return nil, c.Errorf(fault.Invalid, "the address %#x is null or not aligned to the %d bytes of %v", at, t.Size(), t)
	}
	return &Buffer{device: d, address: at, size: size}, nil
}

// CopyBuffer copies between held buffers of one size, on any devices.
func CopyBuffer(c call.Call, dst, src *Buffer) error {
	shape := []int{src.size / element.Int32.Size()}
	to, from := RowMajor(dst, element.Int32, 0, shape), RowMajor(src, element.Int32, 0, shape)
	return Copy(c, &to, &from)
}
