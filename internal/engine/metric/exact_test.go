package metric

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFoldKeepsTheDistance(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	for _, m := range slices.DeleteFunc(allMetrics(), func(m Metric) bool { return !m.CanFold() }) {
		for range 200 {
			a, b := randomRows[float64](r, m)
			cut := r.IntN(len(a))
			clear(b[cut:])
			m.Width = len(a)
			x, y := append(slices.Clone(a[:cut]), Fold(m, slices.Clone(a[cut:]))), b[:cut+1]
			for range 2 {
				got, want := Exact(m, slices.Clone(x), slices.Clone(y)), Exact(m, slices.Clone(a), slices.Clone(b))
				if got != want && !(math.Abs(got-want) <= promised[float64](m, want, math.Sqrt(squares(a)*squares(b)))/10) {
					t.Fatalf("%s of %v and %v, folded from %d on: got %v, want %v", Names[m.Kind], a, b, cut, got, want)
				}
				a, b, x, y = b, a, y, x
			}
		}
	}
}
