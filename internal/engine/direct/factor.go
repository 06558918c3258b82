package direct

import (
	"math"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	epsilon = 0x1p-52
	// Beside entries of about 1, a pivot this small is nothing but rounding.
	negligible = 2 * epsilon
	// So many vectors go through the factors together, while each front is in the cache.
	batchSize = 8
)

// factors are those of one method. The linter would take unexported methods for unused.
type factors[S frontal.Scalar] interface {
	// Solve sets each x to A⁺·b or to (Aᵀ)⁺·b. For a square matrix they may be the same slices.
	Solve(xs, bs [][]S, transposed bool)
	// ColumnSizes returns about how large each column of A or Aᵀ is beside the others, or nil.
	ColumnSizes(transposed bool) []float64
	LogDeterminant() (log float64, sign S)
}

// A Factor is a matrix with its factors. It does not change, so any number of solves may share it.
type Factor[S frontal.Scalar] struct {
	*Analysis
	// Drift is about the relative error of a solve before refinement: the condition number times epsilon.
	Drift float64

	a       Matrix[S]
	factors factors[S]
}

// Bytes returns about how much memory a factorisation takes.
func Bytes[S frontal.Scalar](an *Analysis) int {
	values, front := an.size(), an.tallest*an.tallest
	switch an.Method {
	case LU:
		values *= 2
	case QR:
		values, front = values+an.qr.reflections, an.qr.largest
	}
	// Beside a front lie the contributions that it takes and the one that it leaves.
	return int(min(float64(values+2*front+4*len(an.order))*float64(unsafe.Sizeof(S(0)))+200*float64(an.fronts()), 1<<62))
}

// Factorize computes the factors of a matrix that has the analysis's pattern, and keeps the matrix.
// The error is a [*Failure] if the matrix is singular to working precision. Testing for that takes a solve,
// so the factors' first use, unless it is nil, runs beside it.
func Factorize[S frontal.Scalar](c call.Call, an *Analysis, a Matrix[S], use func(*Factor[S])) (f *Factor[S], err error) {
	if bytes := Bytes[S](an); c.Afford(bytes, 1) != nil {
		return nil, c.Errorf(fault.TooLarge, "the %s factors are too large: with %d entries they need %s, and memory is limited to %s",
			an.Method, an.Entries, memory.Size(bytes), memory.Size(min(c.Limit(), memory.Limit())))
	}
	f = &Factor[S]{Analysis: an, a: a}
	switch an.Method {
	case Cholesky:
		f.factors, err = factorCholesky(c, an.tree, a)
	case LU:
		f.factors, err = factorLU(c, an, a)
	default:
		f.factors, err = factorQR(c, an, a)
	}
	if err == nil {
		err = c.Try(1+element.OneIf(use != nil), func(_, task int) error {
			if use == nil || task == 1 {
				return f.measureDrift(c.Serial())
			}
			use(f)
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Dims returns the shape of A, or of Aᵀ.
func (f *Factor[S]) Dims(transposed bool) (rows, columns int) {
	if transposed {
		return f.a.Columns, f.a.Rows()
	}
	return f.a.Rows(), f.a.Columns
}

// LogDeterminant returns the logarithm of |det A| for a square A, and det A over that magnitude.
func (f *Factor[S]) LogDeterminant() (log float64, sign S) { return f.factors.LogDeterminant() }

// Invert sets each x to the product of its b with the inverse of a square A, or of Aᵀ, without refinement.
// They may be the same slices.
func (f *Factor[S]) Invert(c call.Call, xs, bs [][]S, transposed bool) error {
	return c.Ranges(len(xs), batchFor(c, len(xs)), func(_, lo, hi int) { f.factors.Solve(xs[lo:hi], bs[lo:hi], transposed) })
}

func batchFor(c call.Call, vectors int) int { return min(batchSize, max(1, vectors/c.Threads())) }

// vectors returns count vectors whose values are left to the caller.
func vectors[S frontal.Scalar](count, length int) [][]S {
	all := make([][]S, count)
	for i := range all {
		all[i] = memory.Raw[S](length)
	}
	return all
}

func forward[S frontal.Scalar](fronts []frontal.Trapezoid[S], xs [][]S, scratch []S) {
	for f := range fronts {
		for _, x := range xs {
			fronts[f].Forward(x, scratch)
		}
	}
}

func backward[S frontal.Scalar](fronts []frontal.Trapezoid[S], xs [][]S, scratch []S) {
	for f := len(fronts) - 1; f >= 0; f-- {
		for _, x := range xs {
			fronts[f].Backward(x, scratch)
		}
	}
}

func inverses(x []float64) []float64 {
	if x == nil {
		return nil
	}
	inverted := memory.Raw[float64](len(x))
	for i := range x {
		inverted[i] = 1 / x[i]
	}
	return inverted
}

// logDiagonal returns the logarithm of the magnitude of the pivots' product, and its sign.
func logDiagonal[S frontal.Scalar](fronts []frontal.Trapezoid[S]) (float64, S) {
	var log element.CompensatedSum
	sign := S(1)
	for f := range fronts {
		for j := range fronts[f].Width {
			inverse := fronts[f].InversePivot(j)
			size := element.Magnitude(inverse)
			log, sign = log.Plus(-math.Log(size)), sign*(frontal.Conj(inverse)/frontal.FromReal[S](size))
		}
	}
	return log.Value(), sign
}

// parity returns the sign of a permutation, which it sorts.
func parity(p []int32) float64 {
	sign := 1.0
	for i := range p {
		for j := p[i]; int(j) != i; j = p[i] {
			p[i], p[j], sign = p[j], j, -sign
		}
	}
	return sign
}
