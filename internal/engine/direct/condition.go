package direct

import (
	"math/rand/v2"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// A random vector has more than this along any null vector, but for a chance of about this times √n.
	harmlessDrift = 0x1p-30
	// Factors that leave so much of an error are those of another matrix.
	singularDrift = 1.0 / 16
)

// noise returns numbers of random sign with sizes from ½ to 1, the same on every call.
func noise[S frontal.Scalar](n int) []S {
	x, random := memory.Raw[S](n), rand.NewPCG(1, 2)
	for i := range x {
		bits := random.Uint64()
		x[i] = frontal.FromReal[S]((0.5 + float64(bits>>12)*0x1p-53) * float64(1-2*int(bits&1)))
	}
	return x
}

// measureDrift finds how much of a vector z is left in z − F⁺·A·z, for the factors F. Rounding seldom lets a singular
// matrix have a zero pivot, but all of a null vector is left, and repeating the step brings it out.
func (f *Factor[S]) measureDrift(c call.Call) error {
	// A null vector of Aᵀ tells which rows depend on each other.
	j := f.judge(c, f.Method == LU || f.a.Rows() < f.a.Columns)
	z, r, step := noise[S](len(j.sizes)), memory.Raw[S](len(j.terms)), memory.Raw[S](len(j.sizes))
	for i := range z {
		z[i] = times(z[i], 1/j.columnSizes[i])
	}
	clear(j.sizes)
	clear(j.terms)
	for round := range 4 {
		clear(r)
		if err := f.a.subtractProduct(c, r, j.terms, z, j.sizes, j.transposed); err != nil {
			return err
		}
		f.factors.Solve([][]S{step}, [][]S{r}, j.transposed)
		for i := range z {
			z[i] += step[i]
		}
		line, left := largest(z, j.columnSizes)
		if f.Drift = max(f.Drift, left); left < harmlessDrift {
			break
		}
		if round > 0 && !(left < singularDrift) {
			return &Failure{Line: line}
		}
		for i := range z {
			z[i] = times(z[i], 1/left)
		}
	}
	return nil
}

// Condition estimates ‖A‖·‖A⁺‖ in the 1-norm, from below.
func (f *Factor[S]) Condition(c call.Call) (float64, error) {
	if err := c.Afford(f.a.Rows()+f.a.Columns, 64); err != nil {
		return 0, err
	}
	sums, norm := memory.Zeroed[float64](f.a.Columns), 0.0
	for k, j := range f.a.Indices {
		sums[j] += element.Magnitude(f.a.Values[k])
		norm = max(norm, sums[j])
	}
	for j := range sums {
		sums[j] = norm
	}
	return f.normOfInverse(sums, true, 5), c.Err()
}

// normOfInverse estimates the ∞-norm of A⁺·diag(weights), or that with Aᵀ, from below. Each round finds the row that
// some signs make largest, and takes that row's own signs for the next (Hager, 1984).
func (f *Factor[S]) normOfInverse(weights []float64, transposed bool, rounds int) (norm float64) {
	_, columns := f.Dims(transposed)
	row, image := noise[S](len(weights)), memory.Raw[S](columns)
	for round := 0; round < rounds && columns > 0; round++ {
		for i, x := range row {
			if row[i] = frontal.FromReal[S](weights[i]); x != 0 {
				row[i] *= frontal.Conj(x) / frontal.FromReal[S](modulus(x))
			}
		}
		f.factors.Solve([][]S{image}, [][]S{row}, transposed)
		at, _ := largest(image, nil)
		clear(image)
		image[at] = 1
		f.factors.Solve([][]S{row}, [][]S{image}, !transposed)
		sum := 0.0
		for i, x := range row {
			sum += modulus(x) * weights[i]
		}
		if sum <= norm {
			break
		}
		norm = sum
	}
	return norm
}

func modulus[S frontal.Scalar](x S) float64 {
	if frontal.IsComplex[S]() {
		return element.Magnitude(x)
	}
	return frontal.Size(x)
}
