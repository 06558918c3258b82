package postings

// Worth is what a posting is worth by its count: 1, 2 and so on, with the last for all the higher ones.
type Worth [8]float32

// Select writes to docs and sums those of some postings that are worth at least need, and returns
// their number. Both must have room for all of them. No count is 0.
func Select(docs []uint16, sums []float32, from []uint16, counts []byte, worth *Worth, need float32) int {
	docs, sums, counts = docs[:len(from)], sums[:len(from)], counts[:len(from)]
	n, done := selectVector(docs, sums, from, counts, worth, need)
	for i := done; i < len(from); i++ {
		sum := worth[min(counts[i]-1, 7)]
		if docs[n], sums[n] = from[i], sum; sum >= need {
			n++
		}
	}
	return n
}

// Keep moves the documents whose sums are at least need to the front, and returns their number.
func Keep(docs []uint16, sums []float32, need float32) int {
	sums = sums[:len(docs)]
	n, done := keepVector(docs, sums, need)
	for i := done; i < len(docs); i++ {
		sum := sums[i]
		if docs[n], sums[n] = docs[i], sum; sum >= need {
			n++
		}
	}
	return n
}
