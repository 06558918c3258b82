package okapi

import "math"

// Rarity returns the inverse document frequency of a term that some of all documents have.
func Rarity(all, some int) float64 {
	return math.Log1p((float64(all-some) + 0.5) / (float64(some) + 0.5))
}

// A formula is BM25 for documents of some mean length.
type formula struct{ k1, b, mean float64 }

func (f formula) damping(length uint32) float64 {
	return f.k1 * (1 - f.b + f.b*float64(length)/f.mean)
}

// saturate returns what a count is worth, for each unit of its term's weight. It rises
// with the count and falls with the damping.
func (f formula) saturate(count, damping float64) float64 {
	return count * (f.k1 + 1) / (count + damping)
}

// A boundTable holds the most that each count's byte is worth in documents of at least some length.
type boundTable struct {
	formula
	length uint32
	of     [overflow + 1]float32
}

// boundsIn returns the table for a window of the segment. It is valid until the next call.
func (w *searcher) boundsIn(window int32) *boundTable {
	length := w.part.shortest[window]
	t := &w.tables[int(window)%len(w.tables)]
	if t.formula != w.formula || t.length != length {
		t.formula, t.length = w.formula, length
		damping := w.damping(length)
		for count := 1; count < overflow; count++ {
			t.of[count] = float32(w.saturate(float64(count), damping))
		}
		t.of[overflow] = float32(w.k1 + 1)
	}
	return t
}
