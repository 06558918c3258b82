package main

import (
	"math"
	"strconv"
	"strings"
)

// A rowPair is two rows side by side, without the columns that both lack.
type rowPair struct {
	a, b  []float64
	width float64
}

func (p *rowPair) set(m *plainMatrix, i, j int) {
	p.a, p.b, p.width = p.a[:0], p.b[:0], float64(m.columns)
	x, xEnd, y, yEnd := m.pointers[i], m.pointers[i+1], m.pointers[j], m.pointers[j+1]
	for x < xEnd || y < yEnd {
		inA := y == yEnd || x < xEnd && m.indices[x] <= m.indices[y]
		inB := x == xEnd || y < yEnd && m.indices[y] <= m.indices[x]
		var a, b float64
		if inA {
			a, x = m.value(x), x+1
		}
		if inB {
			b, y = m.value(y), y+1
		}
		p.a, p.b = append(p.a, a), append(p.b, b)
	}
}

func (p *rowPair) sum(term func(a, b float64) float64) (total float64) {
	for i, a := range p.a {
		total += term(a, p.b[i])
	}
	return total
}

func (p *rowPair) count(test func(a, b float64) bool) (n float64) {
	for i, a := range p.a {
		if test(a, p.b[i]) {
			n++
		}
	}
	return n
}

// distance is the textbook definition of each metric. It may change the pair.
func (p *rowPair) distance(metric string, order float64) expected {
	var d float64
	if math.IsInf(order, 1) {
		metric = "chebyshev"
	}
	switch metric {
	case "cosine", "correlation":
		return p.angle(metric == "correlation")
	case "hellinger", "jensenshannon", "kl":
		return p.divergence(metric)
	case "dot":
		return expected{p.sum(product), math.Sqrt(p.sum(firstSquared) * p.sum(secondSquared))}
	case "euclidean":
		d = math.Sqrt(p.sum(squaredGap))
	case "sqeuclidean":
		d = p.sum(squaredGap)
	case "manhattan":
		d = p.sum(gap)
	case "chebyshev":
		for i, a := range p.a {
			d = max(d, gap(a, p.b[i]))
		}
	case "canberra":
		d = p.sum(func(a, b float64) float64 { return ratio(gap(a, b), math.Abs(a)+math.Abs(b)) })
	case "braycurtis":
		d = ratio(p.sum(gap), p.sum(func(a, b float64) float64 { return a + b }))
	case "hamming":
		d = p.count(func(a, b float64) bool { return a != b }) / p.width
	case "jaccard":
		d = ratio(p.count(inOne), p.count(inOne)+p.count(inBoth))
	case "dice":
		d = ratio(p.count(inOne), p.count(inOne)+2*p.count(inBoth))
	case "russellrao":
		d = 1 - p.count(inBoth)/p.width
	case "minkowski":
		d = math.Pow(p.sum(func(a, b float64) float64 { return math.Pow(gap(a, b), order) }), 1/order)
	default:
		d = math.NaN() // matches nothing
	}
	return expected{d, d}
}

func (p *rowPair) angle(centred bool) expected {
	ab, aa, bb := p.sum(product), p.sum(firstSquared), p.sum(secondSquared)
	if centred {
		a, b := p.totals()
		ab, aa, bb = ab-a*b/p.width, aa-a*a/p.width, bb-b*b/p.width
	}
	if aa <= 0 || bb <= 0 {
		return undirected(aa <= 0 && bb <= 0, 1)
	}
	return expected{1 - ab/math.Sqrt(aa*bb), 1}
}

func (p *rowPair) divergence(metric string) expected {
	totalA, totalB := p.totals()
	if totalA == 0 || totalB == 0 {
		apart := map[string]float64{"hellinger": 1, "jensenshannon": math.Sqrt(math.Ln2), "kl": math.Inf(1)}
		return undirected(totalA == totalB, apart[metric])
	}
	for i := range p.a {
		p.a[i], p.b[i] = p.a[i]/totalA, p.b[i]/totalB
	}
	if metric == "kl" {
		d := p.sum(entropy)
		return expected{d, 1 + d}
	}
	term := func(a, b float64) float64 { return entropy(a, (a+b)/2) + entropy(b, (a+b)/2) }
	if metric == "hellinger" {
		term = func(a, b float64) float64 { return squaredGap(math.Sqrt(a), math.Sqrt(b)) }
	}
	return expected{math.Sqrt(max(p.sum(term), 0) / 2), 1}
}

func (p *rowPair) totals() (a, b float64) {
	for i := range p.a {
		a, b = a+p.a[i], b+p.b[i]
	}
	return a, b
}

// undirected is the distance where one row, or both, has no direction.
func undirected(both bool, apart float64) expected {
	if both {
		return expected{}
	}
	return expected{apart, 1}
}

func product(a, b float64) float64       { return a * b }
func firstSquared(a, _ float64) float64  { return a * a }
func secondSquared(_, b float64) float64 { return b * b }
func gap(a, b float64) float64           { return math.Abs(a - b) }
func squaredGap(a, b float64) float64    { return (a - b) * (a - b) }
func inOne(a, b float64) bool            { return (a != 0) != (b != 0) }
func inBoth(a, b float64) bool           { return a != 0 && b != 0 }

// ratio takes 0/0 for 0.
func ratio(top, bottom float64) float64 {
	if top == 0 {
		return 0
	}
	return top / bottom
}

func entropy(p, q float64) float64 {
	if p == 0 {
		return 0
	}
	return p * math.Log(p/q)
}

// distancesFrom returns the distance from row i to every row.
func (m *plainMatrix) distancesFrom(i int, metric string) []expected {
	metric, argument, _ := strings.Cut(strings.TrimSuffix(metric, ")"), "(")
	order, _ := strconv.ParseFloat(argument, 64) // Only minkowski has one.
	distances := make([]expected, m.rows)
	var pair rowPair
	for j := range distances {
		pair.set(m, i, j)
		distances[j] = pair.distance(metric, order)
	}
	return distances
}
