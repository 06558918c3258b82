package okapi

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/segment"
	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Collection is the documents of an index at one moment. It never changes: a change
// gives another, which shares most of its segments. Only the latest may be changed.
type Collection struct {
	K1, B  float64
	parts  []part
	docs   int // that are live
	length int // of those
}

// A part is a segment, and what was deleted from it.
type part struct {
	*Segment
	deleted     segment.Bits
	log         []uint32 // the same, in the order of their deletion; later moments append to it
	staleLength int
}

// largestMerge bounds the terms, repeats included, of a merged segment, and with them what a merge holds in memory.
const largestMerge = 1 << 28

// Len returns the number of live documents.
func (s *Collection) Len() int { return s.docs }

func (p *part) liveDocs() int { return p.docs - len(p.log) }

// size counts as stale the greater of the deleted documents' two shares, of the number and of the length.
func (p *part) size() segment.Size {
	stale := max(len(p.log)+p.staleLength, int(float64(p.docs+p.length)*float64(len(p.log))/float64(p.docs)))
	if p.liveDocs() == 0 {
		return segment.Size{Stale: stale}
	}
	return segment.Size{Live: max(1, p.docs+p.length-stale), Stale: stale}
}

func (p *part) delete(docs []int) {
	p.deleted = p.deleted.With(docs)
	for _, doc := range docs {
		p.log, p.staleLength = append(p.log, uint32(doc)), p.staleLength+int(p.lengthOf(doc))
	}
}

// findAll returns the live documents that have some ids, which are in order. Unless found is nil, it marks those ids there.
func (p *part) findAll(ids [][]byte, found []bool) (docs []int, err error) {
	rank := 0
	for i, id := range ids {
		doc, err := p.find(id, &rank)
		if err != nil {
			return nil, err
		}
		if doc >= 0 && !p.deleted.Has(doc) {
			if docs = append(docs, doc); found != nil {
				found[i] = true
			}
		}
	}
	return docs, nil
}

// inOrder returns the different ones of some ids, in order.
func inOrder(ids []string) [][]byte {
	sorted := make([][]byte, len(ids))
	for i, id := range ids {
		sorted[i] = bytesOf(id)
	}
	slices.SortFunc(sorted, compareIDs)
	return slices.CompactFunc(sorted, slices.Equal)
}

// Has reports whether a live document has an id.
func (s *Collection) Has(id string) (bool, error) {
	for i := range s.parts {
		if docs, err := s.parts[i].findAll([][]byte{bytesOf(id)}, nil); len(docs) > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// IDs returns the ids of the live documents, in order.
func (s *Collection) IDs(c call.Call) ([]string, error) {
	ids, err := call.Grow(c, []string{}, s.docs)
	for i := 0; i < len(s.parts) && err == nil; i++ {
		if err = c.Afford(s.parts[i].ids.Size(), 1); err != nil {
			break
		}
		err = s.parts[i].eachByID(func(doc int, id []byte) {
			if !s.parts[i].deleted.Has(doc) {
				ids = append(ids, string(id))
			}
		})
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(ids, func(a, b string) int { return compareIDs(bytesOf(a), bytesOf(b)) })
	return ids, nil
}

// remove deletes the documents with some ids, which are in order; see findAll.
func (s *Collection) remove(ids [][]byte, found []bool) error {
	for i := range s.parts {
		docs, err := s.parts[i].findAll(ids, found)
		if err != nil {
			return err
		}
		s.parts[i].delete(docs)
	}
	return nil
}

// Delete returns the collection without some documents, and those of the ids that it lacks.
func (s Collection) Delete(c call.Call, ids []string) (_ *Collection, unknown []string, err error) {
	sorted := inOrder(ids)
	found := make([]bool, len(sorted))
	s.parts = slices.Clone(s.parts)
	if err := s.remove(sorted, found); err != nil {
		return nil, nil, err
	}
	for i, id := range sorted {
		if !found[i] {
			unknown = append(unknown, string(id))
		}
	}
	return &s, unknown, s.settle(c)
}

// Put returns the collection with more segments, which share no id with each other. Their
// documents replace those with the same ids.
func (s Collection) Put(c call.Call, segments []*Segment) (*Collection, error) {
	s.parts = slices.Clone(s.parts)
	for i := 0; i < len(segments) && len(s.parts) > 0; i++ {
		ids, err := call.Grow(c, [][]byte{}, segments[i].docs)
		if err == nil {
			err = segments[i].eachByID(func(_ int, id []byte) { ids = append(ids, id) })
		}
		if err == nil {
			err = s.remove(ids, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	for len(segments) > 0 { // Those of one call become as few as may be, so a fresh index is at its quickest.
		var added []part
		for size := 0; len(segments) > 0 && (size == 0 || size+segments[0].docs+segments[0].length <= largestMerge); {
			added, size, segments = append(added, part{Segment: segments[0]}), size+segments[0].docs+segments[0].length, segments[1:]
		}
		added, err := rebuilt(c, added, len(added) > 1)
		if err != nil {
			return nil, err
		}
		s.parts = append(s.parts, added...)
	}
	return &s, s.settle(c)
}

// rebuilt merges some parts if that is wanted, unless memory is too short for it.
func rebuilt(c call.Call, parts []part, wanted bool) ([]part, error) {
	if !wanted {
		return parts, nil
	}
	merged, err := merge(c, parts)
	if errors.Is(err, fault.TooLarge) {
		return parts, nil
	}
	return []part{{Segment: merged}}, err
}

// settle merges what is due.
func (s *Collection) settle(c call.Call) error {
	sizes := make([]segment.Size, len(s.parts))
	for i := range sizes {
		sizes[i] = s.parts[i].size()
	}
	var parts []part
	for _, span := range segment.Plan(sizes, largestMerge) {
		own, err := rebuilt(c, s.parts[span.Lo:span.Hi], span.Rebuild)
		if err != nil {
			return err
		}
		parts = append(parts, own...)
	}
	s.parts = parts
	s.count()
	return c.Err()
}

func (s *Collection) count() {
	s.docs, s.length = 0, 0
	for i := range s.parts {
		s.docs, s.length = s.docs+s.parts[i].liveDocs(), s.length+s.parts[i].length-s.parts[i].staleLength
	}
}

// live returns how many live documents a list has. The list remembers the answer, so
// that a later moment need look only at what was deleted since.
func (p *part) live(l *list) int {
	const postingsPerLookUp = 64
	known := l.deleted.Load()
	seen, deleted := int(known>>32), int(uint32(known))
	switch {
	case seen == len(p.log):
	case seen < len(p.log) && (len(p.log)-seen)*postingsPerLookUp < l.size:
		for _, doc := range p.log[seen:] {
			deleted += int(min(1, l.countOf(int(doc))))
		}
	default:
		deleted = p.deletedIn(l)
	}
	if seen < len(p.log) {
		l.deleted.CompareAndSwap(known, uint64(len(p.log))<<32|uint64(deleted))
	}
	return l.size - deleted
}

func (p *part) deletedIn(l *list) (n int) {
	for i := range l.containers {
		c := &l.containers[i]
		words := p.deleted[min(len(p.deleted), c.first()/64):]
		for _, doc := range c.docs {
			if words.Has(int(doc)) {
				n++
			}
		}
		for j := 0; c.bitmap != nil && j < min(len(words), postings.Words); j++ {
			n += bits.OnesCount64(words[j] & c.bitmap.Word(j))
		}
	}
	return n
}
