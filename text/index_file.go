package text

import (
	"cmp"
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/okapi"
	"github.com/lacuna-sparse/lacuna/internal/io/atomicfile"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// manifest is that of a text index's file. A new field in settings needs a new [indexfile.Version].
type manifest struct {
	Kind     string              `json:"kind"`
	Analysis settings            `json:"analysis"`
	Segments []indexfile.Segment `json:"segments"`
}

// Save writes the index to one file, as it is at one moment; searches and changes go on meanwhile. The
// file is on the disk when Save returns, and a failure or a crash leaves the old one whole. Later versions of
// Lacuna will open it.
//
// Save waits for other writers of the file. If one of them has replaced it since this index
// was opened from it or saved to it, the error is [lacuna.ErrConflict]; see [UpdateIndex].
func (x *Index) Save(ctx context.Context, path string, opts ...lacuna.Option) error {
	c := call.New(ctx, "text.Index.Save", opts)
	return x.store.Save(c, path, x.content(c))
}

func (x *Index) content(c call.Call) indexfile.Content {
	return func(w *indexfile.Writer) (any, error) {
		if err := x.store.Enter(c); err != nil {
			return nil, err
		}
		defer x.store.Leave()
		return manifest{indexfile.Text, x.settings, x.docs.Load().Save(w)}, nil
	}
}

// OpenIndex opens what [Index.Save] wrote. It maps the file, and each part is read and verified when a call
// first needs it. So opening is quick, the index may be larger than memory, and any call may report
// [lacuna.ErrMalformed]. The file may be replaced or removed while it is open, but not written into.
//
// Changes reach the file only by Save. A function cannot be saved, so a [Tokenizer] must be given again.
func OpenIndex(ctx context.Context, path string, opts ...lacuna.Option) (*Index, error) {
	return openIndex(call.New(ctx, "text.OpenIndex", opts), path, opts)
}

func openIndex(c call.Call, path string, opts []lacuna.Option) (*Index, error) {
	x := new(Index)
	err := c.Err()
	if err == nil {
		err = x.open(path, splitKey.Get(opts, nil))
	}
	if err != nil {
		x.Free()
		return nil, c.Wrap(err)
	}
	return x, nil
}

func (x *Index) open(path string, split func(string) []string) error {
	file, err := x.store.Open(path)
	if err != nil {
		return err
	}
	var m manifest
	if err := file.Manifest(indexfile.Text, &m); err != nil {
		return err
	}
	if err := cmp.Or(m.Analysis.check(), m.Analysis.checkForIndex()); err != nil {
		return file.Damaged("%s", err.Error())
	}
	if m.Analysis.split = split; split == nil && m.Analysis.Grams.Unit == tokens {
		return fault.Errorf(fault.Invalid, "%s was made with a tokeniser: give it again with text.Tokenizer", path)
	}
	docs, err := okapi.Open(file, m.Analysis.Weights.K1, m.Analysis.Weights.B, m.Segments)
	x.settings = m.Analysis
	x.docs.Store(docs)
	return err
}

// UpdateIndex opens an index, lets change alter it, and saves it unless that fails. Other writers of the file,
// in any process, wait meanwhile, so that no update is lost; readers go on. The index is freed afterwards.
// Change must not save it to the same file.
func UpdateIndex(ctx context.Context, path string, change func(*Index) error, opts ...lacuna.Option) error {
	c := call.New(ctx, "text.UpdateIndex", opts)
	return indexfile.Locked(c, path, func(lock *atomicfile.Lock) error {
		x, err := openIndex(c, path, opts)
		if err != nil {
			return err
		}
		defer x.Free()
		if err := change(x); err != nil {
			return err
		}
		return indexfile.Replace(c, lock, x.content(c), x.Free)
	})
}

// Verify reads all of the index, and checks that its parts are whole and agree with each other.
func (x *Index) Verify(ctx context.Context, opts ...lacuna.Option) error {
	c := call.New(ctx, "text.Index.Verify", opts)
	if err := x.store.Enter(c); err != nil {
		return err
	}
	defer x.store.Leave()
	if err := x.store.Verify(c); err != nil {
		return c.Wrap(err)
	}
	return c.Wrap(x.docs.Load().Verify(c))
}
