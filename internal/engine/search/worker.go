package search

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Worker holds one thread's scratch space. The zero value is ready to use.
type Worker[T Float] struct {
	c            call.Call
	table        *Table[T]
	queries      *Matrix[T]
	op           score.Op
	group        []query[T]
	wantsOverlap bool // whether it matters which rows share a column with a query
	// Of the group's entries.
	weights []T
	infos   []columnInfo

	cursors []score.Cursor[T]
	ends    []int // of each cursor's list
	// The group's entries in panel columns, strip after strip and query after
	// query, and where each such run begins.
	entries  []score.Entry[T]
	spans    []int32
	unsorted []score.Entry[T]

	sums   []T    // all zero between blocks
	spares [2][]T // and so are these
	hits   []score.Entry[T]
	exact  exactScratch[T]
	damage error // that was found in a stored table

	searching[T]
}

// query is one row of the group, laid out for the table.
type query[T Float] struct {
	metric.Scorer[T]
	position, row int // in the group, and in the matrix of queries
	class         metric.Class
	weights       []T
	infos         []columnInfo // at 0 for the entries that can meet no row
	done          bool         // no more sums are needed

	cursorsFrom, cursorsTo int
	run                    int // cursors that are summed together
	postings               int // in all its lists
	inPanels               int // entries
	// The query's part of a score in the panels is at most
	// panelFactor * the row's length there + panelBound.
	panelFactor, panelBound T

	*selection[T]
	cost               float64 // predicted, of the way that it took without the prefix index
	hasBegun           bool    // its scan
	amidNearDuplicates bool
}

func (q *query[T]) lists() int { return q.cursorsTo - q.cursorsFrom }

func (w *Worker[T]) cursorsOf(q *query[T]) []score.Cursor[T] {
	return w.cursors[q.cursorsFrom:q.cursorsTo]
}

// A Group is the queries from Lo up to Hi.
type Group[T Float] struct {
	Queries *Matrix[T]
	Lo, Hi  int
	order   []uint64 // if not nil, the rows that stand in their place
}

// row returns the row of the group's i-th query.
func (g *Group[T]) row(i int) int {
	if g.order != nil {
		return int(g.order[i])
	}
	return g.Lo + i
}

const mostCrowdedGroup = 256

// GroupSize returns how many queries a worker should take at once, to share out
// the given number of them.
func (t *Table[T]) GroupSize(queries *Matrix[T], rows, threads int) int {
	const mostEntries = 1 << 18 // They stream past every panel, so they should stay in cache.
	most, rounds := 32, 4
	if t.isCrowded() {
		most, rounds = mostCrowdedGroup, 1
	} else if t.prefixes.Load() != nil { // The few queries that still scan should do so together.
		most = mostCrowdedGroup
	}
	most = min(most, max(1, mostEntries/(1+len(queries.Values)/max(queries.Rows(), 1))))
	// Equal groups, as many as keep all threads busy to the end.
	groups := max(rounds, (rows+most*threads-1)/(most*threads)) * threads
	return max(1, (rows+groups-1)/groups)
}

// load lays a group out for a table.
func (w *Worker[T]) load(c call.Call, t *Table[T], g Group[T], wantsOverlap bool) {
	w.c, w.table, w.queries, w.wantsOverlap = c, t, g.Queries, wantsOverlap
	traits := t.Traits.And(g.Queries.Traits)
	w.op = t.metric.Op(traits.Signed)
	w.exact.cancelled, w.exact.longQuery, w.exact.divergence.query, w.described, w.damage = false, nil, nil, nil, nil
	size := g.Hi - g.Lo
	w.group, w.spans, w.infos = resize(w.group, size), resize(w.spans, t.strips()*size+2), w.infos[:0]
	for i := range size { // All columns are looked up at once, so that the cache misses overlap.
		w.infos = t.appendInfos(w.infos, g.Queries.row(g.row(i)).columns)
	}
	if t.stored != nil {
		if w.damage = t.verifyLists(w.infos); w.damage != nil {
			return
		}
	}
	w.weights = resize(w.weights, len(w.infos))
	w.cursors, w.ends, w.unsorted = w.cursors[:0], w.ends[:0], w.unsorted[:0]
	clear(w.spans)
	clear(w.group)
	first := 0
	for i := range w.group {
		lo, hi := g.Queries.Span(g.row(i))
		q, end := &w.group[i], first+hi-lo
		q.position, q.row, q.weights, q.infos, first = i, g.row(i), w.weights[first:end], w.infos[first:end], end
		w.loadQuery(q, traits)
	}
	w.sortEntries()
}

func (t *Table[T]) appendInfos(infos []columnInfo, columns csr.Ints) []columnInfo {
	if t.columns.isDirect() && columns.Wide == nil {
		for _, column := range columns.Narrow {
			infos = append(infos, t.infos[column])
		}
		return infos
	}
	for i := range columns.Len() {
		var info columnInfo
		if number, ok := t.columns.number(columns.At(i)); ok {
			info = t.infos[number]
		}
		infos = append(infos, info)
	}
	return infos
}

// release drops the worker's hold on the caller's data.
func (w *Worker[T]) release() { w.c, w.table, w.queries = call.Call{}, nil, nil }

func resize[E any](s []E, n int) []E { return slices.Grow(s[:0], n)[:n] }

func (w *Worker[T]) loadQuery(q *query[T], traits metric.Traits) {
	t := w.table
	lo, hi := w.queries.Span(q.row)
	norm, class := metric.Weigh(t.metric, w.queries.Values[lo:hi], q.weights)
	if t.metric.Kind == metric.KL && norm > leastRarest && !w.wantsOverlap {
		norm = T(t.keepRarest(q))
	}
	q.class, q.cursorsFrom = class, len(w.cursors)
	before := len(w.unsorted)
	if class == metric.Blank {
		w.addEntries(q, []columnInfo{t.infos[t.columns.count]}, []T{1})
	}
	w.addEntries(q, q.infos, q.weights)
	q.cursorsTo, q.inPanels = len(w.cursors), len(w.unsorted)-before
	q.boundPanels(w.op, w.unsorted[before:])

	// Long sums go in runs of runs, since an error grows with the additions in a row.
	lists := q.lists()
	depth := lists
	if q.run = longestRun[T](); lists >= q.run {
		q.run = max(q.run, int(math.Cbrt(float64(lists)))+1)
		depth = q.run + min(lists/q.run, q.run) + lists/(q.run*q.run)
	}
	depth = max(depth, min(q.inPanels, t.strip)) + min(q.inPanels, t.strips())
	// This trait changes last digits, so it must not come from other queries.
	traits.Fractional = t.Traits.Fractional || traits.Fractional && metric.IsFractional(w.queries.Values[lo:hi])
	usable := q.Init(t.metric, metric.Pairing{
		Norm: float64(norm), LargestNorm: max(t.mostNorm, -t.leastNorm),
		Depth: depth, Longest: max(t.longest, hi-lo), Traits: traits,
	})
	if !usable {
		q.class = metric.Irregular
	}
	q.done = q.class == metric.Irregular
}

func longestRun[T Float]() int {
	if _, single := any(T(0)).(float32); single {
		return stripColumns
	}
	return 4096
}

// addEntries writes each entry both as a cursor and for the panels, and counts it as
// what it is, since a branch on that could not be predicted.
func (w *Worker[T]) addEntries(q *query[T], infos []columnInfo, weights []T) {
	lists, inPanels, postings, n := len(w.cursors), len(w.unsorted), 0, len(infos)
	cursors, ends := slices.Grow(w.cursors, n)[:lists+n], slices.Grow(w.ends, n)[:lists+n]
	entries := slices.Grow(w.unsorted, n)[:inPanels+n]
	for i, weight := range weights[:n] {
		info := &infos[i]
		if weight == 0 {
			info.at = 0
		}
		cursors[lists], ends[lists] = score.Cursor[T]{At: info.at, Weight: weight}, info.at+int(info.count)
		entries[inPanels] = score.Entry[T]{At: int32(^info.at), Value: weight}
		isList := -info.at >> 63
		lists, inPanels, postings = lists-isList, inPanels-info.at>>63, postings+int(info.count)&isList
	}
	w.cursors, w.ends, w.unsorted, q.postings = cursors[:lists], ends[:lists], entries[:inPanels], q.postings+postings
}

// boundPanels bounds what the query's entries in panels can add to a score.
func (q *query[T]) boundPanels(op score.Op, entries []score.Entry[T]) {
	var sizes, squares float64
	for _, e := range entries {
		sizes += math.Abs(float64(e.Value))
		squares += float64(e.Value) * float64(e.Value)
	}
	// A part of the score goes through at most 2√widestPanel = 2^12 additions, which
	// is a relative error of 2^-12. The bound and its use take a few roundings more.
	const margin = 1 + 0x1p-10
	switch op {
	case score.Product:
		q.panelFactor = T(margin * math.Sqrt(squares))
	case score.Min, score.SignedMin:
		q.panelBound = T(margin * sizes)
	case score.Entropy: // A term is at most √(ab), and a row's weights sum to 1.
		q.panelBound = T(margin * math.Sqrt(sizes))
	case score.Power: // A term grows with the row's weight.
		q.panelBound = T(math.Inf(1))
	default:
		q.panelBound = T(margin * float64(len(entries)))
	}
}

// sortEntries puts the group's entries in panels in order of strip.
func (w *Worker[T]) sortEntries() {
	if w.entries = resize(w.entries, len(w.unsorted)); len(w.entries) == 0 {
		return
	}
	size, stripSize := len(w.group), w.table.strip*w.table.columnStride
	eachRun := func(visit func(span int, run []score.Entry[T])) {
		rest := w.unsorted
		for i := range w.group {
			own := rest[:w.group[i].inPanels]
			rest = rest[len(own):]
			for len(own) > 0 {
				strip, n := int(own[0].At)/stripSize, 1
				for n < len(own) && int(own[n].At) < (strip+1)*stripSize {
					n++
				}
				visit(strip*size+i, own[:n])
				own = own[n:]
			}
		}
	}
	eachRun(func(span int, run []score.Entry[T]) { w.spans[span+1] = int32(len(run)) })
	for i := 1; i < len(w.spans); i++ {
		w.spans[i] += w.spans[i-1]
	}
	eachRun(func(span int, run []score.Entry[T]) { copy(w.entries[w.spans[span]:], run) })
}
