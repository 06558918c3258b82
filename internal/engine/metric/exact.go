package metric

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Exact returns the distance between two rows by the metric's definition, safe
// from overflow, underflow and cancellation. The rows are given over the columns
// where either has an entry, and are overwritten.
func Exact(m Metric, x, y []float64) float64 {
	y = y[:len(x)]
	switch m.Kind {
	case Euclidean, SquaredEuclidean, Manhattan, Chebyshev, Minkowski:
		for i := range x {
			x[i] = math.Abs(x[i] - y[i])
		}
		return normOfSizes(m, x)
	case Canberra:
		return canberra(x, y)
	case BrayCurtis:
		return brayCurtis(x, y)
	case Hamming, Jaccard, Dice, RussellRao:
		return byCounts(m, x, y)
	case Dot:
		exponent := rescale(x) + rescale(y)
		for i := range x {
			x[i] *= y[i]
		}
		return math.Ldexp(sum(x), exponent) + 0
	case Cosine:
		return cosine(x, y, 0, 0, 0)
	case Correlation:
		absent := float64(m.Width - len(x))
		return cosine(x, y, centre(x, absent), centre(y, absent), absent)
	case KL:
		return divergence(x, y)
	}
	return betweenDistributions(m, x, y)
}

// CanFold reports whether the metric takes [Fold].
func (m Metric) CanFold() bool { return m.foldingNorm() != 0 }

func (m Metric) foldingNorm() Kind {
	switch m.Kind {
	case Euclidean, SquaredEuclidean, Dot, Cosine:
		return Euclidean
	case Manhattan, BrayCurtis, Hellinger, JensenShannon, KL:
		return Manhattan
	case Chebyshev, Minkowski:
		return m.Kind
	}
	return 0
}

// Fold returns one value that [Exact] takes for the same as all of x, in columns
// where the other row has no entry. It overwrites x, and may overflow.
func Fold(m Metric, x []float64) float64 {
	for i, v := range x {
		x[i] = math.Abs(v)
	}
	m.Kind = m.foldingNorm()
	return normOfSizes(m, x)
}

// sum adds by halves, so that its error does not grow with the length.
func sum(x []float64) float64 {
	if len(x) > 256 {
		return sum(x[:len(x)/2]) + sum(x[len(x)/2:])
	}
	total := 0.0
	for _, v := range x {
		total += v
	}
	return total
}

func squares(x []float64) float64 {
	if len(x) > 256 {
		return squares(x[:len(x)/2]) + squares(x[len(x)/2:])
	}
	return sumOfSquares(x)
}

// rescale divides x by a power of two, if its squares need that, and returns the exponent.
func rescale(x []float64) int { return rescaleBy(x, score.Largest(x)) }

func rescaleBy(x []float64, size float64) int {
	_, exponent := math.Frexp(size)
	if -200 < exponent && exponent < 200 {
		return 0
	}
	for i, v := range x {
		x[i] = math.Ldexp(v, -exponent)
	}
	return exponent
}

// normOfSizes measures a row of sizes.
func normOfSizes(m Metric, x []float64) float64 {
	switch m.Kind {
	case Manhattan:
		return sum(x)
	case Chebyshev:
		return score.Largest(x)
	case Euclidean:
		exponent := rescale(x)
		return math.Ldexp(math.Sqrt(squares(x)), exponent)
	case SquaredEuclidean:
		return squares(x)
	}
	size := score.Largest(x)
	if size == 0 || math.IsInf(size, 1) {
		return size
	}
	if m.P < 1 { // Powers cannot overflow, and quotients could underflow.
		size = 1
	}
	return size * root(sumOfPowers(x, size, m.P), m.P)
}

// sumOfPowers is sum for (x/size)^p. It overwrites x.
func sumOfPowers(x []float64, size, p float64) float64 {
	const chunk = 128
	if len(x) > chunk {
		return sumOfPowers(x[:len(x)/2], size, p) + sumOfPowers(x[len(x)/2:], size, p)
	}
	n := 0
	for _, v := range x { // Equal values leave many zeros, whose powers would each take a branch.
		x[n] = v / size
		n += element.OneIf(v != 0)
	}
	var powers [chunk + elementary.Slack]float64
	elementary.Powers(powers[:], x[:n], p)
	return sum(powers[:n])
}

func canberra(x, y []float64) float64 {
	for i, a := range x {
		b := y[i]
		if math.IsInf(math.Abs(a)+math.Abs(b), 1) {
			a, b = a/2, b/2
		}
		x[i] = ratio(math.Abs(a-b), math.Abs(a)+math.Abs(b))
	}
	return sum(x)
}

func brayCurtis(x, y []float64) float64 {
	size := max(score.Largest(x), score.Largest(y))
	rescaleBy(x, size)
	rescaleBy(y, size)
	for i := range x {
		x[i], y[i] = math.Abs(x[i]-y[i]), x[i]+y[i]
	}
	return ratio(sum(x), sum(y))
}

// ratio is a / b, where 0/0 is 0.
func ratio(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return a / b
}

func byCounts(m Metric, x, y []float64) float64 {
	var unequal, one, both float64
	for i, a := range x {
		if a != y[i] {
			unequal++
		}
		if a != 0 && y[i] != 0 {
			both++
		} else if a != y[i] {
			one++
		}
	}
	switch width := float64(m.Width); m.Kind {
	case Hamming:
		return unequal / width
	case Jaccard:
		return ratio(one, one+both)
	case Dice:
		return ratio(one, one+2*both)
	default:
		return (width - both) / width
	}
}

// undirected is the distance where a row has no direction, as its size of 0 shows.
func undirected(xSize, ySize, apart float64) float64 {
	if xSize == ySize {
		return 0
	}
	return apart
}

// cosine takes rows that go on with the values xRest and yRest in further columns.
func cosine(x, y []float64, xRest, yRest, further float64) float64 {
	xRest, yRest = math.Ldexp(xRest, -rescale(x)), math.Ldexp(yRest, -rescale(y))
	xSize, ySize := math.Sqrt(squares(x)+further*xRest*xRest), math.Sqrt(squares(y)+further*yRest*yRest)
	if xSize == 0 || ySize == 0 {
		return undirected(xSize, ySize, 1)
	}
	for i := range x {
		x[i] = x[i]/xSize - y[i]/ySize
	}
	rest := xRest/xSize - yRest/ySize
	return min(2, (squares(x)+further*rest*rest)/2)
}

// centre subtracts the mean from a row that has further zeros, and returns what
// those become. The second round removes what rounding left of a large mean.
func centre(x []float64, zeros float64) (rest float64) {
	if zeros == 0 && slices.Min(x) == slices.Max(x) {
		clear(x)
	}
	rescale(x)
	for range 2 {
		mean := (sum(x) + zeros*rest) / (float64(len(x)) + zeros)
		for i := range x {
			x[i] -= mean
		}
		rest -= mean
	}
	if zeros == 0 {
		return 0
	}
	return rest
}

// betweenDistributions computes Hellinger and JensenShannon.
func betweenDistributions(m Metric, x, y []float64) float64 {
	rescale(x)
	rescale(y)
	xSum, ySum := sum(x), sum(y)
	most := 1.0
	if m.Kind == JensenShannon {
		most = math.Ln2
	}
	if xSum == 0 || ySum == 0 {
		return undirected(xSum, ySum, math.Sqrt(most))
	}
	for i := range x {
		p, q := x[i]/xSum, y[i]/ySum
		if m.Kind == Hellinger {
			gap := math.Sqrt(p) - math.Sqrt(q)
			x[i] = gap * gap
		} else if lean := ratio(math.Abs(p-q), p+q); lean < 1 {
			x[i] = max(p, q)*math.Log1p(lean) + min(p, q)*math.Log1p(-lean)
		} else {
			x[i] = (p + q) * math.Ln2
		}
	}
	return math.Sqrt(min(max(0, sum(x)/2), most))
}

func divergence(x, y []float64) float64 {
	xSize, ySize := score.Largest(x), score.Largest(y)
	if xSize == 0 || ySize == 0 {
		return undirected(xSize, ySize, math.Inf(1))
	}
	xSum, ySum := sumOver(x, xSize), sumOver(y, ySize)
	for i, a := range x {
		p, q := a/xSize/xSum, y[i]/ySize/ySum
		switch {
		case a != 0 && y[i] == 0:
			return math.Inf(1)
		case p == 0 || p == q:
			x[i] = 0
		case q < 1e-300: // The quotient has lost its digits, but not its logarithm.
			x[i] = p * (log(p) - log(y[i]) + log(ySize) + log(ySum))
		default:
			x[i] = p * log(p/q)
		}
	}
	return max(0, sum(x))
}

// log is math.Log, which on some processors is wrong for subnormal numbers.
func log(x float64) float64 {
	if x < 1e-300 {
		return math.Log(x*0x1p100) - 100*math.Ln2
	}
	return math.Log(x)
}

// sumOver is sum for x/size.
func sumOver(x []float64, size float64) (total float64) {
	if len(x) > 256 {
		return sumOver(x[:len(x)/2], size) + sumOver(x[len(x)/2:], size)
	}
	for _, v := range x {
		total += v / size
	}
	return total
}
