// Package metric holds the mathematics of the distances.
//
// Every metric is computed in the same three steps. [Weigh] turns each row into
// weights and one norm. The engine sums an operation on weights over the columns
// that two rows share. A [Scorer] turns that score and the two norms into a
// distance, and knows when rounding may have spoilt it; such a pair is left to
// [Exact], which follows the definition.
package metric

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// Float is the set of types that distances have.
type Float = score.Float

// Kind names a metric.
type Kind uint8

// The metrics. The CUDA kernels rely on these numbers.
const (
	Euclidean Kind = iota + 1
	SquaredEuclidean
	Manhattan
	Chebyshev
	Minkowski
	Canberra
	BrayCurtis
	Hamming
	Jaccard
	Dice
	RussellRao
	Dot
	Cosine
	Correlation
	Hellinger
	JensenShannon
	KL
)

// Names holds the name of each Kind.
var Names = [...]string{
	"", "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "canberra", "braycurtis", "hamming",
	"jaccard", "dice", "russellrao", "dot", "cosine", "correlation", "hellinger", "jensenshannon", "kl",
}

// Metric is a distance between rows of a given width.
type Metric struct {
	Kind  Kind
	P     float64 // Minkowski's order
	Width int
}

// New returns a metric, with the orders of Minkowski that have names of their
// own replaced by those.
func New(kind Kind, p float64, width int) Metric {
	if kind == Minkowski {
		switch p {
		case 1:
			kind = Manhattan
		case 2:
			kind = Euclidean
		case math.Inf(1):
			kind = Chebyshev
		}
	}
	return Metric{kind, p, width}
}

// Op returns what the engine sums, given whether any value is negative.
func (m Metric) Op(signed bool) score.Op {
	switch m.Kind {
	case Manhattan, BrayCurtis:
		if signed {
			return score.SignedMin
		}
		return score.Min
	case Minkowski:
		return score.Power
	case Canberra:
		return score.Canberra
	case Hamming:
		return score.Match
	case JensenShannon:
		return score.Entropy
	}
	return score.Product
}

// NonNegative reports whether the metric refuses negative values.
func (m Metric) NonNegative() bool {
	return m.Kind == BrayCurtis || m.Kind == Hellinger || m.Kind == JensenShannon || m.Kind == KL
}

// sumsWholeNumbers reports whether whole values can give exact scores.
func (m Metric) sumsWholeNumbers() bool {
	return m.Kind == Euclidean || m.Kind == SquaredEuclidean || m.Kind == Manhattan || m.Kind == BrayCurtis
}

// EqualRowsAreAtZero reports whether a row is 0 from itself.
func (m Metric) EqualRowsAreAtZero() bool { return m.Kind != Dot && m.Kind != RussellRao }

// Sign is -1 where larger results are nearer, and else 1.
func (m Metric) Sign() float64 {
	if m.Kind == Dot {
		return -1
	}
	return 1
}

// ScoreShowsOverlap reports whether two regular rows with these traits have a
// positive score exactly if they share a column.
func (m Metric) ScoreShowsOverlap(t Traits) bool {
	switch m.Kind {
	case Minkowski, Correlation:
		return false
	case Euclidean, SquaredEuclidean, Dot:
		return !t.Signed && !t.Faint
	case Manhattan, Cosine:
		return !t.Signed
	}
	return true
}

// precision describes a floating-point type and the accuracy promised in it.
type precision struct {
	unit               float64 // the largest relative error of one rounding
	relative, absolute float64 // the promised error; absolute is for cosine and correlation
	least, most        float64 // norms in this range leave room to add and multiply weights
	whole              float64 // sums of halves up to here are exact
	rootAbsolute       float64 // the promised further error of hellinger and jensenshannon
	normal             float64 // the least normal number
}

var (
	single = precision{0x1p-24, 1e-4, 1e-5, 1e-30, 1e30, 1 << 22, 1e-5, 0x1p-126}
	double = precision{0x1p-53, 1e-10, 1e-12, 1e-280, 1e280, 1 << 51, 1e-7, 0x1p-1022}
)

func precisionOf[T Float]() *precision {
	if _, ok := any(T(0)).(float32); ok {
		return &single
	}
	return &double
}

// faint is the least weight whose square is a normal float32.
const faint = 0x1p-62
