package link

import "math"

// bins is the number of equal parts of the range of scores.
const bins = 100

// A histogram counts the scores of the records' best pairs. Those of strangers heap up at 0
// and thin out quickly, and those of matches lie higher.
type histogram [bins]int

func binOf(score float32) int { return min(int(score*bins), bins-1) }

// sum counts the scores in the bins from lo up to hi.
func (h *histogram) sum(lo, hi int) (sum int) {
	for _, count := range h[max(lo, 0):min(hi, bins)] {
		sum += count
	}
	return sum
}

// The threshold is evenCut where half the pairs are matches, and always within these bounds.
const lowestCut, evenCut, highestCut = 0.05, 0.35, 0.65

// threshold returns the score from which a pair is more likely a match than not.
func (h *histogram) threshold() float64 {
	cut := h.valleyBelow(int(math.Round(h.byOdds() * bins)))
	// Where the matches are clear, the few pairs far below them are leftovers.
	lowTenth := cut
	for accepted := h.sum(cut, bins); 10*h.sum(cut, lowTenth+1) < accepted; {
		lowTenth++
	}
	// A few scores tell little, and then a pair must come half the way.
	const few = 8
	trust := 1 - few/float64(few+h.sum(0, bins))
	return math.Round(trust*float64(max(cut, lowTenth/3))+(1-trust)*bins/2) / bins
}

// byOdds moves the threshold by the logarithm of the odds against a match, as Bayes's rule
// does when the likelihood ratio grows exponentially with the score. The odds follow from the
// threshold in turn, so the two are iterated (Saerens, Latinne and Decaestecker, "Adjusting the
// Outputs of a Classifier to New a Priori Probabilities", 2002).
func (h *histogram) byOdds() float64 {
	const (
		growth    = 14 // of the log likelihood ratio, from the score 0 to 1
		sharpness = 20 // with which the threshold parts the scores
		imagined  = 2  // pairs of each kind, which keep the odds of a small table near even
		// At least this share of strangers score below a tenth. That bounds their number, however
		// low the matches score (Storey, "A Direct Approach to False Discovery Rates", 2002).
		leastInHeap = 0.4
	)
	all, mostStrangers := float64(h.sum(0, bins)), float64(h.sum(0, bins/10))/leastInHeap+imagined
	cut := evenCut
	for range 50 {
		strangers := 0.0
		for bin, count := range h {
			strangers += float64(count) / (1 + math.Exp(sharpness*((float64(bin)+0.5)/bins-cut)))
		}
		strangers = min(strangers, mostStrangers)
		cut = min(max(evenCut+math.Log((strangers+imagined)/(all-strangers+imagined))/growth, lowestCut), highestCut)
	}
	return cut
}

// valleyBelow goes down from a bin to the emptiest one before the strangers' heap, so that a
// few matches which stand well apart are not cut in two.
func (h *histogram) valleyBelow(from int) (valley int) {
	const radius = 7
	around := func(bin int) int { return h.sum(bin-radius, bin+radius+1) }
	valley = from
	for bin := from; float64(bin) >= evenCut*bins/2 && around(bin) <= 2*around(valley)+2; bin-- {
		if 5*around(bin) < 4*around(valley) { // Less would be chance.
			valley = bin
		}
	}
	return valley
}
