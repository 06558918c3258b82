package direct

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// MostEntries bounds a matrix's entries and sides, so that 32 bits count the edges of A + Aᵀ with room to spare.
const MostEntries = 1 << 29

// A Matrix is in CSR, and has finite values.
type Matrix[S frontal.Scalar] struct {
	csr.Pattern[int32]
	Values []S
}

func (a Matrix[S]) graph() graph.Graph { return graph.Graph{Starts: a.Pointers, Targets: a.Indices} }

func (a *Matrix[S]) row(i int) ([]int32, []S) {
	from, to := a.Pointers[i], a.Pointers[i+1]
	return a.Indices[from:to], a.Values[from:to]
}

// Diagonal returns the element in row and column i.
func (a Matrix[S]) Diagonal(i int) S {
	columns, values := a.row(i)
	if k, found := slices.BinarySearch(columns, int32(i)); found {
		return values[k]
	}
	return 0
}

// WithoutZeros returns a, or a copy without its stored zeros.
func (a Matrix[S]) WithoutZeros(c call.Call) (b Matrix[S], err error) {
	if !slices.Contains(a.Values, 0) {
		return a, nil
	}
	if b.Pointers, b.Indices, err = csr.Allocate[int32](c, 1, a.Rows(), len(a.Values)); err != nil {
		return b, err
	}
	if b.Values, err = call.Raw[S](c, len(a.Values)); err != nil {
		return b, err
	}
	kept := 0
	for i := range a.Rows() {
		b.Pointers[i] = int32(kept)
		columns, values := a.row(i)
		for k, x := range values {
			b.Indices[kept], b.Values[kept] = columns[k], x
			kept += element.OneIf(x != 0)
		}
	}
	b.Pointers[a.Rows()], b.Columns, b.Indices, b.Values = int32(kept), a.Columns, b.Indices[:kept], b.Values[:kept]
	return b, nil
}

// Shifted returns factor·A + shift·I for a square A, with all of the diagonal stored.
func (a Matrix[S]) Shifted(c call.Call, factor, shift float64) (b Matrix[S], err error) {
	n := a.Rows()
	if b.Pointers, b.Indices, err = csr.Allocate[int32](c, 1, n, len(a.Values)+n); err != nil {
		return b, err
	}
	if b.Values, err = call.Raw[S](c, len(a.Values)+n); err != nil {
		return b, err
	}
	b.Columns, b.Pointers[0], b.Indices, b.Values = n, 0, b.Indices[:0], b.Values[:0]
	for i := range n {
		columns, values := a.row(i)
		start := len(b.Values)
		b.Indices = append(b.Indices, columns...)
		for _, x := range values {
			b.Values = append(b.Values, times(x, factor))
		}
		k, found := slices.BinarySearch(columns, int32(i))
		if !found {
			b.Indices, b.Values = slices.Insert(b.Indices, start+k, int32(i)), slices.Insert(b.Values, start+k, 0)
		}
		b.Values[start+k] += frontal.FromReal[S](shift)
		b.Pointers[i+1] = int32(len(b.Values))
	}
	return b, nil
}

// Balanced returns A with each row scaled by a power of two, so that its largest entry is about 1. It scales
// the rows of each b alike, in place.
func (a Matrix[S]) Balanced(c call.Call, bs [][]S) (Matrix[S], error) {
	scaled, err := call.Raw[S](c, len(a.Values))
	if err != nil {
		return a, err
	}
	scaled = scaled[:0]
	for i := range a.Rows() {
		_, values := a.row(i)
		_, size := largest(values, nil)
		_, exponent := math.Frexp(size)
		factor := math.Ldexp(1, min(-exponent, 1023))
		for _, x := range values {
			scaled = append(scaled, times(x, factor))
		}
		for _, b := range bs {
			b[i] = times(b[i], factor)
		}
	}
	a.Values = scaled
	return a, nil
}

func (a Matrix[S]) transposed(c call.Call) (t Matrix[S], err error) {
	g, err := a.graph().Reversed(c, a.Columns)
	if err != nil {
		return t, err
	}
	if t.Values, err = call.Raw[S](c, len(a.Values)); err != nil {
		return t, err
	}
	next := slices.Clone(g.Starts)
	for k, j := range a.Indices {
		t.Values[next[j]] = a.Values[k]
		next[j]++
	}
	t.Pattern = csr.NewPattern(a.Rows(), g.Starts, g.Targets)
	return t, nil
}

// Symmetry is what a square matrix has in common with its adjoint.
type Symmetry struct {
	Hermitian bool
	Row       int // of an entry that is unlike its mirror image, if it is not
	Column    int
	Positive  bool // It is Hermitian, and its diagonal is above zero.
	mirrored  bool // It is Hermitian, and its pattern is symmetric.
}

// Symmetry compares each entry with its mirror image. They may differ by the tolerance,
// relative to themselves or to the diagonal.
func (a Matrix[S]) Symmetry(c call.Call, tolerance float64) (Symmetry, error) {
	n := a.Rows()
	unmatched, err := call.Raw[int32](c, n) // the first entry of each row that no later row has mirrored
	if err != nil {
		return Symmetry{}, err
	}
	s := Symmetry{Hermitian: true, Positive: true, mirrored: true}
	compare := func(i, j int, x, image S) {
		scale := math.Sqrt(frontal.Size(a.Diagonal(i))) * math.Sqrt(frontal.Size(a.Diagonal(j)))
		if s.Hermitian && frontal.Size(x-frontal.Conj(image)) > tolerance*max(scale, frontal.Size(x)) {
			s = Symmetry{Row: i, Column: j}
		}
	}
	skipTo := func(j, column int) int32 {
		k := unmatched[j]
		for ; k < a.Pointers[j+1] && int(a.Indices[k]) < column; k++ {
			compare(j, int(a.Indices[k]), a.Values[k], 0)
			s.mirrored = false
		}
		unmatched[j] = k
		return k
	}
	for i := 0; i < n && s.Hermitian; i++ {
		k, end := a.Pointers[i], a.Pointers[i+1]
		for ; k < end && int(a.Indices[k]) < i; k++ {
			j, x := int(a.Indices[k]), a.Values[k]
			image := unmatched[j]
			if int(a.Indices[image]) != i {
				image = skipTo(j, i)
			}
			if image == a.Pointers[j+1] || int(a.Indices[image]) != i {
				compare(i, j, x, 0)
				s.mirrored = false
			} else if unmatched[j]++; x != frontal.Conj(a.Values[image]) {
				compare(i, j, x, a.Values[image])
			}
		}
		var diagonal S
		if k < end && int(a.Indices[k]) == i {
			diagonal = a.Values[k]
			k++
		}
		if diagonal != frontal.Conj(diagonal) {
			compare(i, i, diagonal, diagonal)
		}
		unmatched[i], s.Positive = k, s.Positive && frontal.Real(diagonal) > 0
	}
	for j := 0; j < n && s.Hermitian; j++ {
		skipTo(j, n)
	}
	return s, nil
}

// subtractProduct takes A·x, or Aᵀ·x, from r. It adds the same product of absolute values, with sizes
// for those of x, to terms.
func (a *Matrix[S]) subtractProduct(c call.Call, r []S, terms []float64, x []S, sizes []float64, transposed bool) error {
	if transposed {
		for i, known := range x {
			columns, values := a.row(i)
			for k, j := range columns {
				r[j] -= values[k] * known
				terms[j] += frontal.Size(values[k]) * sizes[i]
			}
		}
		return c.Err()
	}
	return csr.AcrossRows(c, a.Pointers, 1, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			var sum S
			size := 0.0
			columns, values := a.row(i)
			for k, j := range columns {
				sum += values[k] * x[j]
				size += frontal.Size(values[k]) * sizes[j]
			}
			r[i] -= sum
			terms[i] += size
		}
	})
}

func conjugate[S frontal.Scalar](x []S) {
	if frontal.IsComplex[S]() {
		element.Conjugate(x, x)
	}
}

// times returns x times a real number.
func times[S frontal.Scalar](x S, factor float64) S { return x * frontal.FromReal[S](factor) }
