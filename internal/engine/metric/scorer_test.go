package metric

import (
	"math"
	"slices"
	"testing"
)

func checkRefinement[T Float](t *testing.T, m Metric) {
	trusted := 0
	eachPair(t, m, func(p *pair[T]) {
		if p.refined {
			if m.Kind != KL && m.Kind != Chebyshev && float64(p.key)*relative[T]() > 4*p.wobble*(p.size()+p.offsets()) {
				t.Fatalf("a clear key is to be refined: %v", p)
			}
			return
		}
		trusted++
		got := float64(p.distance)
		if got != p.exact && !(math.Abs(got-p.exact) <= promised[T](m, min(got, p.exact), p.lengths())) {
			t.Fatalf("beyond the promised error: %v", p)
		}
		if (m.Kind == Cosine || m.Kind == Correlation) && math.Abs(got-p.exact) > got/16 {
			t.Fatalf("nearly equal rows would lose their order: %v", p)
		}
		if got != 0 && m.EqualRowsAreAtZero() && slices.Equal(p.a.values, p.b.values) {
			t.Fatalf("equal rows are apart: %v", p)
		}
	})
	if trusted < 50 {
		t.Errorf("only %d pairs were not to be refined", trusted)
	}
}

// offsets is what the means of correlated rows add to the scale of a key's error.
func (p *pair[T]) offsets() float64 {
	if p.metric.Kind != Correlation {
		return 0
	}
	return math.Abs(float64(p.a.norm)) + math.Abs(float64(p.b.norm))
}

func TestKeysAreAccurateOrRefined(t *testing.T) {
	eachMetric(t, checkRefinement[float32], checkRefinement[float64])
}

func checkKeyOf[T Float](t *testing.T, m Metric) {
	eachPair(t, m, func(p *pair[T]) {
		if p.refined || !p.RanksByKey() || p.distance >= p.Most {
			return
		}
		tie, beyond := p.KeyOf(p.distance, true), p.KeyOf(next(p.distance, m.Sign()), false)
		if tie <= p.key || beyond <= p.key {
			t.Fatalf("the keys %v and %v are not above the pair's: %v", tie, beyond, p)
		}
		room := 16 * rounding[T]()
		if m.Kind == Minkowski {
			room = 3*room + 4e-12
		}
		if float64(tie-p.key) > room*math.Abs(float64(p.key))+pick[T](2e-36, 1e-290) {
			t.Fatalf("the key %v is far above the pair's: %v", tie, p)
		}
		if (m.Kind == Manhattan || m.Kind == Dot || m.Kind == Cosine) && p.KeyOf(p.distance, false) != p.key {
			t.Fatalf("a tie is not dropped: %v", p)
		}
	})
}

func TestKeyOfIsJustAboveThePairsKey(t *testing.T) {
	eachMetric(t, checkKeyOf[float32], checkKeyOf[float64])
}

func (p *pair[T]) passes(distance T, inclusive bool) bool {
	f := p.Filter(distance, p.KeyOf(distance, inclusive), inclusive)
	return f.Passes(p.sum, p.b.norm, 0)
}

// clearlyNearer returns a distance that rounding cannot confuse with the pair's, if there is one.
func (p *pair[T]) clearlyNearer() (T, bool) {
	d, key, blur := float64(p.distance), float64(p.key), 2*p.wobble*(p.size()+p.offsets())
	switch m := p.metric; {
	case m.Kind == KL:
		return 1e30, !p.refined
	case m.Kind == Chebyshev:
		return T(d * (1 - 1e-5)), !p.refined && d > 0
	case m.Kind == Dot:
		return T(d + 2*p.wobble*p.lengths()), p.lengths() > 0
	case !p.RanksByKey():
		return T(d - 2*p.wobble), d > 2*p.wobble
	case !p.refined:
		return T(d * (1 - 2*p.wobble)), key > 2*p.fixedError+float64(p.RefineBelow) && d > 0
	}
	// Even among keys to be refined, a filter tells apart those that rounding cannot join.
	return p.Distance(p.sum+T(blur+1e-5*key), p.b.norm), key > 2*blur
}

func checkFilter[T Float](t *testing.T, m Metric) {
	ruledOut := 0
	eachPair(t, m, func(p *pair[T]) {
		worst := T(math.Inf(int(m.Sign())))
		if !p.passes(p.distance, true) || !p.passes(worst, true) {
			t.Fatalf("a tie or a nearer pair is ruled out: %v", p)
		}
		if p.distance < p.Most && !p.passes(next(p.distance, m.Sign()), false) {
			t.Fatalf("a pair that is barely nearer is ruled out: %v", p)
		}
		if nearer, ok := p.clearlyNearer(); ok {
			if ruledOut++; p.passes(nearer, true) || p.passes(nearer, false) {
				t.Fatalf("it passes the filter for %v: %v", nearer, p)
			}
		}
	})
	if ruledOut < 50 {
		t.Errorf("only %d pairs were ruled out", ruledOut)
	}
}

func TestFilterPassesTiesAndLittleMore(t *testing.T) {
	eachMetric(t, checkFilter[float32], checkFilter[float64])
}

// No real sum errs by all that the scorer allows for, so this makes up a key that does.
func checkWorstKey[T Float](t *testing.T, m Metric) {
	eachPair(t, m, func(p *pair[T]) {
		key := p.KeyOf(p.distance, true)
		worst := (float64(key) + p.fixedError) / (1 - p.growingError)
		if !p.RanksByKey() || !(T(worst*1.001) < p.RefineBelow) {
			return
		}
		if limit := p.Filter(p.distance, key, true).Limit; limit <= T(worst*(1+4*rounding[T]())) || limit > T(worst*(1+1e-5)) {
			t.Fatalf("the limit is %v, and the worst key %v: %v", limit, worst, p)
		}
	})
}

func TestFilterAllowsForTheWholeErrorOfAKey(t *testing.T) {
	eachMetric(t, checkWorstKey[float32], checkWorstKey[float64])
}
