package search

import (
	"math"
	"sync"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A Visit takes the lists of some queries, from first on.
type Visit[T Float] func(first int, lists [][]Neighbor[T]) error

// Search finds the neighbours of each row of a checked matrix, or if that is nil of
// each of the collection's own rows. It calls visit in order, on the calling
// goroutine. Unless keep is set, it reuses the lists' memory once visit has returned.
func (s *Collection[T]) Search(c call.Call, goal Goal, queries *Matrix[T], keep bool, visit Visit[T]) error {
	if queries == nil {
		if err := s.prepareSelfSearch(c); err != nil {
			return err
		}
	}
	s, goal = s.current(), s.inSlots(goal)
	b := batch[T]{c: c, rows: s, goal: goal, keep: keep, visit: visit, rooms: make([][]Neighbor[T], c.Threads())}
	b.saved, b.longest = make([]savings, len(s.Segments)), min(goal.K, s.Live)
	b.waveNeighbors = max(1, min(waveBytes, c.Limit()/2)/NeighborBytes)
	b.mostNeighbors = min(c.Limit(), memory.Limit()/4) / (2 * NeighborBytes)
	var err error
	if queries != nil {
		b.start(queries.Rows())
		err = b.run(queries, -1)
	} else {
		b.start(s.slots)
		numbered := &numberedVisit[T]{rows: s, visit: visit}
		b.visit = numbered.take
		b.inbox = newInbox(c, s, goal)
		b.posts = b.inbox != nil
		b.mayJoin = len(s.Segments) == 1 && s.Metric.IsSymmetric() && goal.Allowed == nil
		for i := 0; i < len(s.Segments) && err == nil; i++ {
			err = b.run(&s.Segments[i].Matrix, s.Segments[i].First)
		}
		if err == nil {
			err = numbered.finish()
		}
	}
	if err != nil {
		return err
	}
	s.investLater(c)
	return c.Err()
}

// NeighborBytes is the size of a Neighbor.
const NeighborBytes = int(unsafe.Sizeof(Neighbor[float64]{}))

const (
	waveBytes = 16 << 20 // A wave takes no more groups once its lists are this large.
	// The first wave shows what is worth building. Each is a few times the last.
	firstQueriesPerThread, waveGrowth, longestWave = 64, 8, 1 << 17
	leastOrderedWave                               = 1 << 12
)

// A batch takes its queries in waves. All threads share out a wave's groups, and
// between waves the caller gets their lists.
type batch[T Float] struct {
	c     call.Call
	rows  *Collection[T]
	goal  Goal
	keep  bool
	visit Visit[T]
	meter *call.Meter
	rooms [][]Neighbor[T] // by thread, for its lists; the length is in use

	done, total   int // queries
	waveQueries   int
	waveNeighbors int
	mostNeighbors int  // that the running groups may find; each is held twice
	mayJoin       bool // whether a self-join is still to be considered
	inbox         *inbox[T]
	posts         bool // whether waves still leave hints
	neighbors     int  // that they have found so far

	// The wave.
	lists            [][]Neighbor[T]
	mu               sync.Mutex
	first, next, end int      // in the matrix
	order            []uint64 // in which its queries are taken, if not empty
	groupSize        int
	held             int       // neighbours
	longest          int       // what a list is expected to hold at most
	saved            []savings // by segment
	thresholds       thresholds
}

func (b *batch[T]) start(queries int) {
	b.total, b.meter, b.waveQueries = queries, b.c.Meter(queries), b.firstWave()
}

func (b *batch[T]) firstWave() int {
	if len(b.rows.Segments) > 0 && b.rows.Segments[0].isCrowded() {
		return mostCrowdedGroup * b.c.Threads()
	}
	return firstQueriesPerThread * b.c.Threads()
}

func (b *batch[T]) postsNeighbors() bool { return b.posts && !b.inbox.isForTopK() }

// run searches for the rows of a matrix; see task.self.
func (b *batch[T]) run(queries *Matrix[T], self int) error {
	for first := 0; first < queries.Rows(); first = b.end {
		if err := b.wave(queries, self, first); err != nil {
			return err
		}
		count := b.end - first
		if err := b.visit(b.done, b.lists[:count]); err != nil {
			return err
		}
		b.done += count
		if err := b.prepareNext(count); err != nil {
			return err
		}
	}
	return nil
}

// wave fills b.lists for the queries from first up to b.end, which it sets.
func (b *batch[T]) wave(queries *Matrix[T], self, first int) (err error) {
	count := min(b.waveQueries, queries.Rows()-first)
	if b.posts { // Pairs inside a wave are considered twice.
		count = min(count, max(b.firstWave(), b.total/32))
	}
	if b.lists, err = call.Grow(b.c, b.lists[:0], count); err != nil {
		return err
	}
	b.lists, b.first, b.next, b.end, b.held, b.groupSize = b.lists[:count], first, first, first+count, 0, count
	if len(b.rows.Segments) > 0 {
		b.groupSize = b.rows.Segments[0].GroupSize(queries, count, b.c.Threads())
	}
	if b.order = b.order[:0]; b.gainsByLocality(count) {
		t := b.rows.Segments[0]
		if b.order, err = t.byLocality(b.c, t.prefixes.Load(), queries, first, b.end, b.order); err != nil {
			return err
		}
	}
	goal := b.goal
	b.thresholds = thresholds{least: math.Inf(1)}
	if b.postsNeighbors() {
		goal.Radius = b.inbox.widen(goal.Radius)
	}
	err = b.c.Try(min(len(b.rooms), count), func(_, i int) (err error) {
		w, room := b.rows.workers.Get().(*Worker[T]), &b.rooms[i]
		if !b.keep {
			*room = (*room)[:0]
		}
		t := task[T]{Group: Group[T]{Queries: queries}, self: self, inbox: b.inbox, postsInScan: b.posts && b.inbox.isForTopK()}
		for err == nil && b.claim(&t) {
			if err = w.search(b.c, b.rows, goal, t); err == nil {
				err = b.collect(w, room, t)
			}
		}
		b.rows.workers.Put(w) // Not after a panic, which could leave sums uncleared.
		if err != nil {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.held = math.MaxInt / 2
		}
		return err
	})
	b.end = b.next
	return err
}

// gainsByLocality reports whether a wave of so many queries should be reordered. It must
// be sure to take them all.
func (b *batch[T]) gainsByLocality(count int) bool {
	probes := len(b.rows.Segments) > 0 && b.rows.Segments[0].prefixes.Load() != nil && b.goal.join == nil
	return probes && count >= leastOrderedWave && b.goal.K <= b.waveNeighbors/count
}

// claim sets a task to the wave's next group, and reports whether there is one.
func (b *batch[T]) claim(t *task[T]) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == b.end || b.held > b.waveNeighbors {
		return false
	}
	// Lists should be as long as of late, but must fit even if they are suddenly as long as can be.
	expected, sure := b.waveNeighbors/max(1, b.longest), b.mostNeighbors/max(1, min(b.goal.K, b.rows.Live))
	size := min(b.groupSize, max(1, min(expected, sure)/len(b.rooms)))
	t.Lo, t.Hi = b.next, min(b.end, b.next+size)
	if b.next = t.Hi; len(b.order) > 0 {
		t.order = b.order[t.Lo-b.first : t.Hi-b.first]
	}
	return true
}

// collect takes the results of a task from its worker.
func (b *batch[T]) collect(w *Worker[T], room *[]Neighbor[T], t task[T]) (err error) {
	total, longest := 0, 0
	for i := range w.selections {
		total, longest = total+len(w.selections[i].found), max(longest, len(w.selections[i].found))
	}
	rest := total
	for i := range w.selections {
		count := len(w.selections[i].found)
		if count > cap(*room)-len(*room) {
			size := rest
			if !b.keep {
				size = max(rest, 2*cap(*room))
			}
			if *room, err = call.Make[Neighbor[T]](b.c, max(count, min(size, b.waveNeighbors))); err != nil {
				return err
			}
			*room = (*room)[:0]
		}
		list := (*room)[len(*room):][:count:count]
		*room, rest = (*room)[:len(*room)+count], rest-count
		if w.deliver(list, i); b.postsNeighbors() {
			b.inbox.leaveWithNeighbors(t.self+t.row(i), list)
			list = b.withinRadius(list)
		}
		b.rows.renumber(list)
		b.lists[t.row(i)-b.first] = list
	}
	b.meter.Add(len(w.selections))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held, b.longest = b.held+total, max(longest, b.longest/2)
	b.thresholds = thresholds{min(b.thresholds.least, w.thresholds.least), b.thresholds.sum + w.thresholds.sum, b.thresholds.count + w.thresholds.count}
	for i := range b.saved {
		b.saved[i].add(1, &w.saved[i])
	}
	return nil
}

// withinRadius cuts a list that was found within a wider radius than the goal's.
func (b *batch[T]) withinRadius(list []Neighbor[T]) []Neighbor[T] {
	sign, within := T(b.rows.Metric.Sign()), len(list)
	for within > 0 && sign*list[within-1].Distance > T(b.goal.Radius) {
		within--
	}
	return list[:within:within]
}

// prepareNext follows a wave of so many queries. It builds what will pay if the rest are like them.
func (b *batch[T]) prepareNext(count int) error {
	if b.done == b.total {
		return nil
	}
	if b.mayJoin {
		b.considerJoin(count)
	}
	if b.posts = b.posts && !b.inbox.hasOverflowed(); b.posts {
		// A hint costs a rescoring, so they must stay rare beside the pairs that they spare.
		const leastPairsPerNeighbor = 1 << 11
		b.goal.from, b.neighbors = b.done, b.neighbors+b.held
		b.posts = b.inbox.isForTopK() || float64(b.neighbors)*leastPairsPerNeighbor < float64(b.done)*float64(b.total)
	}
	b.waveQueries = min(longestWave, waveGrowth*b.waveQueries)
	if fit := b.waveNeighbors / max(1, b.goal.K); fit >= leastOrderedWave {
		b.waveQueries = min(b.waveQueries, fit)
	}
	ahead := float64(b.total-b.done) / float64(count)
	if b.posts { // The rest of the rows are half as many on average.
		ahead /= 2
	}
	for i, segment := range b.rows.Segments {
		if b.saved[i] == (savings{}) {
			continue
		}
		var expected savings
		expected.add(ahead, &b.saved[i])
		if due := segment.due(expected); due != (investment{}) {
			segment.invest(b.c, due)
			b.rows = b.rows.current()
			b.posts = b.postsNeighbors() // A top k need no longer scan.
		}
		b.saved[i] = savings{}
	}
	return b.c.Err()
}
