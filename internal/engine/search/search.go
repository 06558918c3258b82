package search

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/segment"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Goal says which rows a search wants.
type Goal struct {
	K           int     // the most rows for a query
	Radius      float64 // the largest distance, negated where larger is nearer
	Overlapping bool    // only rows that share a column with the query
	Allowed     *Subset // if not nil, only these rows
	IncludeSelf bool    // where the queries are the collection's own rows

	deleted segment.Bits
	from    int       // earlier rows are not searched, but may be hints
	join    *selfJoin // of the one table, whose rows are the queries
	forced  way       // for tests
}

// A Neighbor is a row that was found, and its distance.
type Neighbor[T Float] struct {
	Row      int
	Distance T
}

// searching is the part of a worker that only searches need.
type searching[T Float] struct {
	goal       Goal
	forced     way
	selections []selection[T]
	offset     int // the number of the table's first row
	sign       T
	floor      T    // a sum must be above it
	mask       bool // whether overlap needs a pass of its own
	signed     bool // whether a weight may be negative

	met         marks // the rows that a way has dealt with
	least       []T
	rewound     []score.Cursor[T]
	someRows    []int
	someNumbers []int32
	rescoring[T]
	skipping[T]
	prober

	work              work
	thresholds        thresholds // of the last task
	attempts, unnoted int        // counts of queries, to pick one in so many
	probingGain       float64    // of late, for each top k
	forgone           savings
	saved             []savings // by segment, since the batch last asked
}

// A task is some queries. If they are the collection's own rows, those of the
// matrix are numbered from self, which is otherwise negative.
type task[T Float] struct {
	Group[T]
	self        int
	inbox       *inbox[T] // if not nil, it has the hints for the rows before goal.from
	postsInScan bool      // whether every query must scan, to leave hints for a top k
}

// SearchOne returns the neighbours of the one row of a checked matrix. It allocates only those.
func (s *Collection[T]) SearchOne(c call.Call, goal Goal, query *Matrix[T]) ([]Neighbor[T], error) {
	w := s.workers.Get().(*Worker[T])
	err := w.search(c, s, s.inSlots(goal), task[T]{Group: Group[T]{Queries: query, Hi: 1}, self: -1})
	var list []Neighbor[T]
	if err == nil {
		list, err = call.Make[Neighbor[T]](c, len(w.selections[0].found))
	}
	if err == nil {
		w.deliver(list, 0)
		s.renumber(list)
		s.investLater(c)
	}
	s.workers.Put(w) // Not after a panic, which could leave sums uncleared.
	return list, err
}

// investLater has the background build what past searches have paid for.
func (s *Collection[T]) investLater(c call.Call) {
	for _, segment := range s.Segments {
		t := segment.current()
		if changed := &t.ledger.changed; !changed.Load() || !changed.Swap(false) {
			continue
		}
		if due := t.due(savings{}); due != (investment{}) {
			s.background.start(c, investor(t, due))
		}
	}
}

func investor[T Float](t *Table[T], due investment) func(call.Call) {
	return func(c call.Call) { t.invest(c, due) }
}

// search fills one selection for each query of a task.
func (w *Worker[T]) search(c call.Call, s *Collection[T], goal Goal, t task[T]) error {
	w.goal, w.forced, w.sign = goal, goal.forced, T(s.Metric.Sign())
	w.thresholds = thresholds{least: math.Inf(1)}
	w.selections, w.saved = resize(w.selections, t.Hi-t.Lo), resize(w.saved, len(s.Segments))
	for i := range w.selections {
		self, isOwn := t.self+t.row(i), t.self >= 0
		if w.selections[i].reset(&w.goal, -1); isOwn && !goal.IncludeSelf {
			w.selections[i].self = self
		}
		w.selections[i].closed = isOwn && s.deleted.Has(self)
	}
	defer w.release()
	for i, segment := range s.Segments {
		w.forgone = savings{}
		if w.load(c, segment.current(), t.Group, goal.Overlapping); w.damage == nil {
			w.searchTable(segment.First, t)
		}
		if w.damage != nil {
			return c.Wrap(w.damage)
		}
		if w.saved[i] = w.forgone; w.forgone != (savings{}) {
			w.table.note(&w.forgone)
		}
	}
	for i := range w.selections {
		if err := w.selections[i].err; err != nil {
			return err
		}
	}
	return c.Err()
}

// searchTable offers the loaded table's rows, which are numbered from offset.
func (w *Worker[T]) searchTable(offset int, task task[T]) {
	t := w.table
	traits := t.Traits.And(w.queries.Traits)
	w.offset, w.floor, w.mask = offset, T(math.Inf(-1)), false
	w.signed = traits.Signed || t.metric.Kind == metric.Correlation
	if w.goal.Overlapping {
		if w.mask = !t.metric.ScoreShowsOverlap(traits); !w.mask {
			w.floor = 0
		}
	}
	isWanted := w.nextWanted(0) < t.Rows()
	for i := range w.group {
		q := &w.group[i]
		q.selection = &w.selections[i]
		if task.inbox != nil && !q.closed {
			w.offerHints(q, task.inbox.appendHints(w.someRows[:0], task.self+q.row, offset, min(offset+t.Rows(), w.goal.from)))
		}
		if task.postsInScan {
			if q.class == metric.Irregular { // It has no scores.
				task.inbox.room.Store(-1)
			}
			q.done, q.cost = q.done || !isWanted || q.closed, w.scanCost(q)
			continue
		}
		q.done = q.done || !isWanted || w.isSettled(q) || w.goal.Overlapping && q.class == metric.Blank
		q.done = q.done || w.c.Context().Err() != nil || w.skip(q)
	}
	w.scan(task)
	for i := range w.group {
		q := &w.group[i]
		w.offerIrregular(q)
		w.noteForgone(q)
	}
}

// offerIrregular offers the pairs that have no score.
func (w *Worker[T]) offerIrregular(q *query[T]) {
	if q.class == metric.Irregular {
		for row := w.nextWanted(0); row < w.table.Rows() && !w.isSettled(q); row = w.nextWanted(row + 1) {
			if q.admits(w.offset + row) {
				w.offerExact(q, row)
			}
		}
		return
	}
	for _, row := range w.table.irregular {
		if q.admits(w.offset + int(row)) {
			w.offerExact(q, int(row))
		}
	}
}

// offerHints offers some rows of the table that come before goal.from.
func (w *Worker[T]) offerHints(q *query[T], rows []int) {
	w.someRows = rows
	w.eachFetched(rows, func(i int) bool {
		if q.class == metric.Irregular || w.table.isIrregular(rows[i]) {
			w.offerExact(q, rows[i])
		} else {
			w.offerRow(q, rows[i])
		}
		return true
	})
}

// restart undoes a way's work on the table, but keeps the bound that it found.
func (w *Worker[T]) restart(q *query[T]) { q.restart(max(w.offset, w.goal.from)) }

// rewindAll moves a query's cursors back to the start of their lists.
func (w *Worker[T]) rewindAll(q *query[T]) {
	cursors := w.cursorsOf(q)
	if q.class == metric.Blank && len(cursors) > 0 {
		cursors[0].At = w.table.infos[w.table.columns.count].at
	}
	for _, info := range q.infos {
		if info.at > 0 {
			cursors[0].At, cursors = info.at, cursors[1:]
		}
	}
}

// tieFilter is the filter for rows that come in no order: it passes ties with the
// farthest row too. It leaves overlap to the caller.
func (w *Worker[T]) tieFilter(q *query[T]) score.Filter[T] {
	distance := w.sign * q.reach()
	return q.Filter(distance, q.KeyOf(distance, true), true)
}

// candidateOf returns a regular row with a score as a candidate, unless it is sure not to be wanted.
func (w *Worker[T]) candidateOf(q *query[T], row int, sum, norm T) (candidate[T], bool) {
	if key := q.Key(sum, norm); key >= q.RefineBelow {
		return candidate[T]{w.sign * q.Distance(sum, norm), key, w.offset + row}, true
	}
	if f := w.tieFilter(q); !f.Passes(sum, norm, 0) {
		return candidate[T]{}, false
	}
	distance, _ := w.exactDistance(q, row)
	return candidate[T]{w.sign * distance, T(math.NaN()), w.offset + row}, true
}

// deliver ends a query of the task, and fills a list as long as its selection.
func (w *Worker[T]) deliver(list []Neighbor[T], query int) {
	for i, c := range w.selections[query].sorted() {
		list[i] = Neighbor[T]{c.row, w.sign * c.rank}
	}
}
