package frontal

const (
	// Threads share the copying of a front with at least so many columns, in runs of copyGrain.
	threadedColumns = 256
	copyGrain       = 4 * panelWidth
)

// isShared lets a caller make its closure only where threads need one: most fronts are tiny.
func (w *Workspace[S]) isShared(columns int) bool {
	return columns >= threadedColumns && w.Call.Threads() > 1
}

func (w *Workspace[S]) share(columns int, do func(lo, hi int)) {
	_ = w.Call.Ranges(columns, copyGrain, func(_, lo, hi int) { do(lo, hi) })
}

// A Complement is what is left of a square front after its pivots, column after column. With Lower, each
// column starts at the diagonal.
type Complement[S Scalar] struct {
	Values []S
	Lower  bool
}

// ComplementSize returns how many values one of n columns has.
func ComplementSize(n int, lower bool) int {
	if lower {
		return n * (n + 1) / 2
	}
	return n * n
}

// column returns the first row and the values of column j of n.
func (c Complement[S]) column(j, n int) (top int, values []S) {
	if c.Lower {
		return j, c.Values[j*n-j*(j-1)/2:][:n-j]
	}
	return 0, c.Values[j*n:][:n]
}

// Clear sets a front to zero. With lower, it may leave what lies above the diagonal.
func (w *Workspace[S]) Clear(f Matrix[S], lower bool) {
	if w.isShared(f.Columns) {
		w.share(f.Columns, func(lo, hi int) { f.clearColumns(lower, lo, hi) })
	} else {
		f.clearColumns(lower, 0, f.Columns)
	}
}

func (m Matrix[S]) clearColumns(lower bool, lo, hi int) {
	if !lower || m.Rows < 64 {
		clear(m.Data[lo*m.Stride : hi*m.Stride])
		return
	}
	for j := lo; j < hi; j++ {
		clear(m.Column(j)[j:])
	}
}

// Add adds a child's complement to these rows and columns of a front. The rows rise.
func (w *Workspace[S]) Add(f Matrix[S], c Complement[S], rows, columns []int32) {
	if w.isShared(len(columns)) {
		w.share(len(columns), func(lo, hi int) { c.addTo(f, rows, columns, lo, hi) })
	} else {
		c.addTo(f, rows, columns, 0, len(columns))
	}
}

func (c Complement[S]) addTo(f Matrix[S], rows, columns []int32, lo, hi int) {
	for j := lo; j < hi; j++ {
		top, values := c.column(j, len(rows))
		ScatterAdd(f.Data[int(columns[j])*f.Stride:], values, rows[top:])
	}
}

// Extract copies what is left after some pivots.
func (w *Workspace[S]) Extract(c Complement[S], f Matrix[S], pivots int) {
	rest := f.part(pivots, pivots, f.Rows-pivots, f.Columns-pivots)
	if w.isShared(rest.Columns) {
		w.share(rest.Columns, func(lo, hi int) { c.copyFrom(rest, lo, hi) })
	} else {
		c.copyFrom(rest, 0, rest.Columns)
	}
}

func (c Complement[S]) copyFrom(m Matrix[S], lo, hi int) {
	for j := lo; j < hi; j++ {
		top, values := c.column(j, m.Columns)
		copy(values, m.Data[top+j*m.Stride:])
	}
}
