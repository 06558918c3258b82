package text

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/okapi"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// An Index holds documents under ids, for exact search by [BM25]. It keeps their terms,
// not their text. A score is the one that [Fit] would give over the documents that the index
// has at that moment, so it does not depend on what was put and deleted before.
//
// All its methods may be called from many goroutines at once. Searches never wait, and each
// sees the documents as they were when it began. A change is made whole or not at all.
type Index struct {
	settings settings
	docs     atomic.Pointer[okapi.Collection]
	changing sync.Mutex
	store    indexfile.Store
	counters counterPool
}

// A Result is a document that a search found.
type Result struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	ID    string
	Score float64
}

var onlyKey = call.Key[*okapi.Filter]{Name: "text.Only", Takers: "text.Index.Search*"}

// Only makes a search choose among the documents with the given ids, at the scores that they have
// without it. Ids that the index lacks match nothing. Make the option once to use it in many searches,
// since it remembers where the documents are. [Index.Search] and [Index.SearchAll] take it.
func Only(ids []string) lacuna.Option { return onlyKey.Set(okapi.NewFilter(ids)) }

// NewIndex returns an index without documents. Its defaults are Words(1, 1) and BM25(1.2, 0.75), with
// [FoldLookalikes] and [SplitUnspaced]. For prose, give its [Language]. The index keeps its options, in its file
// too, so queries and later documents are cut as the first were.
func NewIndex(opts ...lacuna.Option) (*Index, error) {
	c := call.Plain("text.NewIndex", opts)
	s, err := settingsOf(slices.Concat([]lacuna.Option{Words(1, 1), BM25(1.2, 0.75), FoldLookalikes(), SplitUnspaced()}, opts))
	if err == nil {
		err = s.checkForIndex()
	}
	if err = c.Wrap(err); err != nil {
		return nil, err
	}
	x := &Index{settings: s}
	x.docs.Store(&okapi.Collection{K1: s.Weights.K1, B: s.Weights.B})
	return x, nil
}

func (s *settings) checkForIndex() error {
	const largestK1 = 1e9 // which keeps the bounds on scores far from overflow
	if s.Weights.Kind != bm25 || s.Weights.K1 > largestK1 {
		return fault.Errorf(fault.Invalid, "an index weighs terms by BM25, with a k1 of at most %g", largestK1)
	}
	return nil
}

// Len returns the number of documents.
func (x *Index) Len() int { return x.docs.Load().Len() }

// Language returns the name that [Language] was given, or "".
func (x *Index) Language() string { return x.settings.Language }

// Has reports whether the index has a document with an id.
func (x *Index) Has(id string, opts ...lacuna.Option) (bool, error) {
	c := call.Plain("text.Index.Has", opts)
	if err := x.store.Enter(c); err != nil {
		return false, err
	}
	defer x.store.Leave()
	has, err := x.docs.Load().Has(id)
	return has, c.Wrap(err)
}

// IDs returns the ids of all documents, in the order that [Index.Search] describes.
func (x *Index) IDs(ctx context.Context, opts ...lacuna.Option) ([]string, error) {
	c := call.New(ctx, "text.Index.IDs", opts)
	if err := x.store.Enter(c); err != nil {
		return nil, err
	}
	defer x.store.Leave()
	ids, err := x.docs.Load().IDs(c)
	return ids, c.Wrap(err)
}

// Search returns the k documents with the highest scores, the best first, among those that have
// a term of the query. Equal scores go by id, the shorter first and then by bytes, which
// puts whole numbers in their order. It runs on the calling goroutine, and takes [Only].
func (x *Index) Search(ctx context.Context, query string, k int, opts ...lacuna.Option) ([]Result, error) {
	c := call.New(ctx, "text.Index.Search", opts)
	goal, err := x.beginSearch(c, k, opts)
	if err != nil {
		return nil, err
	}
	defer x.store.Leave()
	return x.search(c, x.docs.Load(), query, goal)
}

// SearchAll is [Index.Search] for many queries, on all threads. They all see the same documents.
func (x *Index) SearchAll(ctx context.Context, queries []string, k int, opts ...lacuna.Option) ([][]Result, error) {
	c := call.New(ctx, "text.Index.SearchAll", opts)
	goal, err := x.beginSearch(c, k, opts)
	if err != nil {
		return nil, err
	}
	defer x.store.Leave()
	lists, err := call.Make[[]Result](c, len(queries))
	if err != nil {
		return nil, err
	}
	docs, meter := x.docs.Load(), c.Meter(len(queries))
	err = c.Try(len(queries), func(_, i int) (err error) {
		defer meter.Add(1)
		lists[i], err = x.search(c, docs, queries[i], goal)
		return err
	})
	if err != nil {
		return nil, err
	}
	return lists, nil
}

// beginSearch enters the store, unless it fails.
func (x *Index) beginSearch(c call.Call, k int, opts []lacuna.Option) (okapi.Goal, error) {
	if k < 1 {
		return okapi.Goal{}, c.Errorf(fault.Invalid, "k must be at least 1, not %d", k)
	}
	return okapi.Goal{K: k, Filter: onlyKey.Get(opts, nil)}, x.store.Enter(c)
}

func (x *Index) search(c call.Call, docs *okapi.Collection, query string, goal okapi.Goal) ([]Result, error) {
	w := x.counters.get(&x.settings)
	if err := w.count(&c, query); err != nil {
		return nil, err
	}
	terms := make([]okapi.Term, len(w.entries))
	for i, e := range w.entries {
		terms[i] = okapi.Term{Text: w.terms.term(e.term()), Count: e.count()}
	}
	slices.SortFunc(terms, func(a, b okapi.Term) int { return bytes.Compare(a.Text, b.Text) })
	found, err := docs.Search(c, terms, goal)
	x.counters.put(w, query)
	if err != nil {
		return nil, c.Wrap(err)
	}
	results := make([]Result, len(found))
	for i, r := range found {
		results[i] = Result{ID: r.ID, Score: r.Score}
	}
	return results, nil
}

// Free waits for running calls, releases the index's memory and its file, and makes later calls errors.
// It may be called more than once. Without it, the collector does the same in time.
func (x *Index) Free() { x.store.Free(func() { x.docs.Store(new(okapi.Collection)) }) }
