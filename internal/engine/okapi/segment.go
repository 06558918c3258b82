package okapi

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
)

// A Segment is some documents, numbered by their lengths and then by their ids. It never changes.
type Segment struct {
	ids          indexfile.Strings // by document
	byID         indexfile.Section // the documents, in the order of their ids
	terms, lists indexfile.Strings // in the order of the terms' bytes
	lengths      indexfile.Section // the runs

	runs     []run
	shortest []uint32 // by window, the length of its first document
	docs     int
	length   int // of all of them

	mu     sync.RWMutex
	parsed map[string]*list // the long lists that were used, by term
}

// A run is the documents of one length, up to end.
type run struct{ length, end uint32 }

const mostDocs = 1<<31 - 1

func (s *Segment) sections() indexfile.Sections {
	all := indexfile.Sections{"by_id": &s.byID, "lengths": &s.lengths}
	s.ids.List("ids", all)
	s.terms.List("terms", all)
	s.lists.List("postings", all)
	return all
}

func (s *Segment) damaged(format string, args ...any) error {
	return s.lengths.Damaged(format, args...)
}

// prepare reads the runs, and holds the sizes of the other sections against them.
func (s *Segment) prepare() error {
	pairs, err := indexfile.Whole[uint32](&s.lengths, s.lengths.Size()/8*2)
	if err != nil {
		return err
	}
	for pair := range slices.Chunk(pairs, 2) {
		r := run{pair[0], pair[1]}
		if int(r.end) <= s.docs || int(r.end) > min(mostDocs, s.ids.Len()) || s.docs > 0 && r.length <= s.runs[len(s.runs)-1].length {
			return s.damaged("the lengths of its documents are out of order")
		}
		for len(s.shortest)*postings.Window < int(r.end) {
			s.shortest = append(s.shortest, r.length)
		}
		s.runs, s.length, s.docs = append(s.runs, r), s.length+int(r.length)*(int(r.end)-s.docs), int(r.end)
	}
	const longest = 1 << 40 // so that no sum over segments overflows
	if s.docs == 0 || s.ids.Len() != s.docs || s.byID.Size() != 4*s.docs || s.terms.Len() != s.lists.Len() || s.length > longest {
		return s.damaged("the sizes of a segment's sections do not agree")
	}
	return nil
}

// runsFrom returns the runs from that of a document on.
func (s *Segment) runsFrom(doc int) []run {
	return s.runs[sort.Search(len(s.runs), func(i int) bool { return int(s.runs[i].end) > doc }):]
}

func (s *Segment) lengthOf(doc int) uint32 { return s.runsFrom(doc)[0].length }

// compareIDs puts the shorter of two ids first, so that numbers are in their order.
func compareIDs(a, b []byte) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}

// bytesOf returns a string's own bytes, which must not be changed.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// ranked returns the document whose id has some rank.
func (s *Segment) ranked(rank int) (doc int, id []byte, err error) {
	docs, err := indexfile.Slice[uint32](&s.byID, rank, rank+1)
	if err == nil {
		doc = int(docs[0])
		id, err = s.ids.At(doc)
	}
	return doc, id, err
}

// search returns the position of a key among the strings from lo up to hi, or else where it would be.
// The strings that it meets must be in order.
func (s *Segment) search(
	key []byte, lo, hi int, at func(i int) ([]byte, error), compare func(a, b []byte) int,
) (position int, found bool, err error) {
	var below, above []byte
	for lo < hi {
		middle := (lo + hi) / 2
		met, err := at(middle)
		if err != nil {
			return 0, false, err
		}
		switch order := compare(met, key); {
		case order == 0:
			return middle, true, nil
		case order < 0 && (below == nil || compare(below, met) < 0):
			lo, below = middle+1, met
		case order > 0 && (above == nil || compare(met, above) < 0):
			hi, above = middle, met
		default:
			return 0, false, s.damaged("its terms or ids are out of order")
		}
	}
	return lo, false, nil
}

// find returns the document with an id, or -1. It gallops from a rank, which it moves up to the id's.
func (s *Segment) find(id []byte, rank *int) (doc int, err error) {
	idAt := func(rank int) ([]byte, error) {
		_, id, err := s.ranked(rank)
		return id, err
	}
	hi := *rank
	for step := 1; hi < s.docs; hi, step = hi+step, 8*step {
		if met, err := idAt(hi); err != nil {
			return -1, err
		} else if compareIDs(met, id) >= 0 {
			break
		}
		*rank = hi + 1
	}
	var found bool
	if *rank, found, err = s.search(id, *rank, min(hi+1, s.docs), idAt, compareIDs); !found {
		return -1, err
	}
	doc, _, err = s.ranked(*rank)
	return doc, err
}

// list returns a term's postings, or nil.
func (s *Segment) list(term []byte) (*list, error) {
	const leastKept = 512 // postings; a shorter list is quickly parsed again, and would take more room parsed than not
	s.mu.RLock()
	l := s.parsed[string(term)]
	s.mu.RUnlock()
	if l != nil {
		return l, nil
	}
	number, found, err := s.search(term, 0, s.terms.Len(), s.terms.At, bytes.Compare)
	if !found {
		return nil, err
	}
	l = new(list)
	if err := s.parse(l, number); err != nil || l.size < leastKept {
		return l, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.parsed == nil {
		s.parsed = map[string]*list{}
	}
	s.parsed[string(term)] = l
	return l, nil
}

// parse sets a list to that of a term, by its number.
func (s *Segment) parse(l *list, term int) error {
	data, err := s.lists.At(term)
	if err == nil && (uintptr(unsafe.Pointer(unsafe.SliceData(data)))%2 != 0 || !l.parse(data, s.docs)) {
		return s.damaged("the postings of term %d are not valid", term)
	}
	return err
}

func resize[E any](s []E, n int) []E { return slices.Grow(s[:0], n)[:n] }
