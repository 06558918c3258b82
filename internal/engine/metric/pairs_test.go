package metric

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

func allMetrics() []Metric {
	metrics := []Metric{{Kind: Minkowski, P: 0.5}, {Kind: Minkowski, P: 1.5}}
	for kind := Euclidean; kind <= KL; kind++ {
		metrics = append(metrics, New(kind, 3, 0))
	}
	return metrics
}

// eachMetric runs a check for every metric in both types.
func eachMetric(t *testing.T, single, double func(*testing.T, Metric)) {
	for _, m := range allMetrics() {
		t.Run(Names[m.Kind]+"/float32", func(t *testing.T) { single(t, m) })
		t.Run(Names[m.Kind]+"/float64", func(t *testing.T) { double(t, m) })
	}
}

// pick returns the value for T. The tests keep their own numbers, so that they check those in the package.
func pick[T Float](single, double float64) float64 {
	if _, ok := any(T(0)).(float32); ok {
		return single
	}
	return double
}

func rounding[T Float]() float64 { return pick[T](0x1p-24, 0x1p-53) }

func relative[T Float]() float64 { return pick[T](1e-4, 1e-10) }

// entropyError is what the polynomials of JensenShannon add to the relative error of a score.
func entropyError[T Float](m Metric) float64 {
	if m.Kind != JensenShannon {
		return 0
	}
	return pick[T](12, 518) * rounding[T]()
}

// promised returns the error that the manual allows. Lengths is the product of the rows' lengths.
func promised[T Float](m Metric, distance, lengths float64) float64 {
	switch m.Kind {
	case Dot:
		return relative[T]() * lengths
	case Cosine, Correlation, KL:
		return relative[T]()*distance + pick[T](1e-5, 1e-12)
	case Hellinger, JensenShannon:
		return relative[T]()*distance + pick[T](1e-5, 1e-7)
	}
	return relative[T]() * distance
}

// next returns the number after x, on the side of a sign.
func next[T Float](x T, sign float64) T {
	side := math.Inf(int(sign))
	return T(pick[T](float64(math.Nextafter32(float32(x), float32(side))), math.Nextafter(float64(x), side)))
}

// randomRows returns two rows: unrelated, alike to any degree, or whole numbers that tie.
func randomRows[T Float](r *rand.Rand, m Metric) (a, b []float64) {
	width, density, apart := 2+r.IntN(60), []float64{0.1, 0.3, 0.3, 1}[r.IntN(4)], math.Pow(10, -17*square(r.Float64()))
	signed, whole, unrelated := !m.NonNegative() && r.IntN(2) == 0, r.IntN(5) == 0, r.IntN(3) == 0
	scale := []float64{1, 1, pick[T](1e-9, 1e-70), pick[T](1e9, 1e70)}[r.IntN(4)]
	value := func() float64 {
		v := scale * math.Exp(r.NormFloat64())
		if whole {
			v = float64(1 + r.IntN(3))
		}
		if r.Float64() > density {
			return 0
		} else if signed && r.IntN(2) == 0 {
			return -v
		}
		return v
	}
	a, b = make([]float64, width), make([]float64, width)
	for i := range a {
		a[i] = value()
		if b[i] = a[i] * math.Exp(apart*r.NormFloat64()); unrelated || whole {
			b[i] = []float64{a[i], value(), value()}[r.IntN(3)]
		}
	}
	return a, b
}

// lopsidedRows returns rows on which every addition rounds the same way by all that
// it can: after a part near 1, each is a hair from half of the sum's last digit.
func lopsidedRows(r *rand.Rand, m Metric, u float64) (a, b []float64) {
	small := u * []float64{0.49, 0.51, 0.99, 1.01}[r.IntN(4)]
	apart := math.Pow(u, 1.2*r.Float64())
	switch m.Kind {
	case Euclidean, SquaredEuclidean, Dot, Cosine, Correlation:
		small, apart = math.Sqrt(small), math.Sqrt(apart)
	case Minkowski:
		small, apart = math.Pow(small, 1/m.P), math.Pow(apart, 1/m.P)
	}
	a = slices.Concat([]float64{1}, slices.Repeat([]float64{small}, 120), []float64{0})
	b = slices.Clone(a)
	b[len(b)-1] = apart
	return a, b
}

// A row is dense here, but weighed as the engine weighs it: without its zeros.
type row[T Float] struct {
	values  []float64
	weights []T
	entries int
	norm    T
	class   Class
	traits  Traits
}

func newRow[T Float](m Metric, values []float64) row[T] {
	var stored []T
	var columns []int
	for i, v := range values {
		if values[i] = float64(T(v)); values[i] != 0 {
			stored, columns = append(stored, T(v)), append(columns, i)
		}
	}
	x, weights := row[T]{values: values, weights: make([]T, len(values)), entries: len(stored)}, make([]T, len(stored))
	x.traits, _ = Survey(m, stored)
	x.norm, x.class = Weigh(m, stored, weights)
	for i, column := range columns {
		x.weights[column] = weights[i]
	}
	return x
}

// A pair is a query a with its scorer, and a row b.
type pair[T Float] struct {
	Scorer[T]
	a, b     row[T]
	sum, key T
	exact    float64
	refined  bool
	distance T       // what a search returns
	wobble   float64 // a generous relative error of the sums
}

func (p *pair[T]) String() string {
	return fmt.Sprintf("distance %v (exactly %v), key %v, %+v\n%v\n%v", p.distance, p.exact, p.key, p.Rule, p.a.values, p.b.values)
}

func (p *pair[T]) lengths() float64 { return math.Sqrt(squares(p.a.values) * squares(p.b.values)) }

// size is the scale of the numbers that make up the pair's key.
func (p *pair[T]) size() float64 {
	return math.Abs(float64(p.Base)) + math.Abs(float64(p.X*p.b.norm)) + math.Abs(float64(p.sum))
}

// eachPair takes seeded pairs through the engine's steps, and visits those that it would scorer.
func eachPair[T Float](t *testing.T, m Metric, visit func(p *pair[T])) {
	const rounds = 800
	r, visited := rand.New(rand.NewPCG(1, uint64(m.Kind))), 0
	for round := range rounds {
		a, b := randomRows[T](r, m)
		if round%4 == 0 {
			a, b = lopsidedRows(r, m, rounding[T]())
		}
		m.Width = len(a)
		p := &pair[T]{a: newRow[T](m, a), b: newRow[T](m, b), exact: Exact(m, slices.Clone(a), slices.Clone(b))}
		traits, longest := p.a.traits.And(p.b.traits), max(p.a.entries, p.b.entries)
		if p.a.class == Irregular || p.b.class == Irregular || !p.Init(m, Pairing{
			Norm: float64(p.a.norm), LargestNorm: math.Abs(float64(p.b.norm)), Depth: p.a.entries, Longest: longest, Traits: traits,
		}) {
			continue
		}
		var x, y []T
		for i, w := range p.a.weights {
			if w != 0 && p.b.weights[i] != 0 {
				x, y = append(x, w), append(y, p.b.weights[i])
			}
		}
		if p.a.class == Blank && p.b.class == Blank {
			x, y = []T{1}, []T{1}
		}
		p.sum = score.Sum(m.Op(traits.Signed), m.P, x, y)
		p.key, p.distance = p.Key(p.sum, p.b.norm), p.Distance(p.sum, p.b.norm)
		if p.refined = p.key < p.RefineBelow; p.refined {
			p.distance = T(p.exact)
		}
		if p.wobble = 4 * (float64(longest+8)*rounding[T]() + entropyError[T](m)); m.Kind == Minkowski {
			p.wobble = 2*p.wobble + 4e-12 // for its powers
		}
		visit(p)
		visited++
	}
	if visited < rounds/2 {
		t.Errorf("only %d of %d pairs were scored", visited, rounds)
	}
}
