package eigen_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/internal/engine/eigen"
	"github.com/lacuna-sparse/lacuna/internal/engine/svd"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

func problemOf(a *mat.SymDense, k int, budget float64) eigen.Problem {
	n := a.SymmetricDim()
	p := eigen.Problem{Goal: svd.Goal{Count: k, Tolerance: 1e-10, MaxIterations: 2000}, Budget: budget}
	p.A.Columns, p.A.Pointers = n, []int32{0}
	for i := range n {
		for j := range n {
			if x := a.At(i, j); x != 0 {
				p.A.Indices, p.A.Values = append(p.A.Indices, int32(j)), append(p.A.Values, x)
			}
		}
		p.A.Pointers = append(p.A.Pointers, int32(len(p.A.Values)))
	}
	p.Symmetry, _ = p.A.Symmetry(call.Plain("test", nil), 0)
	p.Times = func(dst, src []float64) error {
		clear(dst)
		for i := range n {
			for e := p.A.Pointers[i]; e < p.A.Pointers[i+1]; e++ {
				for v := range svd.Block {
					dst[i*svd.Block+v] += p.A.Values[e] * src[int(p.A.Indices[e])*svd.Block+v]
				}
			}
		}
		return nil
	}
	return p
}

// rings returns the Laplacian of count equal rings, plus a multiple of the identity.
func rings(count, length int, shift float64) *mat.SymDense {
	a := mat.NewSymDense(count*length, nil)
	for i := range count * length {
		a.SetSym(i, i, 2+shift)
		a.SetSym(i, i-i%length+(i+1)%length, -1)
	}
	return a
}

func TestEigenpairsAgreeWithDenseOnes(t *testing.T) {
	c, random, scattered := call.Plain("test", nil), rand.New(rand.NewPCG(1, 1)), mat.NewSymDense(130, nil)
	for range 400 {
		scattered.SetSym(random.IntN(130), random.IntN(130), 1e50*random.NormFloat64())
	}
	for name, test := range map[string]struct {
		a *mat.SymDense
		k int
	}{
		"three rings": {rings(3, 45, 0), 9}, "more rings than a block": {rings(18, 9, 0), 19}, "no diagonal": {rings(1, 126, -2), 5},
		"indefinite": {rings(2, 62, -0.5), 4}, "scattered": {scattered, 7}, "all": {rings(1, 5, 1), 5}, "zero": {mat.NewSymDense(20, nil), 2},
		"1 × 1": {mat.NewSymDense(1, []float64{-3}), 1},
	} {
		var dense mat.EigenSym
		dense.Factorize(test.a, false)
		n, all, norm := test.a.SymmetricDim(), dense.Values(nil), max(mat.Norm(test.a, 1), 1e-9)
		check := func(which string, rank func(float64) float64) func(eigen.Pairs, error) {
			return func(got eigen.Pairs, err error) {
				if err != nil || !got.Converged {
					t.Fatalf("%s of %s: %+v, %v", which, name, got, err)
				}
				vectors := mat.NewDense(test.k, n, nil)
				_ = got.Right.CopyRows(vectors.RawMatrix().Data)
				var image, scaled, gram mat.Dense
				image.Mul(vectors, test.a)
				scaled.Mul(mat.NewDiagDense(test.k, got.Values), vectors)
				gram.Mul(vectors, vectors.T())
				if !mat.EqualApprox(&image, &scaled, 1e-8*norm) || !mat.EqualApprox(&gram, mat.NewDiagDense(test.k, slices.Repeat([]float64{1}, test.k)), 1e-12) {
					t.Errorf("%s of %s: the vectors are wrong", which, name)
				}
				byRank := func(a, b float64) int { return cmp.Compare(rank(a), rank(b)) }
				slices.SortFunc(all, byRank)
				slices.SortFunc(got.Values, byRank)
				if !slices.EqualFunc(got.Values, all[:test.k], func(a, b float64) bool { return math.Abs(rank(a)-rank(b)) <= 1e-10*norm }) {
					t.Errorf("%s of %s: got %v, want %v", which, name, got.Values, all[:test.k])
				}
			}
		}
		for _, budget := range []float64{1e12, 1} {
			check("smallest", func(x float64) float64 { return x })(eigen.Extreme(c, problemOf(test.a, test.k, budget), 1))
			check("largest", func(x float64) float64 { return -x })(eigen.Extreme(c, problemOf(test.a, test.k, budget), -1))
		}
		p := problemOf(test.a, test.k, 1e12)
		check("dominant", func(x float64) float64 { return -math.Abs(x) })(eigen.Dominant(c, p))
		for _, value := range []float64{all[n/2], 0.123 * norm, 2 * norm} {
			check("nearest", func(x float64) float64 { return math.Abs(x - value) })(eigen.Nearest(c, p, value))
		}
	}
}

func TestPenaltiesDoNotHideSmallEigenvalues(t *testing.T) {
	const n = 200
	for _, shift := range []float64{0, -3} {
		a := rings(1, n, shift)
		a.SetSym(0, 0, 1e20)
		got, err := eigen.Extreme(call.Plain("test", nil), problemOf(a, 3, 1e12), 1)
		slices.Sort(got.Values)
		for i, value := range got.Values {
			if want := 2 + shift - 2*math.Cos(float64(i+1)*math.Pi/n); math.Abs(value-want) > 1e-10 {
				t.Errorf("with the shift %v: got %v, want %v", shift, value, want)
			}
		}
		if err != nil || len(got.Values) != 3 {
			t.Errorf("%+v, %v", got, err)
		}
	}
}
