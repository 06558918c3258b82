package search

import (
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// stored is what a table needs to be searched where it lies in a file. There every column is
// a posting list, and a list or a row is verified before it is read. The frequent columns
// are still summed as panels would be, so every distance has the bits that it has in memory.
// Once searches have paid for it and it fits, a table in memory takes over.
type stored[T Float] struct {
	tableSections
	frequent     []columnInfo    // the lists of the columns that panels would hold
	verified     []atomic.Uint64 // a bit for each column's list
	rowsVerified atomic.Bool     // all of them
	loaded       atomic.Pointer[Table[T]]
}

// current returns the table that is to be searched for a segment.
func (s *Segment[T]) current() *Table[T] {
	if s.stored != nil {
		if t := s.stored.loaded.Load(); t != nil {
			return t
		}
	}
	return s.Table
}

// current returns the collection with the current table of each segment.
func (s Collection[T]) current() *Collection[T] {
	s.Segments = slices.Clone(s.Segments)
	for i := range s.Segments {
		s.Segments[i].Table = s.Segments[i].current()
	}
	return &s
}

// loadIntoMemory leaves as much room as it takes, for the rows stay in the file's cache.
func (t *Table[T]) loadIntoMemory(c call.Call) error {
	if err := c.Afford(t.size(), 2*len(memory.Bytes(t.postings[:1]))); err != nil {
		return err
	}
	if err := t.verifyRows(c); err != nil {
		return err
	}
	loaded, err := NewTable(c, t.metric, t.Matrix)
	if err == nil {
		loaded.origin = t.stored
		t.stored.loaded.Store(loaded)
	}
	return err
}

// prepareSelfSearch makes the rows of stored tables fit to be queries. So many pay for a table in memory.
func (s *Collection[T]) prepareSelfSearch(c call.Call) error {
	for _, own := range s.Segments {
		if own.stored == nil {
			continue
		}
		if err := own.verifyRows(c); err != nil {
			return err
		}
		own.invest(c, own.due(savings{table: costOfTable * float64(own.size())}))
	}
	return nil
}

// storedCost is what a finished query took in a stored table.
func (w *Worker[T]) storedCost(q *query[T]) float64 {
	cost := q.cost
	for _, info := range q.infos {
		if info.at < 0 && q.hasBegun {
			cost += costPerPosting * float64(info.count)
		}
	}
	return cost
}

// listOf returns the posting list of a stored column, from what [columnInfo] or an entry says of its place.
func (t *Table[T]) listOf(info columnInfo) columnInfo {
	if info.at < 0 {
		return t.stored.frequent[^info.at/t.columnStride]
	}
	return info
}

// addStoredStrip adds a query's entries in one strip to a block, from the lists.
func (w *Worker[T]) addStoredStrip(op score.Op, b block[T], entries []score.Entry[T]) {
	t, cursors := w.table, w.essential[:0]
	for _, e := range entries {
		list := t.listOf(columnInfo{at: ^int(e.At)})
		before := postingsBefore(t.postings[list.at:][:list.count], b.first)
		cursors = append(cursors, score.Cursor[T]{At: list.at + before, Weight: e.Value})
	}
	w.essential = cursors
	spare := w.spares[1][:len(b.sums)]
	score.Scatter(op, t.metric.P, spare, b.first, t.postings, cursors)
	moveSums(b.sums, spare)
}

// verifyLists makes the lists of some columns fit for assembly, and that of the blank rows.
func (t *Table[T]) verifyLists(infos []columnInfo) error {
	for _, info := range infos {
		if err := t.verifyList(info); err != nil {
			return err
		}
	}
	return t.verifyList(t.infos[t.columns.count])
}

func (t *Table[T]) verifyList(info columnInfo) error {
	word, bit := &t.stored.verified[info.number>>6], uint64(1)<<(info.number&63)
	if info.count == 0 || word.Load()&bit != 0 {
		return nil
	}
	at := t.listOf(info).at
	words, err := indexfile.Slice[T](&t.stored.postings, 2*at, 2*(at+int(info.count)+1))
	if err != nil {
		return err
	}
	list, last := score.Entries(words), int32(-1)
	valid, signed := list[info.count].At == score.End, t.Traits.Signed || t.metric.Kind == metric.Correlation
	for _, e := range list[:info.count] {
		valid, last = valid && e.At > last && e.Value*0 == 0 && (signed || e.Value >= 0), e.At
	}
	if !valid || int(last) >= t.Rows() {
		return t.stored.postings.Damaged("the postings of a column are not valid")
	}
	word.Or(bit)
	return nil
}

// mayRead reports whether a row of the table is sound. If not, the search will fail.
func (w *Worker[T]) mayRead(row int) bool {
	if s := w.table.stored; s != nil && w.damage == nil && !s.rowsVerified.Load() {
		w.damage = w.table.verifyRow(row)
	}
	return w.damage == nil
}

func (t *Table[T]) verifyRow(row int) error {
	lo, hi := t.Span(row)
	values, err := indexfile.Slice[T](&t.stored.values, lo, hi)
	if err != nil {
		return err
	}
	size := t.stored.columns.Size() / max(1, len(t.Values))
	if _, err := t.stored.columns.Bytes(lo*size, hi*size); err != nil {
		return err
	}
	traits, refused := metric.Survey(t.metric, values)
	valid, last := refused < 0 && (lo == hi || t.Traits.And(traits) == t.Traits), -1
	for at := lo; at < hi; at++ {
		valid, last = valid && t.Columns.At(at) > last, t.Columns.At(at)
	}
	if !valid || last >= t.metric.Width {
		return t.stored.values.Damaged("the entries of a row are not valid")
	}
	return nil
}

// verifyRows makes all rows of any table fit to be read.
func (t *Table[T]) verifyRows(c call.Call) error {
	const grain = 1 << 12
	if t.stored == nil || t.stored.rowsVerified.Load() {
		return nil
	}
	err := c.Try(t.Rows()/grain+1, func(_, task int) (err error) {
		for row := task * grain; row < min(t.Rows(), (task+1)*grain) && err == nil; row++ {
			err = t.verifyRow(row)
		}
		return err
	})
	if err == nil {
		t.stored.rowsVerified.Store(true)
	}
	return err
}
