package krylov

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

func TestKernelsEqualTheirDefinitions(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		for _, n := range []int{0, 1, 7, 8, 9, 16, 45} {
			checkKernels[float32](t, n)
			checkKernels[float64](t, n)
		}
	})
}

// checkKernels uses small whole numbers, for which every order of summing is exact.
func checkKernels[T element.Float](t *testing.T, n int) {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	each := func(n int, f func(i int) T) []T {
		s := make([]T, n)
		for i := range s {
			s[i] = f(i)
		}
		return kerneltest.Guarded(t, s)
	}
	fresh := func(n int) []T { return each(n, func(int) T { return T(random.IntN(19) - 9) }) }
	dot := func(a, b []T) (sum float64) {
		for i := range a {
			sum += float64(a[i] * b[i])
		}
		return sum
	}
	check := func(name string, ok bool) {
		if !ok {
			t.Errorf("%s is wrong for %d elements of %T", name, n, T(0))
		}
	}
	x, y, d, dst := fresh(n), fresh(n), fresh(n), fresh(n)

	xy, yy := Dots(x, y)
	check("Dots", xy == dot(x, y) && yy == dot(y, y))

	want := each(n, func(i int) T { return 2*x[i] - 3*y[i] })
	check("Combine", Combine(dst, 2, x, -3, y) == dot(want, want) && slices.Equal(dst, want))

	Weigh(dst, d, x)
	check("Weigh", slices.Equal(dst, each(n, func(i int) T { return d[i] * x[i] })))

	want = each(n, func(i int) T { return x[i] - 2*y[i] })
	rr, rz := Descend(x, y, d, 2)
	check("Descend", slices.Equal(x, want) && rr == dot(x, x) && rz == dot(x, each(n, func(i int) T { return d[i] * x[i] })))

	p := fresh(n)
	want, wantP := each(n, func(i int) T { return x[i] + 2*p[i] }), each(n, func(i int) T { return d[i]*y[i] + 3*p[i] })
	Advance(x, x, p, y, d, 2, 3)
	check("Advance", slices.Equal(x, want) && slices.Equal(p, wantP))

	const from = 3
	var basis [][]T
	for size := 1; size <= 2*group+1; size++ {
		basis = append(basis, fresh(from+n))
		w, h := fresh(n), slices.Repeat([]float64{99}, size)
		want = slices.Clone(w)
		Project(h, w, basis, from)
		for k, v := range basis {
			check("Project", h[k] == dot(w, v[from:]))
			for i := range want {
				want[i] -= T(h[k]) * v[from+i]
			}
		}
		Subtract(w, h, basis, from)
		check("Subtract", slices.Equal(w, want))
	}
}
