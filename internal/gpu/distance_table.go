package gpu

import (
	"math"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	scoreTileBytes = 2048 // kTileBytes
	profileBytes   = 32   // of a Profile
	mostTableRows  = math.MaxInt32 - 2*scoreTileBytes
	// A column has a panel if it is in one of this many rows, so panels take at
	// most this many times the memory of the values.
	panelShare = 8
)

// These are Metric, Ints, Rows and Table in distance_rows.cuh.
type (
	metricArg struct {
		kind  int32
		p     float64
		width int
	}
	intsArg struct {
		at   backend.Address
		wide bool
	}
	rowsArg struct {
		pointers, columns                intsArg
		values, weights, norms, profiles backend.Address
		count                            int
	}
	tableArg struct {
		rows                           rowsArg
		columns                        intsArg
		postings, panelsBefore, panels backend.Address
		nnz, frequent, stride          int
	}
)

// survey is Survey in distance_table.cu.
type survey struct {
	largestNorm         float64
	negative, notFinite uint32
}

// weighedRows implements backend.WeighedRows.
type weighedRows struct {
	tableArg
	device   *Device
	metric   metric.Metric
	source   *backend.Compressed
	pointers []byte // a copy on the host, by which queries are cut into batches
	survey   survey
	owned    []*backend.Buffer
}

var _ backend.DistanceKernels = (*Device)(nil)

// WeighRows implements backend.DistanceKernels.
func (d *Device) WeighRows(c call.Call, m metric.Metric, rows *backend.Compressed) (backend.WeighedRows, error) {
	p, t := rows.Patterns[0], rows.Values.Type
	pointers, err := call.Raw[int64](c, ceilDiv(p.Pointers.Size(), 8))
	if err != nil {
		return nil, err
	}
	w := &weighedRows{device: d, metric: m, source: rows, pointers: memory.Bytes(pointers)[:p.Pointers.Size()]}
	w.nnz, w.stride = p.NNZ, ceilDiv(p.Lines, w.tileRows())*w.tileRows()
	err = d.run(c, func(q *queue) {
		w.rows = rowsArg{
			pointers: w.ints(p.Pointers.Address()), columns: w.ints(p.Indices.Address()), values: rows.Values.Address(),
			weights: w.own(q, t, p.NNZ), norms: w.own(q, t, w.stride),
			profiles: w.own(q, element.Float64, p.Lines*profileBytes/8), count: p.Lines,
		}
		found := make([]survey, 1)
		facts := q.scratch(1, int(unsafe.Sizeof(found[0])))
		q.upload(facts, memory.Bytes(found))
		if w.stride > p.Lines { // Kernels read norms by whole tiles.
			q.zero(t, w.rows.norms+backend.Address(p.Lines*t.Size()), w.stride-p.Lines)
		}
		q.launch(kernelFor("distance_table", "weigh_rows", t), warpEach(p.Lines), w.rows, w.metricArg(), facts)
		q.download(memory.Bytes(found), facts)
		q.download(w.pointers, p.Pointers.Address())
		w.survey = found[0]
	})
	if err != nil {
		w.Free()
		return nil, err
	}
	return w, nil
}

// warpEach returns the grid that has a warp for each task.
func warpEach(tasks int) grid { return grid{x: ceilDiv(tasks, blockThreads/32)} }

func (w *weighedRows) valueType() element.Type { return w.source.Values.Type }
func (w *weighedRows) indexType() element.Type { return w.source.Patterns[0].IndexType }
func (w *weighedRows) tileRows() int           { return scoreTileBytes / w.valueType().Size() }

func (w *weighedRows) ints(at backend.Address) intsArg {
	return intsArg{at, w.indexType() == element.Int64}
}

func (w *weighedRows) metricArg() metricArg {
	return metricArg{int32(w.metric.Kind), w.metric.P, w.metric.Width}
}

// entriesBefore returns where a row starts.
func (w *weighedRows) entriesBefore(row int) int {
	if w.rows.pointers.wide {
		return int(memory.As[int64](w.pointers)[row])
	}
	return int(memory.As[int32](w.pointers)[row])
}

// own returns memory that lasts until Free.
func (w *weighedRows) own(q *queue, t element.Type, count int) backend.Address {
	if !q.ok() {
		return 0
	}
	b, err := backend.NewBuffer(q.call, q.device(), t, count)
	if q.fail(err); err != nil {
		return 0
	}
	w.owned = append(w.owned, b)
	return b.Address()
}

// Free implements backend.WeighedRows.
func (w *weighedRows) Free() {
	for _, b := range w.owned {
		b.Free()
	}
}

// Refused implements backend.WeighedRows.
func (w *weighedRows) Refused() bool {
	return w.survey.notFinite != 0 || w.survey.negative != 0 && w.metric.NonNegative()
}

// Tabulate implements backend.WeighedRows. It sorts the entries by column, so
// neither its time nor its memory follows the width.
func (w *weighedRows) Tabulate(c call.Call) error {
	if w.rows.count > mostTableRows {
		return c.Errorf(fault.TooLarge, "a matrix of %d rows is too large to compare with on %s, which takes %d",
			w.rows.count, w.device.Name(), mostTableRows)
	}
	w.frequent = math.MaxInt
	if w.nnz == 0 {
		return nil
	}
	t, index := w.valueType(), w.indexType()
	return w.device.run(c, func(q *queue) {
		order := q.scratch(w.nnz, index.Size())
		w.columns, w.postings = w.ints(w.own(q, index, w.nnz)), w.own(q, t, 2*w.nnz)
		q.sort(index, w.columns.at, order, w.rows.columns.at, w.nnz, w.metric.Width)
		// A power or a logarithm costs too much to spend on a panel's zeros.
		if w.metric.Kind != metric.Minkowski && w.metric.Kind != metric.JensenShannon {
			w.reservePanels(q)
		}
		q.launch(kernelFor("distance_table", "fill_table", t), q.over(w.nnz), w.tableArg, w.ints(order))
	})
}

// reservePanels numbers the frequent columns, and gives each a panel of zeros.
func (w *weighedRows) reservePanels(q *queue) {
	w.frequent, w.panelsBefore = w.stride/panelShare, w.own(q, element.Int32, w.nnz+1)
	q.launch(kernelFor("distance_table", "mark_panels"), q.over(w.nnz+1), w.panelsBefore, w.columns, w.nnz, w.frequent)
	q.prefixSum(element.Int32, w.panelsBefore, w.nnz+1)
	panels := make([]int32, 1)
	q.download(memory.Bytes(panels), w.panelsBefore+backend.Address(w.nnz*element.Int32.Size()))
	if count := int(panels[0]) * w.stride; count > 0 {
		w.panels = w.own(q, w.valueType(), count)
		q.zero(w.valueType(), w.panels, count)
	}
}
