package score

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// This file holds the elementary ops. A term is the op of two weights, rounded to T. Its
// bits depend on those weights alone, so it may be computed in any company.

// A formula is how the vector code computes a term. Assembly relies on these numbers.
type formula int

const (
	ofEntropy formula = iota
	ofCubes
	ofFourthPowers
	ofRoots
	ofCubedRoots
	ofAnyPowers
	noFormula // The twin serves, in float64.
)

func formulaOf[T Float](op Op, p float64) formula {
	switch {
	case op == Entropy:
		return ofEntropy
	case p == 3:
		return ofCubes
	case p == 4:
		return ofFourthPowers
	case p == 0.5:
		return ofRoots
	case p == 1.5:
		return ofCubedRoots
	// Below, the power of a subnormal number counts. Above, the caller has no accuracy to spare.
	case p < 0.25 || p > 5 && sizeOf[T]() == 4 || p > 20:
		return noFormula
	}
	return ofAnyPowers
}

// HasVectorTerms reports whether an elementary op runs in vector code. The twin gains nothing from panels.
func HasVectorTerms[T Float](op Op, p float64) bool {
	return kernel.Vectorized() && formulaOf[T](op, p) != noFormula
}

// TermError bounds what an op's term errs by beyond one rounding, at any level. The first part is
// relative: to the term under Entropy, and to (|a|^p + |b|^p + |a-b|^p) / 2 under Power.
// The second is absolute, and comes from powers that underflow.
func TermError[T Float](op Op, p float64) (relative, absolute float64) {
	if !op.IsElementary() {
		return 0, 0
	}
	// A polynomial is within 2^-22 or 2^-45 of its function, and its value is rounded about twice.
	unit, polynomial, normal := 0x1p-24, 6*0x1p-24, 0x1p-126
	if sizeOf[T]() == 8 {
		unit, polynomial, normal = 0x1p-53, 0x1p-44, 0x1p-1022
	}
	// The rounding of a - b grows p times, and the two additions round too.
	relative = elementary.PowersError + (p+2)*unit
	switch formulaOf[T](op, p) {
	case ofEntropy: // Two polynomials err in a factor of at least 2. Six steps round.
		return polynomial + 6*unit, 0
	case noFormula:
		return elementary.PowersError + (p+2)*0x1p-53, normal
	case ofAnyPowers:
		// A logarithm of at most 1/2 has five roundings, and a sixth of its polynomial's error.
		// The power multiplies that by p·ln 2, and adds the error of its own polynomial.
		return relative + p*(2*unit+polynomial/8) + 2*polynomial, 2 * math.Pow(tiny[T](p), p)
	}
	return relative + 3*unit, normal
}

// tiny returns the number below which ofAnyPowers takes a power for 0. From there on,
// both a number and its power are normal.
func tiny[T Float](p float64) float64 {
	doublings := 124.0
	if sizeOf[T]() == 8 {
		doublings = 1020
	}
	return math.Float64frombits((1023 - uint64(doublings/max(p, 1))) << 52)
}

// batchSize is a whole number of the vector code's steps.
const batchSize = 64

// A batch collects pairs of weights, and adds their terms to some sums in that order.
type batch[T Float] struct {
	op   Op
	p    float64
	n    int
	at   [batchSize]int32
	a, b [batchSize]T
}

// put takes a pair for sumOnto, unless its term is 0. It reports whether the batch is full.
func (t *batch[T]) put(a, b T) bool {
	i := t.n & (batchSize - 1)
	t.a[i], t.b[i] = a, b
	t.n += element.OneIf(b != 0)
	return t.n == batchSize
}

// terms empties the batch, and returns its terms.
func (t *batch[T]) terms() []T {
	a, b := t.a[:t.n], t.b[:t.n]
	switch t.n = 0; {
	case len(a) == 0 || termsVector(t.op, t.p, a, b):
	case t.op == Power:
		powerTerms(a, b, t.p)
	default:
		entropyTerms(a, b)
	}
	return a
}

func (t *batch[T]) addTo(sums []T) {
	for i, term := range t.terms() {
		sums[t.at[i]] += term
	}
}

// sumOnto is addTo for one sum.
func (t *batch[T]) sumOnto(total T) T {
	for _, term := range t.terms() {
		total += term
	}
	return total
}

// powerTerms replaces each a by its term.
func powerTerms[T Float](a, b []T, p float64) {
	var sizes, powers [3*batchSize + elementary.Slack]float64
	n := 2 * len(a)
	for i, x := range a {
		sizes[2*i], sizes[2*i+1] = math.Abs(float64(b[i])), math.Abs(float64(x)-float64(b[i]))
		if i == 0 || x != a[i-1] { // One weight of a query meets many rows.
			sizes[n] = math.Abs(float64(x))
			n++
		}
	}
	elementary.Powers(powers[:], sizes[:n], p)
	last, own := a[0], 2*len(a)
	for i, x := range a {
		own, last = own+element.OneIf(x != last), x
		a[i] = T((powers[own] + powers[2*i] - powers[2*i+1]) / 2)
	}
}

// entropyTerms replaces each a by its term.
func entropyTerms[T Float](a, b []T) {
	var logs [2*batchSize + elementary.Slack]float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		logs[2*i], logs[2*i+1] = 1+y/x, 1+x/y
	}
	elementary.Log(logs[:2*len(a)])
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		small, large := min(x, y), max(x, y)
		ratio := small / large
		lost := ratio - (1 + ratio - 1) // in adding 1, which may be all of it
		a[i] = T((x*logs[2*i] + y*logs[2*i+1] + large*lost) * (math.Log2E / 2))
	}
}

func sumElementary[T Float](op Op, p float64, a, b []T) (total T) {
	t := batch[T]{op: op, p: p}
	for i := range a {
		if t.put(a[i], b[i]) {
			total = t.sumOnto(total)
		}
	}
	return t.sumOnto(total)
}

func elementaryLane[T Float](op Op, p float64, panel []T, entries []Entry[T]) (total T) {
	t := batch[T]{op: op, p: p}
	for _, e := range entries {
		if t.put(e.Value, panel[e.At]) {
			total = t.sumOnto(total)
		}
	}
	return t.sumOnto(total)
}

func scatterElementary[T Float](op Op, p float64, sums []T, first int, postings []Entry[T], cursors []Cursor[T]) (added int) {
	t, end := batch[T]{op: op, p: p}, first+len(sums)
	for i := range cursors {
		c := &cursors[i]
		for c.From = c.At; int(postings[c.At].At) < end; {
			n, taken := t.n, 0
			for _, e := range postings[c.At:min(len(postings), c.At+batchSize-n)] {
				if int(e.At) >= end {
					break
				}
				t.at[n%batchSize], t.a[n%batchSize], t.b[n%batchSize] = e.At-int32(first), c.Weight, e.Value
				n, taken = n+element.OneIf(e.Value != 0), taken+1
			}
			if t.n, c.At = n, c.At+taken; n == batchSize {
				t.addTo(sums)
			}
		}
		added += c.At - c.From
	}
	t.addTo(sums)
	return added
}

func addElementaryPanels[T Float](op Op, sums, panels []T, entries []Entry[T], spans []int32, w Walk) {
	tile := Tile[T]()
	for i := range w.Steps {
		span := entries[spans[i*w.Spans]:spans[i*w.Spans+1]]
		if len(span) == 0 {
			continue
		}
		if own, panel := sums[i*w.Sums:][:tile], panels[i*w.Panel:]; !addTermsVector(op, w.Order, own, panel, span) {
			addTerms(op, w.Order, own, panel, span)
		}
	}
}

func addTerms[T Float](op Op, p float64, sums, panel []T, entries []Entry[T]) {
	var totals [256 / 4]T
	t := batch[T]{op: op, p: p}
	for _, e := range entries {
		n := uint(t.n) // It stays in a register.
		for r, b := range panel[e.At:][:len(sums)] {
			t.at[n%batchSize], t.a[n%batchSize], t.b[n%batchSize] = int32(r), e.Value, b
			if n += uint(element.OneIf(b != 0)); n == batchSize {
				t.n, n = batchSize, 0
				t.addTo(totals[:])
			}
		}
		t.n = int(n)
	}
	t.addTo(totals[:])
	for r := range sums {
		sums[r] += totals[r]
	}
}
