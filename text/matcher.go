package text

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// A matcher searches once for each class of equal rows on the left, and gives each
// row its own list.
type matcher struct {
	*corpus
	left, right *classes
	k           int
	least       float32
	self        bool
	visit       func(first int, lists [][]Hit) error
	keep        bool // whether visit keeps the lists

	index *distance.Index[float32]
	// The classes on the left that have several rows, in order, and a query for each.
	repeated        []int
	repeatedQueries *sparse.Compressed[float32]
	// The best rows of classes that have rows to come, while there is room for them.
	remembered     map[int][]Hit
	rememberedHits int
	best           []Hit

	first int     // the row of the first list
	lists [][]Hit // that visit has not had yet
	hits  []Hit   // their memory
}

const hitsPerBlock, listsPerBlock, mostRememberedHits = 1 << 18, 1 << 12, 1 << 22

// wanted is how many rows a class needs, since one may be the query itself.
func (m *matcher) wanted() int {
	if m.self {
		return m.k + 1
	}
	return m.k
}

// hold returns the lists that run is to fill. Their hits come in pieces too small for
// the checks of single allocations, so it checks their sum.
func (m *matcher) hold() ([][]Hit, error) {
	const hitBytes = int(unsafe.Sizeof(Hit{}))
	sure := 0
	for class := 0; m.self && class < m.left.len(); class++ { // Repeats match each other.
		repeats := len(m.left.rowsOf(class))
		sure += repeats * min(m.k, repeats-1)
	}
	if err := m.c.Afford(sure, hitBytes); err != nil {
		return nil, err
	}
	held, err := call.Make[[]Hit](m.c, len(m.left.classOf))
	hits := 0
	m.keep, m.visit = true, func(first int, lists [][]Hit) error {
		copy(held[first:], lists)
		before := hits
		for _, list := range lists {
			hits += len(list)
		}
		if _, err := m.c.Bytes(hits, hitBytes); err != nil || hits/hitsPerBlock == before/hitsPerBlock {
			return err
		}
		if memory.Check(8*hitsPerBlock*hitBytes) != nil {
			return m.c.Errorf(fault.TooLarge, "the result is too large: memory is full after %d matches", hits)
		}
		return nil
	}
	return held, err
}

func (m *matcher) run(meter *call.Meter) (err error) {
	if m.left.len() == 0 || m.right.len() == 0 {
		if m.lists, err = call.Make[[]Hit](m.c, len(m.left.classOf)); err != nil {
			return err
		}
		return m.flush()
	}
	data, queries, err := m.takeRows()
	if err == nil {
		m.index, err = distance.NewIndex(m.c.Context(), data, distance.Cosine, m.c.Resources()...)
	}
	if err != nil {
		return m.c.Wrap(err)
	}
	defer m.index.Free()
	m.remembered = map[int][]Hit{}
	var ownErr error // It may be the visitor's, which is returned as it is.
	visit := func(first int, lists [][]distance.Neighbor[float32]) error {
		ownErr = m.spread(first, lists)
		meter.Add(len(lists))
		return ownErr
	}
	if m.self {
		err = m.index.NearestSelfBlocks(m.c.Context(), m.wanted(), visit, append(m.searching(m.least), distance.IncludeSelf())...)
	} else {
		err = m.index.NearestBlocks(m.c.Context(), queries, m.wanted(), visit, m.searching(m.least)...)
	}
	return cmp.Or(ownErr, m.c.Wrap(err))
}

// takeRows returns a row for each class on the right and, unless they are the same, on the left. It lets
// go of the corpus's own matrix, which would otherwise be a second copy throughout the search.
func (m *matcher) takeRows() (data, queries *sparse.Compressed[float32], err error) {
	var rows []int
	for class, first := range m.left.firsts {
		if len(m.left.rowsOf(class)) > 1 {
			m.repeated, rows = append(m.repeated, class), append(rows, first)
		}
	}
	if m.repeatedQueries, err = m.gather(rows); err == nil {
		data, err = m.gather(m.right.firsts)
	}
	if err == nil && !m.self {
		queries, err = m.gather(m.left.firsts)
	}
	*m.corpus = corpus{c: m.c}
	return data, queries, err
}

// spread hands over the rows before the first of the next class, given the nearest
// classes of those from first on.
func (m *matcher) spread(first int, lists [][]distance.Neighbor[float32]) error {
	end := len(m.left.classOf)
	if next := first + len(lists); next < m.left.len() {
		end = m.left.rowsOf(next)[0]
	}
	for row := m.first + len(m.lists); row < end; row++ {
		best, err := m.bestFor(row, first, lists)
		if err == nil {
			err = m.add(row, best)
		}
		if err != nil {
			return err
		}
	}
	return m.flush()
}

// bestFor returns the best rows for a row's class.
func (m *matcher) bestFor(row, first int, lists [][]distance.Neighbor[float32]) ([]Hit, error) {
	class := m.left.classOf[row]
	if class < 0 {
		return nil, nil
	}
	rows := m.left.rowsOf(class)
	isLast := row == rows[len(rows)-1]
	if row != rows[0] {
		if best, ok := m.remembered[class]; ok {
			if isLast {
				delete(m.remembered, class)
				m.rememberedHits -= len(best)
			}
			return best, nil
		}
	}
	if class < first { // There was no room to remember it.
		at, _ := slices.BinarySearch(m.repeated, class)
		query, err := m.repeatedQueries.GatherRows(m.c.Context(), []int{at}, m.c.Resources()...)
		if err == nil {
			lists, err = m.index.Nearest(m.c.Context(), query, m.wanted(), m.searching(m.least)...)
		}
		if first = class; err != nil {
			return nil, m.c.Wrap(err)
		}
	}
	m.best = m.bestRows(m.best[:0], lists[class-first])
	if !isLast && m.rememberedHits+len(m.best) <= mostRememberedHits {
		m.remembered[class], m.rememberedHits = slices.Clone(m.best), m.rememberedHits+len(m.best)
	}
	return m.best, nil
}

// add makes the next row's list from the best rows of its class.
func (m *matcher) add(row int, best []Hit) (err error) {
	size := min(m.k, len(best))
	if size > cap(m.hits)-len(m.hits) || len(m.lists) >= listsPerBlock {
		if err := m.flush(); err != nil {
			return err
		}
		if size > cap(m.hits)-len(m.hits) {
			rest := len(m.left.classOf) - row
			if m.hits, err = call.Make[Hit](m.c, max(size, min(hitsPerBlock, m.c.Limit()/64, min(m.k, hitsPerBlock)*rest))); err != nil {
				return err
			}
			m.hits = m.hits[:0]
		}
	}
	start := len(m.hits)
	for _, hit := range best {
		if len(m.hits)-start < size && (!m.self || hit.Row != row) {
			m.hits = append(m.hits, hit)
		}
	}
	m.lists = append(m.lists, slices.Clip(m.hits[start:]))
	return nil
}

func (m *matcher) flush() error {
	err := m.c.Err() // Repeats can make many blocks with no search between them.
	if err == nil && len(m.lists) > 0 {
		err = m.visit(m.first, m.lists)
	}
	if m.first, m.lists = m.first+len(m.lists), m.lists[:0]; !m.keep {
		m.hits = m.hits[:0]
	}
	return err
}

// bestRows turns the nearest classes into the nearest rows.
func (m *matcher) bestRows(best []Hit, list []distance.Neighbor[float32]) []Hit {
	for _, class := range list {
		similarity := 1 - class.Distance
		if similarity < m.least || len(best) >= m.wanted() && similarity < best[len(best)-1].Similarity {
			break
		}
		rows := m.right.rowsOf(class.Row)
		for _, row := range rows[:min(len(rows), m.wanted())] {
			best = append(best, Hit{row, similarity})
		}
	}
	slices.SortFunc(best, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), a.Row-b.Row) })
	return best[:min(len(best), m.wanted())]
}
