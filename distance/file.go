package distance

import (
	"context"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/io/atomicfile"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// manifest is that of the file of an [Index].
type manifest struct {
	Kind      string                `json:"kind"`
	Type      string                `json:"type"`
	Metric    string                `json:"metric"`
	Rows      int                   `json:"rows"`
	Columns   int                   `json:"columns"`
	Segments  []search.SavedSegment `json:"segments"`
	Names     indexfile.Extents     `json:"names"`
	IndexBase *int                  `json:"index_base,omitempty"`
}

// Save writes an index on the CPU to one file, as it is at one moment; searches and changes go on meanwhile.
// The file is on the disk when Save returns, and a failure or a crash leaves the old one whole. Later
// versions of Lacuna will open it.
//
// Save waits for other writers of the file. If one of them has replaced it since this index
// was opened from it or saved to it, the error is [lacuna.ErrConflict]; see [UpdateIndex].
func (x *Index[T]) Save(ctx context.Context, path string, opts ...lacuna.Option) error {
	c := call.New(ctx, "distance.Index.Save", opts)
	rows, err := x.onHost(c)
	if err != nil {
		return err
	}
	return rows.Store().Save(c, path, rows.Content(c, x.metric, opts))
}

// OpenIndex opens what [Index.Save] wrote, with the same type T. It maps the file and reads a few words for each row
// and column. The entries are read and verified when a call first needs them, so the index may be
// larger than memory, and any call may report [lacuna.ErrMalformed]. Once searches have paid for it and
// it fits, the index is built in memory, as [Index] describes; results have the same bits throughout.
//
// Changes reach the file only by Save. It may be replaced or removed while it is open, but not written into.
func OpenIndex[T tensor.Float](ctx context.Context, path string, opts ...lacuna.Option) (*Index[T], error) {
	return typedFor[T]().OpenIndex(call.New(ctx, "distance.OpenIndex", opts), path)
}

// UpdateIndex opens an index, and saves the one that change returns: the same, altered, or another. Other writers
// of the file, in any process, wait meanwhile, so that no update is lost; readers go on. Both indexes
// are freed afterwards. Change must not save to the same file.
func UpdateIndex[T tensor.Float](
	ctx context.Context, path string, change func(*Index[T]) (*Index[T], error), opts ...lacuna.Option,
) error {
	c := call.New(ctx, "distance.UpdateIndex", opts)
	return indexfile.Locked(c, path, func(lock *atomicfile.Lock) error {
		old, err := typedFor[T]().OpenIndex(c, path)
		if err != nil {
			return err
		}
		defer old.Free()
		next, err := change(old)
		if err != nil {
			return err
		}
		if next == nil {
			return c.Errorf(fault.Invalid, "change returned no index")
		}
		defer next.Free()
		rows, err := next.onHost(c)
		if err != nil {
			return err
		}
		return indexfile.Replace(c, lock, rows.Content(c, next.metric, opts), old.Free)
	})
}

// Verify reads all that the index has from a file, and checks that its parts are whole and agree with each other.
func (x *Index[T]) Verify(ctx context.Context, opts ...lacuna.Option) error {
	c := call.New(ctx, "distance.Index.Verify", opts)
	rows, err := x.onHost(c)
	if err != nil {
		return err
	}
	return c.Wrap(rows.Verify(c))
}

// storedRows is what only the rows of an index on the CPU can do.
type storedRows interface {
	Store() *indexfile.Store
	Names() *atomic.Pointer[names]
	Content(c call.Call, metric Metric, opts []lacuna.Option) indexfile.Content
	Verify(c call.Call) error
}

func (x *Index[T]) onHost(c call.Call) (storedRows, error) {
	if rows, ok := x.rows.(storedRows); ok {
		return rows, nil
	}
	return nil, c.Errorf(fault.Unsupported, "an index on %v has no file and no names: build one on the CPU", x.device)
}

func (x *hostIndex[T]) Store() *indexfile.Store { return &x.store }

func (x *hostIndex[T]) Names() *atomic.Pointer[names] { return &x.names }

func (x *hostIndex[T]) Content(c call.Call, metric Metric, opts []lacuna.Option) indexfile.Content {
	return func(w *indexfile.Writer) (any, error) {
		if err := x.store.Enter(c); err != nil {
			return nil, err
		}
		defer x.store.Leave()
		named := w.Add(x.names.Load().sections()) // before the rows, which may have grown since but have not shrunk
		rows := x.rows.Load()
		segments, err := rows.Save(c, w)
		return manifest{
			Kind: indexfile.Vectors, Type: tensor.DTypeOf[T]().String(), Metric: metric.String(), Rows: rows.Rows, Columns: rows.Metric.Width,
			Segments: segments, Names: named, IndexBase: indexfile.BaseKey.Get(opts, x.indexBase),
		}, err
	}
}

func (x *hostIndex[T]) Verify(c call.Call) error {
	if err := x.store.Enter(c); err != nil {
		return err
	}
	defer x.store.Leave()
	if err := x.store.Verify(c); err != nil {
		return err
	}
	if err := x.names.Load().verify(); err != nil {
		return err
	}
	return x.rows.Load().Verify(c)
}

func (typed[T]) OpenIndex(c call.Call, path string) (*Index[T], error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	x := emptyHostIndex[T]()
	metric, err := x.open(c, path)
	if err != nil {
		x.store.Free(func() {})
		return nil, c.Wrap(err)
	}
	return &Index[T]{metric: metric, rows: x}, nil
}

func (x *hostIndex[T]) open(c call.Call, path string) (metric Metric, err error) {
	file, err := x.store.Open(path)
	if err != nil {
		return metric, err
	}
	var m manifest
	if err := file.Manifest(indexfile.Vectors, &m); err != nil {
		return metric, err
	}
	metric, err = ParseMetric(m.Metric)
	if err != nil || m.Columns < 1 || m.Type != tensor.Float32.String() && m.Type != tensor.Float64.String() {
		return metric, file.Damaged("it cannot have %d columns of %.40q under %.40q", m.Columns, m.Type, m.Metric)
	}
	if want := tensor.DTypeOf[T]().String(); m.Type != want {
		return metric, fault.Errorf(fault.Invalid, "%s is an index of %s, not of %s", path, m.Type, want)
	}
	if x.indexBase = m.IndexBase; m.IndexBase != nil && *m.IndexBase != 0 && *m.IndexBase != 1 {
		return metric, file.Damaged("its columns cannot count from %d", *m.IndexBase)
	}
	named := x.names.Load()
	if err := file.Bind(named.sections(), m.Names); err != nil {
		return metric, err
	}
	if !named.fit(m.Rows, m.Columns) {
		return metric, file.Damaged("it has more names than rows or columns")
	}
	mt, err := metric.on(c, m.Columns)
	if err != nil {
		return metric, err
	}
	rows, err := search.Open[T](c, file, mt, m.Rows, m.Segments)
	x.rows.Store(rows)
	return metric, err
}
