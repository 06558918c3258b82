package okapi

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Term is a term of a query, and how often the query has it.
type Term struct {
	Text  []byte
	Count int
}

// A Result is a document that was found.
type Result struct {
	ID    string
	Score float64
}

// A Goal says which documents a search wants.
type Goal struct {
	K      int
	Filter *Filter // if not nil, only these

	forced way // for tests
}

// A way is one source of candidates.
type way uint8

const (
	cheapest way = iota
	byLeaders
	byAccumulating
	byFilter
)

// A cursor is a term of the query in one segment.
type cursor struct {
	*list
	weight float64 // its count in the query, times its inverse document frequency
	place  int     // among the cursors by weight, the greatest first
	at     int     // the first container that is not behind the window
	rest   float32 // the most that this term and the lighter ones can add
	used   use
}

// in returns the cursor's container in a window, or nil. Windows must rise until it is rewound.
func (c *cursor) in(window int32) *container {
	for c.at < len(c.containers) && c.containers[c.at].window < window {
		c.at++
	}
	if c.at < len(c.containers) && c.containers[c.at].window == window {
		return &c.containers[c.at]
	}
	return nil
}

// peek is in for a window ahead.
func (c cursor) peek(window int32) *container { return c.in(window) }

// A searcher holds one thread's scratch space.
type searcher struct {
	c    call.Call
	goal Goal
	formula
	best    selection
	lists   []*list // by part, and then by term
	weights []float64

	// The segment.
	part     *part
	allowed  *allowed
	cursors  []cursor  // in the order of the query's terms
	byWeight []*cursor // the greatest first
	slack    float64   // for roundings; load derives it
	pace     int       // the candidates in a batch, which are few while the threshold is poor

	// The window.
	window int32
	bounds *boundTable
	probes []probe
	tables [32]boundTable // the latest, by length

	// The batch.
	docs    []uint16
	sums    []float32
	matches []postings.Match
	scoring
	accumulating
	mask      [batchWords]uint64
	positions [64]int

	work work
}

// work counts what a searcher has done, for tests.
type work struct{ candidates, scored int }

const (
	batchWords = 128 // of a bitmap
	batchSize  = 64 * batchWords
	firstPace  = 32
)

var searchers = sync.Pool{New: func() any { return newSearcher() }}

func newSearcher() *searcher {
	return &searcher{docs: make([]uint16, batchSize+1), sums: make([]float32, batchSize+1), matches: make([]postings.Match, batchSize+1)}
}

// Search returns the live documents with the highest scores, among those that have a term of the query.
// Of equal ones, those with the first ids win. The terms differ, and their order is that of the sums.
func (s *Collection) Search(c call.Call, query []Term, goal Goal) ([]Result, error) {
	w := searchers.Get().(*searcher)
	results, err := w.search(c, s, query, goal)
	searchers.Put(w) // Not after a panic, which could leave sums uncleared.
	return results, err
}

func (w *searcher) search(c call.Call, s *Collection, query []Term, goal Goal) ([]Result, error) {
	w.c, w.goal, w.pace = c, goal, firstPace
	w.formula = formula{s.K1, s.B, float64(s.length) / float64(s.docs)}
	w.best = selection{k: goal.K, found: w.best.found[:0]}
	defer w.release()
	if err := w.weigh(s, query); err != nil {
		return nil, err
	}
	for i := 0; i < len(s.parts) && w.best.err == nil; i++ {
		if w.load(&s.parts[i], w.lists[i*len(query):][:len(query)]); len(w.cursors) == 0 {
			continue
		}
		if goal.Filter != nil {
			if w.allowed, w.best.err = goal.Filter.in(w.part.Segment); w.best.err != nil {
				break
			}
		}
		w.searchPart()
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	return w.best.results(c)
}

// release drops the searcher's hold on the index.
func (w *searcher) release() {
	w.c, w.goal, w.part, w.allowed = call.Call{}, Goal{}, nil, nil
	clear(w.lists)
	clear(w.cursors[:cap(w.cursors)])
	clear(w.probes[:cap(w.probes)])
	clear(w.best.found)
}

// weigh finds the query's lists, and its weights among the live documents.
func (w *searcher) weigh(s *Collection, query []Term) error {
	w.lists, w.weights = resize(w.lists, len(s.parts)*len(query)), w.weights[:0]
	for j, term := range query {
		docs := 0
		for i := range s.parts {
			l, err := s.parts[i].list(term.Text)
			if err != nil {
				return err
			}
			if w.lists[i*len(query)+j] = nil; l == nil {
				continue
			}
			if live := s.parts[i].live(l); live > 0 {
				w.lists[i*len(query)+j], docs = l, docs+live
			}
		}
		w.weights = append(w.weights, float64(term.Count)*Rarity(s.docs, docs))
	}
	return nil
}

// load lays the query out for a segment.
func (w *searcher) load(p *part, lists []*list) {
	w.part, w.cursors, w.byWeight = p, w.cursors[:0], w.byWeight[:0]
	for j, l := range lists {
		if l != nil {
			w.cursors = append(w.cursors, cursor{list: l, weight: w.weights[j]})
		}
	}
	for i := range w.cursors {
		w.byWeight = append(w.byWeight, &w.cursors[i])
	}
	slices.SortStableFunc(w.byWeight, func(a, b *cursor) int { return cmp.Compare(b.weight, a.weight) })
	var rest float32
	for place, c := range slices.Backward(w.byWeight) {
		var most float32
		for i := range c.containers {
			most = max(most, w.boundsIn(c.containers[i].window).of[c.containers[i].most])
		}
		rest += float32(c.weight) * most
		c.place, c.rest = place, rest
	}
	// A bound on a score is made of m products and at most 2m sums and differences, none above rest. Each
	// is off by at most 2^-24 of that, and the factors of the products and the threshold by 4 times that in all.
	w.slack = float64(rest) * float64(3*len(w.cursors)+4) * 0x1p-24
}

// threshold returns what a bound, with its roundings, must reach for a document to have a chance.
func (w *searcher) threshold() float32 {
	if !w.best.isFull() {
		return float32(math.Inf(-1))
	}
	return float32(w.best.found[0].score - w.slack)
}

func (w *searcher) isOver() bool { return w.best.err != nil || w.c.Context().Err() != nil }

func (w *searcher) rewind() {
	for i := range w.cursors {
		w.cursors[i].at = 0
	}
}

// searchPart chooses where a segment's candidates come from.
func (w *searcher) searchPart() {
	// Each leader is held against all lighter terms, which is quadratic.
	const mostLeaders = 5
	if w.goal.forced == byFilter || w.goal.forced == cheapest && w.allowed != nil && w.isNarrow() {
		w.followFilter()
		return
	}
	for place := 0; place < len(w.byWeight) && w.byWeight[place].rest >= w.threshold() && !w.isOver(); place++ {
		last := place + mostLeaders
		areMany := place > 0 && last < len(w.byWeight) && w.byWeight[last].rest >= w.threshold()
		if w.rewind(); w.goal.forced == byAccumulating || w.goal.forced == cheapest && areMany {
			w.accumulate(place)
			return
		}
		w.lead(place)
	}
}

// isNarrow reports whether it is quicker to look up all that the filter allows than to
// skip by the low threshold that so few documents give.
func (w *searcher) isNarrow() bool {
	postings := 0
	for i := range w.cursors {
		postings += w.cursors[i].size
	}
	return len(w.allowed.docs)*len(w.cursors)*16 < postings
}

// followFilter takes the documents that the filter allows for candidates.
func (w *searcher) followFilter() {
	for docs := w.allowed.docs; len(docs) > 0 && !w.isOver(); {
		w.enter(int32(docs[0]/postings.Window), 0)
		n, size := 0, min(w.nextPace(), len(docs))
		for ; n < size && docs[n]/postings.Window == int(w.window); n++ {
			w.docs[n], w.sums[n] = uint16(docs[n]), 0
		}
		w.sieve(n, w.probes, 0)
		docs = docs[n:]
	}
}

func (w *searcher) nextPace() int {
	pace := w.pace
	w.pace = min(batchSize, pace+pace/2)
	return pace
}
