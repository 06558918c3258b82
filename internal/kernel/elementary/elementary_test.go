package elementary

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

func guarded(t *testing.T, x []float64) []float64 {
	return kerneltest.Guarded(t, append(x[:len(x):len(x)], make([]float64, Slack)...))[:len(x)]
}

func TestLog(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 1))
		x := []float64{1, 2, math.Sqrt2, 0x1p-1022, math.MaxFloat64, math.Nextafter(1, 0), math.Nextafter(1, 2)}
		for n := range 100 {
			x = append(x, math.Ldexp(1+r.Float64(), r.IntN(2000)-1000), 1+r.NormFloat64()/9)
			got := guarded(t, x[n:])
			Log(got)
			for i, v := range x[n:] {
				if want := math.Log(v); !(math.Abs(got[i]-want) <= 6e-16*math.Abs(want)) {
					t.Fatalf("log %v is %v, want %v", v, got[i], want)
				}
			}
		}
	})
}

func TestPowersOfEverySize(t *testing.T) {
	x := []float64{0, math.MaxFloat64, math.Inf(1)}
	for exponent := -1074; exponent < 1024; exponent++ {
		x = append(x, math.Ldexp(1, exponent), math.Ldexp(1.9, exponent))
	}
	kerneltest.EachLevel(t, func(t *testing.T) {
		for _, p := range []float64{0.01, 0.3, 0.5, 1.001, 1.5, 2.5, 3, 4, 40, 2000} {
			got := guarded(t, x)
			Powers(got, x, p)
			for i, v := range x {
				fraction, exponent := math.Frexp(v)
				want := math.Pow(v, p)
				if exponent < -1021 { // Not every processor's math.Pow is right there.
					want = math.Pow(fraction, p) * math.Exp2(float64(exponent)*p)
				}
				if got[i] != want && !(math.Abs(got[i]-want) <= PowersError*want+1e-320) {
					t.Fatalf("%v to the power %v is %v, want %v", v, p, got[i], want)
				}
			}
		}
	})
}
