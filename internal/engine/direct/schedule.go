package direct

import (
	"cmp"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// A subtree with at most this share of the work stays with one thread.
	taskShare = 1.0 / 32
	leastTask = 1 << 20 // operations
)

// A schedule cuts a tree into runs of whole subtrees, which are independent, and the trunk above them.
type schedule struct {
	runs    [][2]int32  // from one front up to another
	trunk   graph.Graph // the fronts at each height above the runs; vertex 0 has those in the runs
	heights []int32
	work    []int
	total   int
}

func (t *tree) schedule() *schedule {
	n := t.fronts()
	s := &schedule{heights: make([]int32, n+1), work: make([]int, n)}
	below := make([]int, n+1)
	for f := range int32(n) {
		// Moving a cell costs about 16 operations, and a front about 4,000.
		height := len(t.rowsOf(f))
		s.work[f] = int(min(float64(height*height)*float64(t.width(f)+16), 1<<50)) + 4000
		below[f] += s.work[f]
		below[t.parent[f]] += below[f]
	}
	s.total = below[n]
	limit, start, sum, top := max(int(taskShare*float64(s.total)), leastTask), int32(0), 0, int32(0)
	for f := range int32(n) {
		p := t.parent[f]
		if below[f] > limit {
			s.heights[f]++
			s.heights[p], top, start = max(s.heights[p], s.heights[f]), max(top, s.heights[f]), f+1
			continue
		}
		sum += s.work[f]
		if int(f) == n-1 || below[f+1] > limit || sum > limit/4 && (below[p] > limit || t.isRoot(f)) {
			s.runs, start, sum = append(s.runs, [2]int32{start, f + 1}), f+1, 0
		}
	}
	s.trunk = graph.Group(s.heights[:n], int(top)+1)
	return s
}

// A contribution is what a front leaves to its parent.
type contribution[S frontal.Scalar] struct {
	values        []S
	rows, columns []int32
}

// A worker is one thread's memory for factoring fronts.
type worker[S frontal.Scalar] struct {
	frontal.Workspace[S]
	*tree
	heights       []int32
	contributions []contribution[S] // of all fronts, shared by the workers

	cells []S
	// Within a run, contributions are used in the reverse of the order in which they are made.
	stack   []S
	stacked int

	rowPlaces, columnPlaces []int32 // where each row and column is in the front
	names, at               []int32
	floors                  []float64
}

// traverse calls factor for every front, after its children.
func traverse[S frontal.Scalar](c call.Call, t *tree, factor func(w *worker[S], f int32) error) error {
	s, workers := t.schedule(), make([]*worker[S], c.Threads())
	contributions, meter := make([]contribution[S], t.fronts()), c.Meter(s.total)
	do := func(threads call.Call, number int, from, to int32) error {
		if workers[number] == nil {
			workers[number] = &worker[S]{
				tree: t, heights: s.heights, contributions: contributions, rowPlaces: memory.Raw[int32](len(t.order)),
			}
		}
		w, done := workers[number], 0
		w.Call, w.stacked = threads, 0
		for f := from; f < to; f++ {
			if err := factor(w, f); err != nil || f%64 == 0 && c.Err() != nil {
				return cmp.Or(c.Err(), err)
			}
			done += s.work[f]
		}
		meter.Add(done)
		return nil
	}
	err := c.Try(len(s.runs), func(number, i int) error { return do(c.Serial(), number, s.runs[i][0], s.runs[i][1]) })
	for height := int32(1); int(height) < s.trunk.Len() && err == nil; height++ {
		fronts, across, within := s.trunk.Of(height), c, c.Serial()
		if len(fronts) < 2*c.Threads() {
			across, within = within, across
		}
		err = across.Try(len(fronts), func(number, i int) error { return do(within, number, fronts[i], fronts[i]+1) })
	}
	return err
}

// front returns a matrix whose values are left to the caller.
func (w *worker[S]) front(rows, columns int) (m frontal.Matrix[S], err error) {
	stride := rows
	if rows%64 == 0 { // Its columns would compete for the same sets of the cache.
		stride += 4
	}
	if need := stride * columns; need > len(w.cells) {
		w.cells = nil
		if w.cells, err = call.Raw[S](w.Call, max(need, min(4*need, (w.tallest+4)*w.tallest))); err != nil {
			return m, err
		}
	}
	return frontal.Matrix[S]{Data: w.cells[:stride*columns], Rows: rows, Columns: columns, Stride: stride}, nil
}

// isStacked reports whether a front's contribution stays within its run.
func (w *worker[S]) isStacked(f int32) bool { return w.heights[w.parent[f]] == 0 && !w.isRoot(f) }

// leave makes room for a front's contribution.
func (w *worker[S]) leave(f int32, size int, rows, columns []int32) (values []S, err error) {
	if !w.isStacked(f) {
		values, err = call.Raw[S](w.Call, size)
	} else {
		if w.stacked+size > len(w.stack) { // What is on the old one stays there.
			if w.stack, err = call.Raw[S](w.Call, max(2*(w.stacked+size), 1<<14)); err != nil {
				return nil, err
			}
		}
		values = w.stack[w.stacked:][:size]
		w.stacked += size
	}
	w.contributions[f] = contribution[S]{values, rows, columns}
	return values, err
}

// leaveComplement makes a contribution of the last rows and columns of a square front.
func (w *worker[S]) leaveComplement(f int32, front frontal.Matrix[S], lower bool, rows, columns []int32) error {
	values, err := w.leave(f, frontal.ComplementSize(len(rows), lower), rows, columns)
	if err == nil {
		w.Extract(frontal.Complement[S]{Values: values, Lower: lower}, front, front.Rows-len(rows))
	}
	return err
}

// take returns a child's contribution, which is valid until the next call of leave.
func (w *worker[S]) take(child int32) contribution[S] {
	taken := w.contributions[child]
	if w.contributions[child] = (contribution[S]{}); w.isStacked(child) {
		w.stacked -= len(taken.values)
	}
	return taken
}

// locate notes where each of names is.
func locate(places, names []int32) {
	for place, name := range names {
		places[name] = int32(place)
	}
}

// appendPlaces appends where each of names is.
func appendPlaces(at, places, names []int32) []int32 {
	for _, name := range names {
		at = append(at, places[name])
	}
	return at
}
