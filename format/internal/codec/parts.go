package codec

import (
	"errors"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// indexGrain is the number of entries or lines that one task renumbers.
const indexGrain = 1 << 14

// Entries is a COO tensor taken apart.
type Entries struct {
	Shape       []int
	Axes, Count int    // the sparse axes, and the entries
	Coords      Values // entry after entry
	Values      Values
}

// EntriesOf returns all of a COO tensor but its values, with no copy.
func EntriesOf(t Tensor) (Entries, error) {
	coords, axes, err := typedFor(t.DType()).coords(t)
	return Entries{Shape: t.Shape(), Axes: axes, Count: InfoOf(t).Entries, Coords: coords}, err
}

// Tensor checks the arrays, and takes them over.
func (e Entries) Tensor(c call.Call, s *Settings) (_ Tensor, err error) {
	if IndexType(e.Shape[:e.Axes]...) == tensor.Int64 {
		if e.Coords, err = e.Coords.As(c, tensor.Int64); err != nil {
			return nil, err
		}
	}
	t, err := typedFor(e.Values.Type).coo(e, append(slices.Clip(s.Options), sparse.DenseAxes(len(e.Shape)-e.Axes)))
	return t, Blame(err)
}

// Structure is all of a compressed tensor but its shape and its values.
type Structure struct {
	Layout      sparse.Layout
	BatchAxes   int
	Patterns    []*sparse.Pattern // one that all members share, or one each
	ValuesShape []int
}

// StructureOf returns the structure of a *sparse.Compressed.
func StructureOf(t Tensor) Structure { return typedFor(t.DType()).structure(t) }

// HasBlocks reports whether a layout's entries are blocks.
func HasBlocks(layout sparse.Layout) bool { return layout == sparse.BSR || layout == sparse.BSC }

// PatternArrays returns a pattern's own arrays, which must not be changed.
func PatternArrays(p *sparse.Pattern) (pointers, indices Values, err error) {
	if p.IndexBits() == 32 {
		pointers, indices, err := sparse.UnsafeIndices[int32](p)
		return ValuesOf(pointers), ValuesOf(indices), err
	}
	widePointers, wideIndices, err := sparse.UnsafeIndices[int64](p)
	return ValuesOf(widePointers), ValuesOf(wideIndices), err
}

// CheckPointers returns an error unless pointers rise from 0 to end.
func CheckPointers(pointers Values, end int) error {
	n := pointers.Len()
	if n == 0 {
		return Malformedf("there are no pointers")
	}
	if first, last := pointers.Int(0), pointers.Int(n-1); first != 0 || last != end {
		return Malformedf("the pointers run from %d to %d, but should run from 0 to %d", first, last, end)
	}
	for i := 1; i < n; i++ {
		if before, after := pointers.Int(i-1), pointers.Int(i); after < before {
			return Malformedf("the pointers fall from %d to %d at position %d", before, after, i)
		}
	}
	return nil
}

// Lines is a compressed tensor as a file has it: the arguments of sparse.New,
// but the entries of a plain matrix's line may be in any order and may repeat.
type Lines struct {
	Layout                    sparse.Layout
	Shape                     []int
	BatchAxes                 int
	Block                     [2]int // rows and columns, in a layout with blocks
	Wide                      bool   // indices have 64 bits even where 32 would do
	Pointers, Indices, Values Values
}

// Tensor checks the arrays and takes them over. Repeated entries are summed.
func (m Lines) Tensor(c call.Call, s *Settings) (_ Tensor, err error) {
	if !HasBlocks(m.Layout) {
		m.Block = [2]int{1, 1}
	}
	indexType := IndexType(m.Shape[m.BatchAxes]/max(m.Block[0], 1), m.Shape[m.BatchAxes+1]/max(m.Block[1], 1),
		m.Indices.Len())
	if m.Wide {
		indexType = tensor.Int64
	}
	for _, array := range []*Values{&m.Pointers, &m.Indices} {
		if *array, err = array.As(c, indexType); errors.Is(err, fault.Invalid) {
			return nil, Malformedf("an index is out of range for the shape %v: %s", m.Shape, err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	opts := append(slices.Clip(s.Options), sparse.BlockSize(m.Block[0], m.Block[1]),
		sparse.DenseAxes(len(m.Shape)-2-m.BatchAxes), sparse.IndexBits(8*indexType.Size()))
	stored := m
	if stored.Values, err = m.storedValues(c); err != nil {
		return nil, err
	}
	t, err := typedFor(m.Values.Type).compressed(stored, opts)
	if !errors.Is(err, fault.Invalid) || !m.isSoundButForOrder() {
		return t, Blame(err)
	}
	entries, err := m.entries(c)
	if err != nil {
		return nil, err
	}
	if t, err = entries.Tensor(c, s); err != nil {
		return nil, err
	}
	return typedFor(t.DType()).toLayout(c, t, m.Layout, opts)
}

// storedValues returns the values with the blocks of a BSC tensor column-major.
func (m Lines) storedValues(c call.Call) (Values, error) {
	cell, _ := memory.Product(m.Shape[m.BatchAxes+2:]...)
	size, _ := memory.Product(m.Block[0], m.Block[1], cell)
	if m.Layout != sparse.BSC || size == 0 || m.Values.Len()%size != 0 {
		return m.Values, nil
	}
	return m.Values.Permute(c, []int{m.Values.Len() / size, m.Block[0], m.Block[1], cell}, []int{0, 2, 1, 3})
}

// along returns the compressed axis of a plain matrix: 0 for rows, 1 for columns.
func (m Lines) along() int {
	if m.Layout == sparse.CSC || m.Layout == sparse.BSC {
		return 1
	}
	return 0
}

// isSoundButForOrder reports whether m is a plain matrix with sizes that agree.
// Only the order and the range of its indices are then open.
func (m Lines) isSoundButForOrder() bool {
	size, _ := memory.Product(m.Indices.Len(), m.Block[0], m.Block[1])
	return len(m.Shape) == 2 && min(m.Block[0], m.Block[1]) > 0 && size == m.Values.Len() &&
		m.Pointers.Len()-1 == m.Shape[m.along()]/m.Block[m.along()] &&
		CheckPointers(m.Pointers, m.Indices.Len()) == nil
}

// entries gives each value of a sound matrix its row and column.
func (m Lines) entries(c call.Call) (Entries, error) {
	e := Entries{Shape: m.Shape, Axes: 2, Count: m.Values.Len(), Values: m.Values}
	var err error
	if e.Coords, err = NewValues(c, IndexType(m.Shape...), 2*e.Count); err != nil {
		return e, err
	}
	along, lines := m.along(), m.Pointers.Len()-1
	width := m.Shape[1-along] / m.Block[1-along]
	return e, c.Try((lines+indexGrain-1)/indexGrain, func(_, task int) error {
		for line := task * indexGrain; line < min(lines, (task+1)*indexGrain); line++ {
			for k, end := m.Pointers.Int(line), m.Pointers.Int(line+1); k < end; k++ {
				var position [2]int
				if position[along], position[1-along] = line, m.Indices.Int(k); uint(position[1-along]) >= uint(width) {
					return Malformedf("index %d in line %d is out of range for length %d", position[1-along], line, width)
				}
				at := 2 * k * m.Block[0] * m.Block[1]
				for i := range m.Block[0] {
					for j := range m.Block[1] {
						e.Coords.SetInt(at, position[0]*m.Block[0]+i)
						e.Coords.SetInt(at+1, position[1]*m.Block[1]+j)
						at += 2
					}
				}
			}
		}
		return nil
	})
}
