package metric

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

func TestDivergenceIsAccurateOrDeclines(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		r, served := rand.New(rand.NewPCG(3, 1)), 0
		var d Divergence[float64]
		for round := range 600 {
			spread, scale := []float64{1, 30, 150}[round%3], []float64{1, 1e-100, 1e100, 1e-200}[r.IntN(4)]
			shared, apart := 1+r.IntN(1<<r.IntN(13)), math.Pow(10, -9*r.Float64()*r.Float64())
			a, b := make([]float64, shared+r.IntN(2)*r.IntN(40)), []float64(nil)
			for i := range a {
				v := math.Exp(spread * (2*r.Float64() - 1))
				if b = append(b, scale*v*math.Exp(apart*r.NormFloat64())); i < shared {
					a[i] = v
				}
			}
			if !d.Init(a[:shared]) {
				t.Fatalf("it declines the query %v", a)
			}
			want := Exact(Metric{Kind: KL}, slices.Clone(a), slices.Clone(b))
			got, ok := d.To(b[:shared], b)
			if ok && !(math.Abs(got-want) <= min(promised[float64](Metric{Kind: KL}, want, 0), want/100)) {
				t.Fatalf("from %v to %v: got %v, want %v", a, b, got, want)
			}
			if ok {
				served++
			}
		}
		if served < 200 {
			t.Errorf("it served only %d pairs", served)
		}
		for _, row := range [][]float64{{1, 0}, {1, 1e-310}, {1e308, 1e308}, {}} {
			if d.Init(row) {
				t.Errorf("it takes the query %v", row)
			}
		}
	})
}
