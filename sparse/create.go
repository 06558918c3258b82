package sparse

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// NewCSR checks and copies a matrix in compressed rows. Row i has the values
// from pointers[i] up to pointers[i+1], in the columns that indices gives, which
// must rise along the row. Entries in any other order go through [COO].
func NewCSR[T tensor.Element, I Integer](
	rows, columns int, pointers, indices []I, values []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.Plain("sparse.NewCSR", opts)
	if rows < 0 || len(pointers)-1 != rows {
		return nil, c.Errorf(fault.Shape, "%d pointers do not fit %d rows: there is one more than rows", len(pointers), rows)
	}
	if len(values) != len(indices) {
		return nil, c.Errorf(fault.Shape, "there are %d indices but %d values", len(indices), len(values))
	}
	p, err := copyPattern(c, columns, pointers, indices, indexBitsKey.Get(opts, 0))
	if err != nil {
		return nil, err
	}
	own, err := call.Raw[T](c, len(values))
	if err != nil {
		return nil, err
	}
	copy(own, values)
	return adoptValues(matrixStructure(CSR, p), own), nil
}

// FromPattern returns the CSR or CSC matrix with one value for each entry of p.
// It copies nothing: values becomes the matrix's storage.
func FromPattern[T tensor.Element](layout Layout, p *Pattern, values []T) (*Compressed[T], error) {
	c := call.Plain("sparse.FromPattern", nil)
	if layout != CSR && layout != CSC {
		return nil, c.Errorf(fault.Invalid, "the layout must be CSR or CSC, not %v", layout)
	}
	if len(values) != p.nnz {
		return nil, c.Errorf(fault.Shape, "the pattern has %d entries but there are %d values", p.nnz, len(values))
	}
	return adoptValues(matrixStructure(layout, p), values), nil
}
