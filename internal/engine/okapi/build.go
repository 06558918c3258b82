package okapi

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Build makes a segment of one or more documents, whose ids differ. A document is an entry for each
// of its terms: the term's position in terms, which are in order, above its count.
func Build[E ~uint64](c call.Call, ids []string, terms [][]byte, docs [][]E) (*Segment, error) {
	listed, err := call.Make[document](c, len(ids))
	if err != nil {
		return nil, err
	}
	starts, err := call.Make[int](c, len(terms)+2)
	if err != nil {
		return nil, err
	}
	for i, entries := range docs {
		length := 0
		for _, e := range entries {
			starts[e>>32+2]++
			length += int(uint32(e))
		}
		if length > math.MaxUint32 {
			return nil, c.Errorf(fault.TooLarge, "the document %.80q is too large: it has %d terms", ids[i], length)
		}
		listed[i] = document{bytesOf(ids[i]), uint32(length), i}
	}
	s := new(Segment)
	order, err := s.number(c, listed)
	if err != nil {
		return nil, err
	}
	for term := range terms {
		starts[term+2] += starts[term+1]
	}
	all, err := call.Raw[posting](c, starts[len(terms)+1])
	if err != nil {
		return nil, err
	}
	for doc, source := range order {
		for _, e := range docs[source] {
			all[starts[e>>32+1]] = posting(doc)<<32 | posting(uint32(e))
			starts[e>>32+1]++
		}
	}
	return s, s.invert(c, starts[:len(terms)+1], func(_, term int) ([]byte, []posting, error) {
		return terms[term], all[starts[term]:starts[term+1]], nil
	})
}

// A document is one that is to go into a segment.
type document struct {
	id     []byte
	length uint32
	source int // whatever the caller knows it by
}

// number gives a segment its documents, and returns the source of each.
func (s *Segment) number(c call.Call, docs []document) (sources []int, err error) {
	if len(docs) > mostDocs {
		return nil, c.Errorf(fault.TooLarge, "a segment of %d documents is too large", len(docs))
	}
	slices.SortFunc(docs, func(a, b document) int { return compareIDs(a.id, b.id) })
	words, wordsErr := call.Raw[uint64](c, 2*len(docs))
	byID, byIDErr := call.Raw[uint32](c, len(docs))
	if sources, err = call.Raw[int](c, len(docs)); cmp.Or(err, wordsErr, byIDErr) != nil {
		return nil, cmp.Or(err, wordsErr, byIDErr)
	}
	longest := uint32(0)
	for rank, d := range docs {
		if rank > 0 && compareIDs(d.id, docs[rank-1].id) == 0 {
			return nil, s.damaged("it has the id %.80q twice", d.id)
		}
		words[rank], longest = uint64(d.length)<<32|uint64(rank), max(longest, d.length)
	}
	words = sortAbove32(words[:len(docs)], words[len(docs):], bits.Len32(longest))
	var runs []uint32
	for doc, word := range words {
		if doc+1 == len(words) || words[doc+1]>>32 != word>>32 {
			runs = append(runs, uint32(word>>32), uint32(doc+1))
		}
		byID[uint32(word)], sources[doc] = uint32(doc), docs[uint32(word)].source
	}
	s.byID, s.lengths = indexfile.InMemory(byID), indexfile.InMemory(runs)
	s.ids, err = indexfile.NewStrings(c, len(docs), func(doc int) []byte { return docs[uint32(words[doc])].id })
	return sources, err
}

// sortAbove32 sorts words by their upper halves, which have so many bits. Where those tie, the lower ones rise already.
func sortAbove32(words, spare []uint64, width int) []uint64 {
	const leastRadix = 128
	if len(words) < leastRadix {
		slices.Sort(words)
		return words
	}
	return radix.Serial(words, spare[:len(words)], 32, 32+max(1, width))
}

// invert gives a numbered segment its terms, and so finishes it. Work is the prefix sums of what the terms
// cost. A term whose postings turn out to be none is left out.
func (s *Segment) invert(c call.Call, work []int, at func(worker, term int) ([]byte, []posting, error)) error {
	const grain = 1 << 18
	count := len(work) - 1
	terms, err := call.Make[[]byte](c, 2*count)
	if err != nil {
		return err
	}
	terms, lists := terms[:count], terms[count:]
	err = c.Try(work[count]/grain+1, func(worker, task int) error {
		lo, _ := slices.BinarySearch(work[:count], task*grain)
		hi, _ := slices.BinarySearch(work[:count], (task+1)*grain)
		var room []byte
		for term := lo; term < hi; term++ {
			name, own, err := at(worker, term)
			// A posting takes at most 7 bytes unless it overflows, and the list 3 more.
			if need := 7*len(own) + 3; err == nil && need > cap(room) {
				room, err = call.Raw[byte](c, max(need, min(grain, 4*(work[hi]-work[term]))))
			}
			if err != nil {
				return err
			}
			if len(own) > 0 {
				list := appendList(room[:0], own)
				terms[term], lists[term], room = name, list, list[len(list):]
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	count = 0
	for term, list := range lists {
		if list != nil {
			terms[count], lists[count], count = terms[term], list, count+1
		}
	}
	if s.terms, err = indexfile.NewStrings(c, count, func(term int) []byte { return terms[term] }); err != nil {
		return err
	}
	if s.lists, err = indexfile.NewStrings(c, count, func(term int) []byte { return lists[term] }); err != nil {
		return err
	}
	return s.prepare()
}
