package metric

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

func checkAmplitudes[T Float](t *testing.T, m Metric) {
	if !m.HasBound() {
		return
	}
	room := 8*rounding[T]() + entropyError[T](m)
	eachPair(t, m, func(p *pair[T]) {
		a, b, op := p.a.weights, p.b.weights, m.Op(p.a.traits.Signed || p.b.traits.Signed)
		x, y := make([]float64, len(a)), make([]float64, len(b))
		Amplitudes(m, a, x)
		Amplitudes(m, b, y)
		for i := range min(len(a), 16) {
			if a[i] == 0 {
				if x[i] != 0 {
					t.Fatalf("the weight 0 has the amplitude %v", x[i])
				}
				continue
			}
			if part := math.Abs(float64(score.Sum(op, 0, a[i:i+1], b[i:]))); part > x[i]*y[i]*(1+room) {
				t.Fatalf("%v and %v give %v, beyond %v·%v", a[i], b[i], part, x[i], y[i])
			}
			if part := float64(score.Sum(op, 0, a[i:i+1], a[i:])); part < x[i]*x[i]*(1-room) {
				t.Fatalf("%v and itself give %v, short of %v²", a[i], part, x[i])
			}
		}
		if half := squares(x) / 2; m.NormIsLength() && p.a.class == Regular && math.Abs(half-float64(p.a.norm)) > p.wobble*half {
			t.Fatalf("the norm is %v, and half the squared length %v", p.a.norm, half)
		}
	})
}

func TestAmplitudesBoundEachPartAndEqualWeightsReachThat(t *testing.T) {
	eachMetric(t, checkAmplitudes[float32], checkAmplitudes[float64])
}

func passesExactly[T Float](f score.Filter[T], s, x T) bool {
	of := func(v T) *big.Float { return new(big.Float).SetPrec(2200).SetFloat64(float64(v)) }
	key := of(f.X)
	return key.Sub(key.Add(key.Mul(key, of(x)), of(f.Base)), of(s)).Cmp(of(f.Limit)) < 0
}

func checkRelax[T Float](t *testing.T, m Metric) {
	if !m.HasBound() {
		return
	}
	r, tiny := rand.New(rand.NewPCG(3, uint64(m.Kind))), next(T(0), 1)
	number := func() T { return T(float64(r.IntN(3)-1) * math.Exp(3*r.NormFloat64())) }
	for range 300 {
		f, x, depth := score.Filter[T]{Base: number(), X: number(), Limit: number(), Floor: T(math.Inf(-1))}, number(), r.IntN(1<<r.IntN(10))
		if m.Kind != Correlation {
			x = score.Abs(x)
		}
		var j Scorer[T]
		j.Init(m, Pairing{LargestNorm: math.Abs(float64(x)), Depth: depth})
		noise, size := float64(depth+8)*rounding[T]()+entropyError[T](m), score.Abs(f.Base)+score.Abs(f.X*x)+score.Abs(f.Limit)
		fails, passes := -2*size, 2*size+tiny
		for range 100 { // Bisection finds the least score that passes.
			if s := (fails + passes) / 2; f.Passes(s, x, 0) {
				passes = s
			} else {
				fails = s
			}
		}
		// The bound is as far below that as it may be, and has lost products that underflow.
		z := next(T(float64(passes)/(1+math.Copysign(2*noise, float64(passes)))), 1) - T(depth+2)*tiny
		f.Floor = fails
		relaxed := j.Relax(f)
		if !relaxed.Passes(z, x, 0) || !passesExactly(relaxed, z, x) {
			t.Fatalf("%+v passes %v at x = %v, but %+v stops %v", f, passes, x, relaxed, z)
		}
		if z = fails - T(8*noise)*size - T(pick[T](1e-33, 1e-290)); relaxed.Passes(z, x, 0) {
			t.Fatalf("%+v stops %v at x = %v, but %+v passes %v", f, fails, x, relaxed, z)
		}
	}
}

func TestRelaxAllowsForTheNoiseOfScores(t *testing.T) {
	eachMetric(t, checkRelax[float32], checkRelax[float64])
}

func checkLeastCosine[T Float](t *testing.T, m Metric) {
	if !m.HasBound() {
		return
	}
	r := rand.New(rand.NewPCG(4, uint64(m.Kind)))
	for range 100 {
		f := score.Filter[T]{Base: T(4 * r.Float64()), X: T(2*r.Float64() - 0.5), Limit: T(2 * r.Float64())}
		length, rows := 0.5+r.Float64(), Extent{LeastNorm: 0.5 + r.Float64(), MostLength: 1 + r.Float64()}
		if rows.MostNorm = rows.LeastNorm + 4*r.Float64(); m.Kind == Correlation {
			rows.LeastNorm *= -1
		}
		const steps = 1000
		least := math.Inf(1) // of the cosines at which a row begins to pass
		for i := range steps + 1 {
			norm, own := rows.LeastNorm+(rows.MostNorm-rows.LeastNorm)*float64(i)/steps, rows.MostLength
			if m.NormIsLength() {
				own = math.Sqrt(2 * norm)
			}
			least = min(least, (float64(f.Base)+float64(f.X)*norm-float64(f.Limit))/(length*own))
		}
		// A threshold that is not positive rules nothing out, which is right where long rows need less.
		got, mayGiveUp := max(0, LeastCosine(m, f, length, rows)), m.NormIsLength() && f.X <= 0
		if got > max(0, least)+1e-14 || got < least-1e-5 && !mayGiveUp {
			t.Fatalf("%+v, %+v, length %v: got %v, want %v", f, rows, length, got, least)
		}
	}
}

func TestLeastCosineIsWhatTheEasiestRowNeeds(t *testing.T) {
	eachMetric(t, checkLeastCosine[float32], checkLeastCosine[float64])
}

// gapPasses sums the gaps over all of the query's columns, and reports whether they pass.
func (p *pair[T]) gapPasses(distance float64) (passes, ok bool) {
	op, f, ok := p.GapFilter(T(distance))
	var a, b []T
	for i, w := range p.a.weights {
		if w != 0 {
			a, b = append(a, w), append(b, p.b.weights[i])
		}
	}
	return f.Passes(score.Sum(op, 0, a, b), 0, 0), ok
}

func checkGapFilter[T Float](t *testing.T, m Metric) {
	ruledOut := 0
	eachPair(t, m, func(p *pair[T]) {
		passes, ok := p.gapPasses(p.exact)
		if !ok || p.a.class != Regular || p.b.class != Regular {
			return
		}
		if !passes {
			t.Fatalf("a tie is ruled out: %v", p)
		}
		for i, v := range p.a.values {
			if v == 0 && p.b.values[i] != 0 {
				return // The sum misses this column.
			}
		}
		nearer, blur := p.exact*(1-2*p.wobble), 2*p.wobble*(1+p.offsets())
		switch m.Kind {
		case Hellinger:
			nearer -= blur
		case Cosine:
			nearer = square(max(0, math.Sqrt(nearer)-blur))
		case Correlation:
			nearer = square(max(0, math.Sqrt(nearer*(1-2*float64(p.longest)/float64(len(p.a.values))))-blur))
		case BrayCurtis: // The filter must take the row for as long as it can be.
			nearer *= float64(p.a.norm+p.b.norm) / float64(2*p.a.norm)
			nearer /= 1 + nearer
			nearer *= 1 - p.wobble
		}
		if nearer > 1e-14 {
			ruledOut++
			if passes, _ = p.gapPasses(nearer); passes {
				t.Fatalf("it passes the filter for %v: %v", nearer, p)
			}
		}
	})
	switch m.Kind {
	case Euclidean, SquaredEuclidean, Manhattan, BrayCurtis, Cosine, Correlation, Hellinger:
		if ruledOut < 50 {
			t.Errorf("only %d pairs were ruled out", ruledOut)
		}
	}
}

func TestGapFilterPassesTiesAndLittleMore(t *testing.T) {
	eachMetric(t, checkGapFilter[float32], checkGapFilter[float64])
}

func checkWiden[T Float](t *testing.T, m Metric) {
	if !m.IsSymmetric() {
		return
	}
	const lengths = 300
	normal := pick[T](0x1p-126, 0x1p-1022)
	for _, distance := range []float64{0, 1e-13, 1e-7, 1e-5, 0.01, 1, 250} {
		rank, err := m.Sign()*distance, promised[T](m, distance, lengths)
		least, most := rank-err, rank+err
		if most == 0 {
			most = normal // Nothing is promised below the normal range.
		}
		if m.Kind != Dot {
			least = max(0, least)
		}
		if got := Widen[T](m, least, lengths); got < most || got > most+3*err+normal {
			t.Errorf("%v may be measured as %v and %v, but the first is widened to %v", rank, least, most, got)
		}
	}
}

func TestWidenSpansTwoErrors(t *testing.T) { eachMetric(t, checkWiden[float32], checkWiden[float64]) }
