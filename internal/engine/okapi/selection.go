package okapi

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A hit is a document with its score.
type hit struct {
	score       float64
	segment     *Segment
	doc, length uint32
}

// A selection gathers a query's best documents, from one segment after another.
type selection struct {
	k     int
	found []hit // once there are k, a heap with the worst on top
	err   error
}

func (s *selection) isFull() bool { return len(s.found) == s.k }

func (s *selection) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *selection) idOf(h hit) []byte {
	id, err := h.segment.ids.At(int(h.doc))
	s.fail(err)
	return id
}

// compare puts the better of two hits first.
func (s *selection) compare(a, b hit) int {
	switch {
	case a.score != b.score:
		return cmp.Compare(b.score, a.score)
	case a.segment == b.segment && a.length == b.length: // Then the numbers follow the ids.
		return cmp.Compare(a.doc, b.doc)
	}
	return compareIDs(s.idOf(a), s.idOf(b))
}

func (s *selection) offer(c *call.Call, h hit) {
	if !s.isFull() {
		found, err := call.Grow(*c, s.found, 1)
		if s.fail(err); err != nil {
			return
		}
		found = append(found, h)
		if s.found = found; s.isFull() {
			slices.SortFunc(s.found, func(a, b hit) int { return s.compare(b, a) })
		}
		return
	}
	if h.score < s.found[0].score || s.compare(h, s.found[0]) > 0 {
		return
	}
	heap, i := s.found, 0
	for child := 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && s.compare(heap[child], heap[child+1]) < 0 {
			child++
		}
		if s.compare(h, heap[child]) > 0 {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = h
}

// results ends the query, and returns its documents, the best first.
func (s *selection) results(c call.Call) ([]Result, error) {
	slices.SortFunc(s.found, s.compare)
	results, err := call.Make[Result](c, len(s.found))
	for i := range results {
		results[i] = Result{string(s.idOf(s.found[i])), s.found[i].score}
	}
	if err = cmp.Or(s.err, err); err != nil {
		return nil, err
	}
	return results, nil
}
