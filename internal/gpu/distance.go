package gpu

import (
	"math"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// In multiply-adds for each row of the table: a query before its first entry, and
	// an entry of a pair that is refined, which takes two binary searches.
	queryWork, refinedEntryWork = 4, 16
	// Where queries are few, the rows are cut into parts until each multiprocessor has this many tasks.
	tasksPerCore = 64
	mostParts    = 512

	cursorBytes   = 24 // of a Cursor
	neighborBytes = 16 // of a Neighbor, and at most of a Candidate
	mostKAtHand   = 32 // that a warp selects in shared memory: kSharedCandidates - kWarp
	lengthKeys    = 256
)

// These are Pairing in distance_scorer.cuh, and Batch, Goal and Lists in distance.cu.
type (
	pairingArg struct {
		metric      metricArg
		largestNorm float64
		negative    bool
	}
	batchArg struct {
		queries                           rowsArg
		pairing                           pairingArg
		order, cursors                    backend.Address
		first, count, firstEntry, entries int
		parts, partRows                   int
	}
	goalArg struct {
		radius                 float64
		allowed                backend.Address
		k                      int32
		overlapping, skipsSelf bool
	}
	listsArg struct {
		items, starts, sizes backend.Address
		room                 int
	}
)

func (b *batchArg) tasks() int { return b.count * b.parts }

// rowWork returns what one row of the table may cost some queries with so many entries in all.
func (w *weighedRows) rowWork(queries, entries int) int {
	if kind := w.metric.Kind; kind == metric.Chebyshev || kind == metric.KL { // They may refine most pairs.
		entries = refinedEntryWork * (entries + queries*(w.nnz/w.stride))
	}
	return queries*queryWork + entries
}

// nextBatch takes from 1 to most queries from first on, where each task needs
// taskBytes of scratch memory besides its cursors.
func (w *weighedRows) nextBatch(q *queue, queries *weighedRows, first, most, taskBytes int) batchArg {
	b := batchArg{
		queries: queries.rows, first: first, firstEntry: queries.entriesBefore(first),
		pairing: pairingArg{w.metricArg(), w.survey.largestNorm, w.survey.negative|queries.survey.negative != 0},
	}
	entriesOf := func(count int) int { return queries.entriesBefore(first+count) - b.firstEntry }
	partsThatFit := func(count int) int {
		return min(q.budget()/taskBytes/count, q.budget()/cursorBytes/max(1, entriesOf(count)))
	}
	b.count = max(1, sort.Search(most, func(i int) bool {
		return partsThatFit(i+1) == 0 || w.rowWork(i+1, entriesOf(i+1)) > q.launchWork/w.stride
	}))
	b.entries = entriesOf(b.count)

	parts := min(ceilDiv(tasksPerCore*q.Properties.Multiprocessors, b.count), mostParts, max(1, partsThatFit(b.count)))
	b.partRows = ceilDiv(w.stride/w.tileRows(), parts) * w.tileRows()
	b.parts = ceilDiv(w.stride, b.partRows)
	b.cursors = q.scratch(b.parts*b.entries, cursorBytes)
	if warpEach(b.count).x > 1 {
		keys, sorted := q.scratch(b.count, 4), q.scratch(b.count, 4)
		b.order = q.scratch(b.count, 4)
		q.launch(kernelFor("distance", "length_keys"), q.over(b.count), keys, b.queries.pointers, first, b.count)
		q.sort(element.Int32, sorted, b.order, keys, b.count, lengthKeys)
	}
	return b
}

// Pairwise implements backend.WeighedRows.
func (w *weighedRows) Pairwise(
	c call.Call, dst *backend.Array, queries backend.WeighedRows, first int, meter *call.Meter,
) error {
	for done := 0; done < dst.Shape[0]; {
		var b batchArg
		if err := w.device.run(c, func(q *queue) {
			b = w.nextBatch(q, queries.(*weighedRows), first+done, dst.Shape[0]-done, element.Int32.Size())
			out := dst.Address() + backend.Address(done*dst.Strides[0]*dst.Type.Size())
			q.launch(kernelFor("distance", "pairwise", dst.Type), warpEach(b.tasks()),
				w.tableArg, b, out, dst.Strides[0], dst.Strides[1])
		}); err != nil {
			return err
		}
		done += b.count
		meter.Add(b.count)
	}
	return nil
}

// A search is one call of Search.
type search struct {
	*queue
	table, queries *weighedRows
	goal           goalArg
	allocate       backend.ListAllocator
	// Where k sets no bound on the lists, a first sweep counts them.
	counts bool
	paused bool // by allocate
}

// Search implements backend.WeighedRows.
func (w *weighedRows) Search(
	c call.Call, queries backend.WeighedRows, first int, goal backend.SearchGoal, allocate backend.ListAllocator,
) error {
	return w.device.run(c, func(q *queue) {
		s := search{
			queue: q, table: w, queries: queries.(*weighedRows), allocate: allocate, counts: goal.K >= w.rows.count,
			goal: goalArg{goal.Radius, q.scratch(len(goal.Allowed), 4), math.MaxInt32, goal.Overlapping, goal.SkipsSelf},
		}
		if !s.counts {
			s.goal.k = int32(goal.K)
		}
		q.upload(s.goal.allowed, memory.Bytes(goal.Allowed))
		for most, end := math.MaxInt, s.queries.rows.count; first < end && !s.paused && q.ok(); {
			q.scope(func() {
				var done int
				done, most = s.batch(first, min(most, end-first))
				first += done
			})
		}
	})
}

// room returns the length of a task's list where it has so many rows to choose from.
func (s *search) room(rows int) int {
	if s.goal.k <= mostKAtHand {
		return int(s.goal.k)
	}
	return min(2*int(s.goal.k), rows)
}

// batch searches for at most so many queries, and returns how many it did and
// how many to try next. It does none where their lists prove too long.
func (s *search) batch(first, most int) (done, next int) {
	taskBytes := neighborBytes
	if !s.counts {
		taskBytes *= s.room(s.table.rows.count)
	}
	t := s.table.valueType()
	b := s.table.nextBatch(s.queue, s.queries, first, most, taskBytes)
	lists := listsArg{sizes: s.scratch(b.tasks(), 4), room: s.room(b.partRows)}
	sweep := func() {
		s.launch(kernelFor("distance", "search", t), warpEach(b.tasks()), s.table.tableArg, b, s.goal, lists)
	}
	items, next := b.tasks()*lists.room, math.MaxInt
	if s.counts {
		sweep()
		lists.starts = s.startsOf(lists.sizes, b.tasks(), 1)
		total := make([]int64, 1)
		s.download(memory.Bytes(total), lists.starts+backend.Address(8*b.tasks()))
		items = int(total[0])
		// Aiming at half of what fits leaves room for longer lists among the next queries.
		fit := s.budget() / neighborBytes
		next = max(1, b.count*fit/2/max(items, 1))
		if items > fit && b.count > 1 {
			return 0, next
		}
	}
	if items > 0 {
		lists.items = s.scratch(items, 2*t.Size())
		sweep()
	}
	s.deliver(&b, lists)
	return b.count, next
}

// startsOf returns where each group of lists starts if they lie end to end,
// each cut to k, and then where the last one ends.
func (s *search) startsOf(sizes backend.Address, groups, group int) backend.Address {
	starts := s.scratch(groups+1, 8)
	s.launch(kernelFor("distance", "total_sizes"), s.over(groups+1), starts, sizes, groups, group, int(s.goal.k))
	s.prefixSum(element.Int64, starts, groups+1)
	return starts
}

// deliver merges each query's lists and copies them to the host.
func (s *search) deliver(b *batchArg, lists listsArg) {
	starts := s.startsOf(lists.sizes, b.count, b.parts)
	onHost, err := call.Make[int64](s.call, b.count+1)
	s.fail(err)
	if s.download(memory.Bytes(onHost), starts); !s.ok() {
		return
	}
	merged := s.scratch(int(onHost[b.count]), neighborBytes)
	s.launch(kernelFor("distance", "merge_lists", s.table.valueType()), warpEach(b.tasks()),
		merged, starts, lists, b.count, b.parts, b.pairing.metric.kind)
	dst, more, err := s.allocate(onHost)
	s.paused = !more
	s.fail(err)
	s.download(dst, merged)
}
