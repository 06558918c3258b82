package text

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Vectorizer turns strings into sparse rows. It keeps the options for terms and
// weights that it was made with, and never changes, so any number of goroutines
// may use it at once.
type Vectorizer[T tensor.Float] struct {
	vocabulary vocabulary
	counters   counterPool
}

// Fit learns the terms of some strings and how rare each is. It also returns
// their rows in CSR, as [Vectorizer.Transform] would.
func Fit[T tensor.Float](
	ctx context.Context, texts []string, opts ...lacuna.Option,
) (*Vectorizer[T], *sparse.Compressed[T], error) {
	return fit[T](call.New(ctx, "text.Fit", opts), texts, nil, true, opts)
}

// fit counts the strings without terms among the fitted ones only if countEmpty. Unless
// repeats is nil, each string counts so many more times towards the rarity of its terms.
func fit[T tensor.Float](
	c call.Call, texts []string, repeats []int, countEmpty bool, opts []lacuna.Option,
) (_ *Vectorizer[T], _ *sparse.Compressed[T], err error) {
	z := &Vectorizer[T]{}
	v := &z.vocabulary
	if v.settings, err = settingsOf(opts); err != nil {
		return nil, nil, c.Wrap(err)
	}
	share := maxShareKey.Get(opts, 1)
	if !isShare(share) {
		return nil, nil, c.Errorf(fault.Invalid, "the share of documents must be from 0 to 1, not %v", share)
	}
	all, err := takeCensus(c, &v.settings, texts)
	if err != nil {
		return nil, nil, err
	}
	all.repeat(repeats)
	for _, w := range all.counters {
		if countEmpty {
			v.fitted += w.strings
		} else {
			v.fitted += w.filled
		}
	}
	if err := v.learn(c, all, minDocumentsKey.Get(opts, 1), share*float64(v.fitted)); err != nil {
		return nil, nil, err
	}
	rows, err := matrixOf[T](c, v, v.Weights.Kind, all)
	if err != nil {
		return nil, nil, err
	}
	return z, rows, nil
}

// mostHashedColumns is what an entry has room for.
const mostHashedColumns = 1 << 32

// NewHashing returns a Vectorizer that needs no fitting: a term's column is a hash
// of it, the same on every machine and in every version. There may be up to 2^32
// columns, which cost no memory. As no term is known to be rare, [TFIDF] gives the
// counts scaled to length 1, and [BM25] is an error.
func NewHashing[T tensor.Float](columns int, opts ...lacuna.Option) (*Vectorizer[T], error) {
	c := call.Plain("text.NewHashing", opts)
	s, err := settingsOf(opts)
	switch {
	case c.Wrap(err) != nil:
		return nil, c.Wrap(err)
	case columns < 1 || columns > mostHashedColumns:
		return nil, c.Errorf(fault.Invalid, "there must be from 1 to 2^32 columns, not %d", columns)
	case s.Weights.Kind == bm25 || minDocumentsKey.Get(opts, 1) > 1 || maxShareKey.Get(opts, 1) != 1:
		return nil, c.Errorf(fault.Invalid, "BM25 and limits on document frequency need a fitted vocabulary")
	}
	return &Vectorizer[T]{vocabulary: vocabulary{settings: s, width: columns, hashing: true}}, nil
}

// Columns returns the width of the rows.
func (z *Vectorizer[T]) Columns() int { return z.vocabulary.width }

// Terms returns the term of each column, or nil if columns are hashes.
func (z *Vectorizer[T]) Terms() []string {
	if z.vocabulary.hashing {
		return nil
	}
	return z.vocabulary.decode(0, z.vocabulary.width)
}

// Transform returns a CSR matrix with a row for each string, to be put in an index.
func (z *Vectorizer[T]) Transform(
	ctx context.Context, texts []string, opts ...lacuna.Option,
) (*sparse.Compressed[T], error) {
	return z.rows(call.New(ctx, "text.Vectorizer.Transform", opts), z.vocabulary.Weights.Kind, texts)
}

// Queries returns a row for each string, to search an index with. It differs from
// [Vectorizer.Transform] only under [BM25], where a query holds plain counts.
func (z *Vectorizer[T]) Queries(
	ctx context.Context, texts []string, opts ...lacuna.Option,
) (*sparse.Compressed[T], error) {
	return z.rows(call.New(ctx, "text.Vectorizer.Queries", opts), z.queryKind(), texts)
}

func (z *Vectorizer[T]) queryKind() string {
	if kind := z.vocabulary.Weights.Kind; kind != bm25 {
		return kind
	}
	return counts
}

func (z *Vectorizer[T]) rows(c call.Call, kind string, texts []string) (*sparse.Compressed[T], error) {
	all, err := takeCensus(c, &z.vocabulary.settings, texts)
	if err != nil {
		return nil, err
	}
	return matrixOf[T](c, &z.vocabulary, kind, all)
}

// Query is [Vectorizer.Queries] for one string, in the form that an index's
// NearestOne takes. It runs on the calling goroutine.
func (z *Vectorizer[T]) Query(text string, opts ...lacuna.Option) (columns []int, values []T, err error) {
	c, v := call.Plain("text.Vectorizer.Query", opts), &z.vocabulary
	w := z.counters.get(&v.settings)
	if err := w.count(&c, text); err != nil {
		return nil, nil, err
	}
	if err := v.translate(c, w); err != nil {
		return nil, nil, err
	}
	entries, r := appendRow(w.entries[:0], w.entries, w.columns)
	columns, values = make([]int, len(entries)), make([]T, len(entries))
	weigh(v, z.queryKind(), entries, r, columns, values)
	z.counters.put(w, text)
	return columns, values, nil
}
