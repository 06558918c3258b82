// Package svd finds the largest singular values of an operator, and their
// vectors, by block Lanczos (Golub and Underwood, 1977) with thick restarts
// (Wu and Simon, 2000). The same iteration finds the dominant eigenpairs of a symmetric operator.
//
// The iteration runs on AᵀA or AAᵀ, whichever is smaller, so its dense work is
// all on the short side. Squaring would drown small values in the rounding of
// large ones, and a block finds no more copies of a value than it has vectors.
// So a stage keeps only the values that it can vouch for, and the next one starts
// afresh in the space that is left. Most matrices need one stage.
//
// Work is cut into tasks by the sizes alone, so no bit depends on the threads.
package svd

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Block is the number of vectors in each product: in float32, a row of them fills
// a cache line. A wider block needs fewer products, but more vectors in all.
const Block = 16

// An Operator is a matrix that is zero or has a norm from about 1 to 1e9. Its
// functions multiply row-major matrices that are Block wide, and may spoil src.
type Operator[T element.Float] struct {
	Rows, Columns         int
	Times, TransposeTimes func(dst, src []T) error
}

// A Goal says what to find, and when to stop.
type Goal struct {
	Count         int     // from 1 to the shorter side
	Tolerance     float64 // of a residual, relative to its singular value
	MaxIterations int
}

// A Result is a truncated decomposition. Unless it has converged, it is the best
// that was found within the limit.
type Result[T element.Float] struct {
	Values      []float64 // falling
	Left, Right *Basis[T]
	Iterations  int // each is one product with the operator and one with its transpose
	Converged   bool
	Residual    float64 // the largest relative one, where it has not converged
}

// Largest returns the singular triplets that goal asks for.
func Largest[T element.Float](c call.Call, a Operator[T], goal Goal) (Result[T], error) {
	if a.Rows < a.Columns {
		r, err := Largest(c, Operator[T]{a.Columns, a.Rows, a.TransposeTimes, a.Times}, goal)
		r.Left, r.Right = r.Right, r.Left
		return r, err
	}
	image, err := aligned[T](c, a.Rows, Block)
	if err != nil {
		return Result[T]{}, err
	}
	r, err := Dominant(c, a.Columns, func(block []T) error {
		if err := a.Times(image, block); err != nil {
			return err
		}
		return a.TransposeTimes(block, image)
	}, goal)
	if err != nil {
		return r, err
	}
	if r.Left, err = newBasis[T](c, a.Rows, goal.Count); err != nil {
		return r, err
	}
	r.Values, err = pair(c, a, r.Left, r.Right)
	return r, err
}

// pair fills left so that A·right = left·diag(values), turning right within its
// span. It works on A and not its square, so small values keep their accuracy.
func pair[T element.Float](c call.Call, a Operator[T], left, right *Basis[T]) (values []float64, err error) {
	k := right.count
	data, err := call.Make[float64](c, k*k)
	if err != nil {
		return nil, err
	}
	image, err := left.newBlock()
	if err != nil {
		return nil, err
	}
	for first := 0; first < k; first += Block {
		width := min(Block, k-first)
		if err := right.load(first, width); err != nil {
			return nil, err
		}
		if err := a.Times(image[:a.Rows*Block], right.vectors()); err != nil {
			return nil, err
		}
		copy(left.block, image)
		if _, _, err := left.extend(0, width); err != nil {
			return nil, err
		}
		dots, err := left.dots(0, image)
		if err != nil {
			return nil, err
		}
		for i := range left.count {
			copy(data[i*k+first:][:width], dots[i*Block:])
		}
	}

	var (
		small mat.SVD
		u, v  mat.Dense
	)
	if !small.Factorize(mat.NewDense(k, k, data), mat.SVDThin) {
		return nil, denseFailure(c)
	}
	small.UTo(&u)
	small.VTo(&v)
	if err := left.combine(0, k, u.At); err != nil {
		return nil, err
	}
	return small.Values(nil), right.combine(0, k, v.At)
}

// A spectrum is the eigenvalues of a small symmetric matrix, by falling magnitude, with their vectors.
type spectrum struct {
	values, signed []float64 // the magnitudes, and the eigenvalues
	columns        []int     // of their vectors
	vectors        mat.Dense
}

// spectrumOf reads the upper triangle of a.
func spectrumOf(c call.Call, a mat.Symmetric) (*spectrum, error) {
	var eigen mat.EigenSym
	if !eigen.Factorize(a, true) {
		return nil, denseFailure(c)
	}
	s, rising := new(spectrum), eigen.Values(nil)
	for lo, hi := 0, len(rising)-1; lo <= hi; {
		next := hi
		if -rising[lo] > rising[hi] {
			next = lo
			lo++
		} else {
			hi--
		}
		s.values, s.signed, s.columns = append(s.values, math.Abs(rising[next])), append(s.signed, rising[next]), append(s.columns, next)
	}
	eigen.VectorsTo(&s.vectors)
	return s, nil
}

// at returns element i of the vector of values[j].
func (s *spectrum) at(i, j int) float64 { return s.vectors.At(i, s.columns[j]) }

func denseFailure(c call.Call) error {
	return c.Errorf(fault.Invalid, "a small dense factorisation did not converge")
}
