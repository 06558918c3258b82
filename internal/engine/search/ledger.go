package search

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A prefix index has one of so many floors.
const floors = 18

// floorOf stays just below the round thresholds that people ask for.
func floorOf(i int) float64 { return 0.097 + 0.05*float64(i) }

// floorBelow returns the highest floor that serves a threshold of at least the lowest.
func floorBelow(threshold float64) (i int) {
	for i+1 < floors && floorOf(i+1) <= threshold {
		i++
	}
	return i
}

// savings is time, in the unit of the costs, that each structure would save.
type savings struct {
	prefixes          [floors]float64 // by the highest floor that would serve
	maxima, normOrder float64
	table             float64         // in memory, in place of a stored one
	topK              [floors]float64 // the whole cost of such queries, by that floor
}

// add adds a multiple of other savings.
func (s *savings) add(factor float64, other *savings) {
	for i, saved := range other.prefixes {
		s.prefixes[i] += factor * saved
		s.topK[i] += factor * other.topK[i]
	}
	s.maxima, s.normOrder = s.maxima+factor*other.maxima, s.normOrder+factor*other.normOrder
	s.table += factor * other.table
}

// A ledger decides when a table gets the structures that only skipping needs: once
// the time that they would have saved, and will in the running batch, is what they
// cost. As in ski rental, no series of searches then takes much over twice as long as
// it would have with foresight.
type ledger struct {
	changed  atomic.Bool // since it was last looked at
	mu       sync.Mutex
	forgone  savings
	building bool
	failures int // for want of memory; after each, a try must pay four times as well
}

// What building costs, for each entry or row.
const (
	costOfTable       = 15
	costOfRanking     = 20
	costOfPosting     = 30
	costOfMaxima      = 4
	costOfSortingNorm = 40
)

// An investment is the structures that are due.
type investment struct {
	floor                    float64 // of a prefix index, or 0 for none
	maxima, normOrder, table bool
}

// note adds to the time that the table has forgone.
func (t *Table[T]) note(s *savings) {
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	t.ledger.forgone.add(1, s)
	t.ledger.changed.Store(true)
}

// due returns what pays, given the savings still to come. The caller must then
// call invest, unless that is nothing.
func (t *Table[T]) due(ahead savings) (due investment) {
	l := &t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.building {
		return due
	}
	ahead.add(1, &l.forgone)
	ahead.add(math.Pow(4, -float64(l.failures))-1, &ahead)
	entries := float64(len(t.Values))
	if t.stored != nil {
		due.table = t.stored.loaded.Load() == nil && ahead.table > costOfTable*entries
	} else {
		due.floor = ahead.bestFloor(entries, t.prefixes.Load())
		due.maxima = t.maxima.Load() == nil && ahead.maxima > costOfMaxima*entries && due.floor == 0
		due.normOrder = t.byNorm.Load() == nil && ahead.normOrder > costOfSortingNorm*float64(t.Rows())
	}
	l.building = due != investment{}
	return due
}

// bestFloor returns the floor of the prefix index that gains most, or 0 if none gains.
func (s *savings) bestFloor(entries float64, old *prefixIndex) (best float64) {
	saved, mostGain := 0.0, 0.0
	for i := floors - 1; i >= 0; i-- {
		floor := floorOf(i)
		cost := entries * (costOfRanking + costOfPosting*(1-floor*floor))
		if old != nil {
			if cost *= rebuildFactor; floor >= old.floor {
				continue
			}
		}
		// The thresholds of a top k trail off below those of a sample. Each that falls
		// short of the floor costs a scan, and a lower floor costs little.
		for above, share := i, 1.0/4; best > 0 && above < min(i+3, floors); above, share = above+1, share/8 {
			saved += share * s.topK[above]
		}
		if saved += s.prefixes[i]; saved-cost > mostGain {
			best, mostGain = floor, saved-cost
		}
	}
	return best
}

// For a while two indexes take memory, so a second must pay well.
const rebuildFactor = 8

// invest builds what is due. A failure costs only time, so it is no error.
func (t *Table[T]) invest(c call.Call, due investment) {
	var err error
	if due.table {
		err = t.loadIntoMemory(c)
	}
	if due.floor > 0 {
		var x *prefixIndex
		if x, err = newPrefixIndex(c, t, due.floor); err == nil {
			t.prefixes.Store(x)
		}
	}
	if due.maxima && err == nil {
		var m *blockMaxima[T]
		if m, err = newBlockMaxima(c, t); err == nil {
			t.maxima.Store(m)
		}
	}
	if due.normOrder && err == nil {
		var rows *[]int32
		if rows, err = t.sortByNorm(c); err == nil {
			t.byNorm.Store(rows)
		}
	}
	l := &t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.building = false; err != nil && c.Err() == nil {
		l.failures, l.forgone = l.failures+1, savings{}
	}
	if due.floor > 0 && err == nil { // The queries that it serves have no more use for the others.
		l.forgone = savings{}
	}
}

// background builds for the searches that are too small to wait for that.
type background struct {
	ctx     context.Context
	cancel  func()
	mu      sync.Mutex
	running sync.WaitGroup
}

func newBackground() *background {
	b := new(background)
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

// start runs build on a goroutine of its own, with one thread and the memory limit of c.
func (b *background) start(c call.Call, build func(call.Call)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if own := call.New(b.ctx, "search", c.Resources()).Serial(); b.ctx.Err() == nil {
		b.running.Go(func() {
			// No caller could catch a panic here. Searches go on without what was being built.
			defer func() { _ = recover() }()
			build(own)
		})
	}
}

// stop ends all building, and waits for that.
func (b *background) stop() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.running.Wait()
}
