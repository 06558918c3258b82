package score

import (
	"math"
	"math/rand/v2"
	"testing"
)

// bySize returns the value for T.
func bySize[T Float](single, double float64) float64 {
	if sizeOf[T]() == 4 {
		return single
	}
	return double
}

// partner returns a weight that is unrelated to a, of its size, or nearly equal to it.
func partner[T Float](r *rand.Rand, a T, unrelated func() T) T {
	switch r.IntN(3) {
	case 0:
		return unrelated()
	case 1:
		return a * T(0.2+0.8*r.Float64())
	}
	return a * T(1-math.Exp2(-1-50*r.Float64()))
}

func checkEntropyError[T Float](t *testing.T) {
	r, worst := rand.New(rand.NewPCG(2, 4)), 0.0
	relative, _ := TermError[T](Entropy, 0)
	weight := func() T { return T(math.Exp2(-62 * r.Float64())) }
	for range 20000 {
		a := weight()
		b := partner(r, a, weight)
		x, y := float64(a), float64(b)
		want := (x*math.Log1p(y/x) + y*math.Log1p(x/y)) * math.Log2E / 2
		got := float64(Sum(Entropy, 0, []T{a}, []T{b}))
		if !(math.Abs(got-want) <= relative*want) {
			t.Fatalf("%v and %v: got %v, want %v", a, b, got, want)
		}
		worst = max(worst, math.Abs(got-want)/want/relative)
	}
	t.Logf("the worst error is %.2f of the bound", worst)
}

func TestEntropyIsWithinItsBoundHoweverUnlikeTheWeights(t *testing.T) {
	eachType(t, checkEntropyError[float32], checkEntropyError[float64])
}

func checkPowerError[T Float](t *testing.T) {
	r := rand.New(rand.NewPCG(2, 5))
	for _, p := range []float64{0.01, 0.25, 0.3, 0.5, 0.9, 1.1, 1.5, math.E, 3, 4, 4.99, 7, 19.7, 25} {
		relative, absolute := TermError[T](Power, p)
		// From subnormal numbers up to the largest whose powers a row may have.
		least, most := bySize[T](-149, -1074), min(bySize[T](126, 1000), bySize[T](100, 930)/p)
		weight := func() T {
			exponent := least + (most-least)*r.Float64()
			if r.IntN(2) == 0 {
				exponent = most * (2*r.Float64() - 1)
			}
			return T(math.Copysign(math.Exp2(exponent), r.NormFloat64()))
		}
		worst := 0.0
		for range 3000 {
			a := weight()
			b := partner(r, a, weight)
			if a == 0 || b == 0 {
				continue
			}
			x, y, gap := power(float64(a), p), power(float64(b), p), power(float64(a)-float64(b), p)
			got, want := float64(Sum(Power, p, []T{a}, []T{b})), (x+y-gap)/2
			bound := (relative+bySize[T](0x1p-24, 0x1p-53))*(x+y+gap)/2 + absolute
			if !(math.Abs(got-want) <= bound) {
				t.Fatalf("%v and %v to the power %v: got %v, want %v", a, b, p, got, want)
			}
			worst = max(worst, math.Abs(got-want)/bound)
		}
		t.Logf("order %v: the worst error is %.2f of the bound", p, worst)
	}
}

// power avoids math.Pow of subnormal numbers, which is wrong on some processors.
func power(x, p float64) float64 {
	if x = math.Abs(x); x < 0x1p-1000 {
		return math.Pow(x*0x1p100, p) * math.Pow(0x1p-100, p)
	}
	return math.Pow(x, p)
}

func TestPowerIsWithinItsBoundOverTheWholeRange(t *testing.T) {
	eachType(t, checkPowerError[float32], checkPowerError[float64])
}
