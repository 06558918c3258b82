package distance

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Metric measures how far one row is from another. Metrics can be compared
// with ==. The zero value is not a metric.
type Metric struct {
	kind  metric.Kind
	order float64
}

// The metrics, for a query a and a row b of n columns. A and B are the sets of
// columns where they are not 0, and p and q are a and b scaled to sum to 1.
// Wherever it arises, 0/0 is 0.
var (
	Euclidean        = Metric{kind: metric.Euclidean}        // √Σ (a-b)²
	SquaredEuclidean = Metric{kind: metric.SquaredEuclidean} // Σ (a-b)²
	Manhattan        = Metric{kind: metric.Manhattan}        // Σ |a-b|
	Chebyshev        = Metric{kind: metric.Chebyshev}        // max |a-b|
	Canberra         = Metric{kind: metric.Canberra}         // Σ |a-b| / (|a|+|b|)
	BrayCurtis       = Metric{kind: metric.BrayCurtis}       // Σ |a-b| / Σ (a+b)
	Hamming          = Metric{kind: metric.Hamming}          // the share of columns where a ≠ b
	Jaccard          = Metric{kind: metric.Jaccard}          // 1 - |A∩B| / |A∪B|
	Dice             = Metric{kind: metric.Dice}             // 1 - 2|A∩B| / (|A|+|B|)
	RussellRao       = Metric{kind: metric.RussellRao}       // 1 - |A∩B| / n
	Dot              = Metric{kind: metric.Dot}              // Σ ab; larger is nearer
	Cosine           = Metric{kind: metric.Cosine}           // 1 - Σ ab / (‖a‖ ‖b‖)
	Correlation      = Metric{kind: metric.Correlation}      // Cosine of the rows less their means
	Hellinger        = Metric{kind: metric.Hellinger}        // √(Σ (√p-√q)² / 2)
	JensenShannon    = Metric{kind: metric.JensenShannon}    // √((KL(p, m) + KL(q, m)) / 2), m = (p+q)/2
	KL               = Metric{kind: metric.KL}               // Σ p ln(p/q)
)

// Minkowski returns the metric (Σ |a-b|^p)^(1/p). The order p must be above 0,
// and may be +Inf.
func Minkowski(p float64) Metric { return Metric{metric.Minkowski, p} }

// MetricNames returns the names of the metrics, as [ParseMetric] takes them.
func MetricNames() []string { return slices.Clone(metric.Names[1:]) }

// ParseMetric returns the metric that String names, in any case of letters.
// "minkowski" with no order in parentheses has the order 2.
func ParseMetric(name string) (Metric, error) {
	c, lower := call.Plain("distance.ParseMetric", nil), strings.ToLower(name)
	if order, ok := strings.CutPrefix(lower, "minkowski("); ok && strings.HasSuffix(order, ")") {
		if p, err := strconv.ParseFloat(strings.TrimSuffix(order, ")"), 64); err == nil {
			return Minkowski(p), Minkowski(p).check(c)
		}
	}
	switch kind := metric.Kind(max(0, slices.Index(metric.Names[:], lower))); kind {
	case 0:
		return Metric{}, c.Errorf(fault.Invalid, "unknown metric %q: the metrics are %s", name, strings.Join(MetricNames(), ", "))
	case metric.Minkowski:
		return Minkowski(2), nil
	default:
		return Metric{kind: kind}, nil
	}
}

// String returns a name such as "cosine" or "minkowski(3)".
func (m Metric) String() string {
	if m.kind == metric.Minkowski {
		return fmt.Sprintf("minkowski(%v)", m.order)
	}
	return metric.Names[m.kind]
}

func (m Metric) check(c call.Call) error {
	if m.kind == 0 {
		return c.Errorf(fault.Invalid, "no metric was given: the metrics are %s", strings.Join(MetricNames(), ", "))
	}
	if m.kind == metric.Minkowski && !(m.order > 0) {
		return c.Errorf(fault.Invalid, "the order of minkowski must be above 0, not %v", m.order)
	}
	return nil
}

// on returns the metric for rows of the given width.
func (m Metric) on(c call.Call, width int) (metric.Metric, error) {
	if width == 0 {
		return metric.Metric{}, c.Errorf(fault.Shape, "rows with no columns have no distance")
	}
	return metric.New(m.kind, m.order, width), m.check(c)
}
