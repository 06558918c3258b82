package spgemm

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/kernel/bitset"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const (
	insertionWords = 20 // up to this many words are sorted by insertion
	summaryReach   = 16 // how many words of the summary are scanned to spare the sorting of one
	entriesPerWord = 3  // from this mean on, B is worth rewriting by words
	sampledRows    = 256
)

// space is one worker's record of the columns that a row of C uses. It has
// either stamps, which count faster, or the rest, which also gives their order.
type space[I element.Index] struct {
	stamps  []I      // for each column, one more than the last row to use it
	bitmap  []uint64 // a bit for each column; zero between rows
	touched []I      // the words of the bitmap that are not zero
	summary []uint64 // a bit for each word of the bitmap; zero between rows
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

// countNew stamps the columns of the given rows of B, and counts those that lacked the stamp.
func countNew[I element.Index](stamps, rows, pointers, indices []I, stamp I) (count int) {
	firstStamp, firstPointer, firstIndex := unsafe.SliceData(stamps), &pointers[0], unsafe.SliceData(indices)
	for _, k := range rows {
		for e, end := int(*at(firstPointer, k)), int(*at(firstPointer, int(k)+1)); e < end; e++ {
			slot := at(firstStamp, *at(firstIndex, e))
			if *slot != stamp {
				count++
			}
			*slot = stamp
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
		done += bitset.DecodeWord(words[done:], I(i), &summary[i])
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

// repeats reports whether a row of A has the indices of the one before, as the
// unknowns of one node in a mesh do. The same then holds in C.
func (p *Product[I]) repeats(row int) bool { return slices.Equal(p.a.row(row), p.a.row(row-1)) }

// indicesByWords writes the indices of a row of C. Those of the rows from lo up to it are written.
func (p *Product[I]) indicesByWords(s *space[I], lo, row int) {
	indices := p.C.row(row)
	if row > lo && p.repeats(row) {
		copy(indices, p.C.row(row-1))
		return
	}
	for _, word := range s.sorted(p.words.mark(s, p.a.row(row))) {
		indices = indices[bitset.DecodeWord(indices, word, &s.bitmap[word]):]
	}
}

// A wordPattern holds each row's indices as the words of a bitmap that are not
// zero. Where indices cluster, one OR then does the work of many
// (the compression of KokkosKernels: Deveci, Trott and Rajamanickam, 2018).
type wordPattern[I element.Index] struct {
	pointers []I
	words    []offsetWord
}

type offsetWord struct {
	offset int
	set    uint64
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

// paysByWords reports whether a sample says that b is worth rewriting by words.
func paysByWords[I element.Index](b Pattern[I], products int) bool {
	entries, words := 0, 0
	for row := 0; row < b.rows(); row += b.rows()/sampledRows + 1 {
		entries, words = entries+len(b.row(row)), words+countWords(b.row(row))
	}
	return entries > entriesPerWord*words && products >= 2*len(b.Indices)
}

// byWords returns b by words, or nil if that would not pay.
func byWords[I element.Index](c call.Call, b Pattern[I], products int) (w *wordPattern[I], err error) {
	if !paysByWords(b, products) {
		return nil, nil
	}
	w = new(wordPattern[I])
	if w.pointers, err = call.Raw[I](c, len(b.Pointers)); err != nil {
		return nil, err
	}
	grain := max(1, b.rows()/(1+len(b.Indices)/(taskWork/4)))
	err = c.Ranges(b.rows(), grain, func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			w.pointers[row+1] = I(countWords(b.row(row)))
		}
	})
	if err != nil {
		return nil, err
	}
	if w.words, err = call.Make[offsetWord](c, csr.CumSum(w.pointers)); err != nil {
		return nil, err
	}
	return w, c.Ranges(b.rows(), grain, func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			packWords(w.words[w.pointers[row]:], b.row(row))
		}
	})
}

func packWords[I element.Index](words []offsetWord, indices []I) {
	n, word := -1, offsetWord{offset: -1}
	for _, index := range indices {
		if offset := int(index >> 6); offset != word.offset {
			n, word = n+1, offsetWord{offset: offset}
		}
		word.set |= 1 << (index & 63)
		words[n] = word
	}
}

// mark sets the bits of the given rows, and returns the number of touched words.
func (w *wordPattern[I]) mark(s *space[I], rows []I) (n int) {
	bitmap, touched := &s.bitmap[0], &s.touched[0]
	for _, k := range rows {
		for _, word := range w.words[w.pointers[k]:w.pointers[k+1]] {
			set := at(bitmap, word.offset)
			*at(touched, n) = I(word.offset)
			if *set == 0 {
				n++
			}
			*set |= word.set
		}
	}
	return n
}
