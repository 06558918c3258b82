// Package radix sorts 64-bit words by a range of their bits. A caller packs a
// key above a position, so that one store moves both and the sort never needs
// to know what the positions refer to. Every sort here is stable
// (Knuth, The Art of Computer Programming, volume 3, section 5.2.5).
package radix

import "github.com/lacuna-sparse/lacuna/internal/run/call"

const (
	// Up to this many words are sorted by insertion.
	insertionSize = 48
	// The counters of the widest digit, and a cache line of output for each,
	// stay in the second-level cache.
	wideDigit, narrowDigit = 11, 8
	// Up to this many words, with their spare copy, are sorted by one thread.
	serialSize = 1 << 16
	// A larger array is first split by this many of its highest bits.
	splitDigit = 9
)

type counters [1 << wideDigit]uint32

// Serial sorts fewer than 2^32 words by their bits from low up to high, above
// which they must all agree. It overwrites words and spare, which have the same
// length, and returns the one that holds the result.
func Serial(words, spare []uint64, low, high int) []uint64 {
	if low >= high {
		return words
	}
	if len(words) <= insertionSize {
		insert(words, low)
		return words
	}
	digit := wideDigit
	if len(words) < 1<<(wideDigit-1) {
		digit = narrowDigit
	}
	passes := (high - low + digit - 1) / digit
	digit = (high - low + passes - 1) / passes
	mask := uint64(1)<<digit - 1

	var tables [2]counters
	next, counts := &tables[0], &tables[1]
	for _, w := range words {
		counts[w>>(low&63)&mask%(1<<wideDigit)]++
	}
	for ; low < high; low += digit {
		next, counts = counts, next
		sum := uint32(0)
		for d, n := range next[:mask+1] {
			next[d] = sum
			sum += n
		}
		if low+digit < high {
			clear(counts[:mask+1])
			placeAndCount(spare, words, next, counts, low, low+digit, mask)
		} else {
			place(spare, words, next, low, mask)
		}
		words, spare = spare, words
	}
	return words
}

func insert(words []uint64, low int) {
	below := uint64(1)<<low - 1
	for i, w := range words {
		for ; i > 0 && words[i-1] > w|below; i-- {
			words[i] = words[i-1]
		}
		words[i] = w
	}
}

// place moves each word to the next free slot of its digit.
//
//go:noinline
func place(dst, src []uint64, next *counters, shift int, mask uint64) {
	mask %= 1 << wideDigit
	for _, w := range src {
		d := w >> (shift & 63) & mask
		at := next[d]
		next[d] = at + 1
		dst[at] = w
	}
}

// placeAndCount is place that also counts the following digit, to save a pass.
// Neither is inlined, so that each loop has the registers to itself.
//
//go:noinline
func placeAndCount(dst, src []uint64, next, counts *counters, shift, following int, mask uint64) {
	mask %= 1 << wideDigit
	for _, w := range src {
		d := w >> (shift & 63) & mask
		at := next[d]
		next[d] = at + 1
		dst[at] = w
		counts[w>>(following&63)&mask]++
	}
}

// Sort is Serial for any number of words, on the call's threads. The result is
// in words.
func Sort(c call.Call, words, spare []uint64, low, high int) error {
	if len(words) <= serialSize || low >= high {
		copy(words, Serial(words, spare, low, high))
		return c.Err()
	}
	shift := max(low, high-splitDigit)
	buckets := 1 << (high - shift)
	mask := uint64(buckets - 1)
	p, err := Count(c, len(words), buckets, func(lo, hi int, counts []int) {
		for _, w := range words[lo:hi] {
			counts[w>>(shift&63)&mask]++
		}
	})
	if err != nil {
		return err
	}
	if p.Largest() == len(words) {
		return Sort(c, words, spare, low, shift)
	}
	err = p.Place(c, func(lo, hi int, next []int) {
		for _, w := range words[lo:hi] {
			d := w >> (shift & 63) & mask
			spare[next[d]] = w
			next[d]++
		}
	})
	if err != nil {
		return err
	}
	// Large buckets come last and one at a time, each with all the threads.
	finish := func(bucket int, large bool) error {
		lo, hi := p.Starts[bucket], p.Starts[bucket+1]
		if large != (hi-lo > serialSize) {
			return nil
		}
		err := Sort(c, spare[lo:hi], words[lo:hi], low, shift)
		copy(words[lo:hi], spare[lo:hi])
		return err
	}
	err = c.Try(buckets, func(_, bucket int) error { return finish(bucket, false) })
	for bucket := 0; bucket < buckets && err == nil; bucket++ {
		err = finish(bucket, true)
	}
	return err
}
