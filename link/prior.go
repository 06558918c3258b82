package link

import (
	"math"
	"regexp"
)

// A prior says how alike matches are expected to be in a field, before any is known. The
// accepted pairs cannot teach that alone: while a field is trusted, the matches that differ
// in it are not accepted, and so it stays trusted.
//
// The density of the similarity x is proportional to exp(-tilt·x).
type prior struct {
	tilt float64
	// A field of amounts is left aside at first, so that the others choose the pairs which show
	// whether it agrees, as sums paid do, or differs, as two shops' prices do.
	amounts bool
}

// imagined returns some matches by level, which stand in where few are known.
func (p prior) imagined(first bool) (matches [levels + 1]float64) {
	const perLevel, aside = 2, 10
	if first && p.amounts {
		p.tilt = aside
	}
	sum := 0.0
	for level := range matches {
		matches[level] = math.Exp(-p.tilt * float64(level) / levels)
		sum += matches[level]
	}
	for level := range matches {
		matches[level] *= perLevel * (levels + 1) / sum
	}
	return matches
}

// amount is a number with a fraction, and perhaps a currency. A date with dots is none, nor is "1999.0".
var amount = regexp.MustCompile(`^\D{0,4}\d+([,. ']\d{3})*[.,](\d\d|[1-9])\D{0,4}$`)

// priorsOf judges the fields by a sample of each table. Names, titles and codes are copied, but a
// description is written anew, so the longer values are beyond a title's length, the less is expected.
func priorsOf(sources []source) []prior {
	const sampled, longestTitle, tiltPerDoubling = 1000, 100, 7
	priors := make([]prior, len(sources[0].compared))
	for _, s := range sources {
		for field, at := range s.compared {
			var values, bytes, amounts int
			for i := range min(len(s.Rows), sampled) {
				if value := cell(s.Rows[i*max(len(s.Rows), sampled)/sampled], at); !isPlaceholder(value) {
					if values, bytes = values+1, bytes+len(value); amount.MatchString(value) {
						amounts++
					}
				}
			}
			if p := &priors[field]; values > 0 {
				p.tilt = max(p.tilt, tiltPerDoubling*math.Log2(float64(bytes)/float64(values)/longestTitle))
				p.amounts = p.amounts || 3*amounts > values
			}
		}
	}
	return priors
}
