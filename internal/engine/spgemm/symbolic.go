package spgemm

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/bitset"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const (
	insertionWords = 20 // up to this many words are sorted by insertion
	summaryReach   = 16 // how many words of the summary are scanned to spare the sorting of one
	entriesPerWord = 3  // from this mean on, B is worth rewriting by words
	sampledLines   = 256
)

// space is one worker's record of the places that a line of C uses. It has
// either stamps, which count faster, or the rest, which also gives their order.
type space[I element.Index] struct {
	stamps  []I      // for each place, one more than the last line to use it
	bitmap  []uint64 // a bit for each place; zero between lines
	touched []I      // the words of the bitmap that are not zero
	summary []uint64 // a bit for each word of the bitmap; zero between lines
}

func newSpace[I element.Index](c call.Call, width int, bitmap bool) (s *space[I], err error) {
	s = new(space[I])
	if !bitmap {
		s.stamps, err = call.Make[I](c, width)
		return s, err
	}
	// The spare elements keep the arrays of two workers off one cache line.
	const spare = 16
	words := width/64 + 1
	if s.bitmap, err = call.Make[uint64](c, words+words/64+1+spare); err != nil {
		return nil, err
	}
	s.bitmap, s.summary = s.bitmap[:words], s.bitmap[words:]
	s.touched, err = call.Make[I](c, words+spare)
	return s, err
}

// countNew stamps the places of the given lines of B, and counts those that lacked the stamp.
func countNew[I element.Index](stamps, lines, pointers, indices []I, stamp I) (count int) {
	firstStamp, firstPointer, firstIndex := unsafe.SliceData(stamps), &pointers[0], unsafe.SliceData(indices)
	for _, k := range lines {
		for e, end := int(*at(firstPointer, k)), int(*at(firstPointer, int(k)+1)); e < end; e++ {
			place := at(firstStamp, *at(firstIndex, e))
			if *place != stamp {
				count++
			}
			*place = stamp
		}
	}
	return count
}

// sorted returns the first n touched words in rising order.
func (s *space[I]) sorted(n int) []I {
	words := s.touched[:n]
	if n <= insertionWords {
		for i := 1; i < len(words); i++ {
			word, j := words[i], i
			for ; j > 0 && words[j-1] > word; j-- {
				words[j] = words[j-1]
			}
			words[j] = word
		}
		return words
	}
	if len(s.summary) > summaryReach*n {
		slices.Sort(words)
		return words
	}
	summary := s.summary
	for _, word := range words {
		summary[word>>6] |= 1 << (word & 63)
	}
	for i, done := 0, 0; done < n; i++ {
		done += bitset.SpellWord(words[done:], I(i), &summary[i])
	}
	return words
}

// clearCounting clears the first n touched words, and counts their bits.
func (s *space[I]) clearCounting(n int) (count int) {
	for _, word := range s.touched[:n] {
		count += bits.OnesCount64(s.bitmap[word])
		s.bitmap[word] = 0
	}
	return count
}

// repeats reports whether a line of A has the indices of the one before, as the
// unknowns of one node in a mesh do. The same then holds in C.
func (p *Product[I]) repeats(line int) bool { return slices.Equal(p.a.line(line), p.a.line(line-1)) }

// placeByWords writes the indices of a line of C. Those of the lines from lo up to it are written.
func (p *Product[I]) placeByWords(s *space[I], lo, line int) {
	indices := p.C.line(line)
	if line > lo && p.repeats(line) {
		copy(indices, p.C.line(line-1))
		return
	}
	for _, word := range s.sorted(p.words.mark(s, p.a.line(line))) {
		indices = indices[bitset.SpellWord(indices, word, &s.bitmap[word]):]
	}
}

// A wordPattern holds each line's indices as the words of a bitmap that are not
// zero. Where indices cluster, one OR then does the work of many.
type wordPattern[I element.Index] struct {
	pointers []I
	words    []placedWord
}

type placedWord struct {
	place int
	set   uint64
}

func countWords[I element.Index](indices []I) (n int) {
	last := I(-1)
	for _, index := range indices {
		if index>>6 != last {
			n++
		}
		last = index >> 6
	}
	return n
}

// byWords returns b by words, or nil if a sample says that this would not pay.
func byWords[I element.Index](c call.Call, b Pattern[I], products int) (w *wordPattern[I], err error) {
	entries, words := 0, 0
	for line := 0; line < b.lines(); line += b.lines()/sampledLines + 1 {
		entries, words = entries+len(b.line(line)), words+countWords(b.line(line))
	}
	if entries <= entriesPerWord*words || products < 2*len(b.Indices) {
		return nil, nil
	}
	w = new(wordPattern[I])
	if w.pointers, err = call.Raw[I](c, len(b.Pointers)); err != nil {
		return nil, err
	}
	grain := max(1, b.lines()/(1+len(b.Indices)/(taskWork/4)))
	err = c.Ranges(b.lines(), grain, func(_, lo, hi int) {
		for line := lo; line < hi; line++ {
			w.pointers[line+1] = I(countWords(b.line(line)))
		}
	})
	if err != nil {
		return nil, err
	}
	if w.words, err = call.Make[placedWord](c, accumulateCounts(w.pointers)); err != nil {
		return nil, err
	}
	return w, c.Ranges(b.lines(), grain, func(_, lo, hi int) {
		for line := lo; line < hi; line++ {
			packWords(w.words[w.pointers[line]:], b.line(line))
		}
	})
}

func packWords[I element.Index](words []placedWord, indices []I) {
	n, word := -1, placedWord{place: -1}
	for _, index := range indices {
		if place := int(index >> 6); place != word.place {
			n, word = n+1, placedWord{place: place}
		}
		word.set |= 1 << (index & 63)
		words[n] = word
	}
}

// mark sets the bits of the given lines, and returns the number of touched words.
func (w *wordPattern[I]) mark(s *space[I], lines []I) (n int) {
	bitmap, touched := &s.bitmap[0], &s.touched[0]
	for _, k := range lines {
		for _, word := range w.words[w.pointers[k]:w.pointers[k+1]] {
			set := at(bitmap, word.place)
			*at(touched, n) = I(word.place)
			if *set == 0 {
				n++
			}
			*set |= word.set
		}
	}
	return n
}
