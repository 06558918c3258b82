package text_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/text"
)

func indexOf(t testing.TB, texts []string, opts ...lacuna.Option) *text.Index {
	index, docs := must(text.NewIndex(opts...)), make([]text.Document, len(texts))
	for i, s := range texts {
		docs[i] = text.Document{ID: strconv.Itoa(i), Text: s}
	}
	must(0, index.Put(t.Context(), docs))
	return index
}

func idsFound(t *testing.T, index *text.Index, query string, opts ...lacuna.Option) string {
	t.Helper()
	var ids []string
	for _, result := range must(index.Search(t.Context(), query, 10, opts...)) {
		ids = append(ids, result.ID)
	}
	return strings.Join(ids, " ")
}

func prose(r *rand.Rand, words int) string {
	var s strings.Builder
	for range words {
		fmt.Fprintf(&s, "w%d ", int(math.Pow(500, r.Float64())))
	}
	return s.String()
}

func TestAnIndexScoresAsFitDoes(t *testing.T) {
	ctx, r := t.Context(), rand.New(rand.NewPCG(1, 1))
	texts := make([]string, 2000)
	for i := range texts {
		texts[i] = prose(r, r.IntN(30))
	}
	opts := []lacuna.Option{text.Words(1, 2), text.BM25(0.9, 0.4)}
	vectorizer, rows, err := text.Fit[float64](ctx, texts, opts...)
	dots, index := must(distance.NewIndex(ctx, must(rows, err), distance.Dot)), indexOf(t, texts, opts...)
	for range 50 {
		query := prose(r, 1+r.IntN(5))
		columns, values, err := vectorizer.Query(query)
		want := must(dots.NearestOne(ctx, columns, must(values, err), 10, distance.Overlapping()))
		got := must(index.Search(ctx, query, 10))
		if !slices.EqualFunc(got, want, func(a text.Result, b distance.Neighbor[float64]) bool { return math.Abs(a.Score-b.Distance) < 1e-12 }) {
			t.Fatalf("%q: got %v, want %v", query, got, want)
		}
	}
}

func TestPutReplacesAndTheVocabularyGrows(t *testing.T) {
	ctx, index := t.Context(), indexOf(t, []string{"red foxes", "The red barn", "fox"}, text.Language("english"))
	must(0, index.Put(ctx, []text.Document{{ID: "2", Text: "Grey herons"}, {ID: "10", Text: "a red fox"}}))
	if unknown := must(index.Delete(ctx, []string{"1", "none", "1"})); !slices.Equal(unknown, []string{"none"}) {
		t.Errorf("unknown: %q", unknown)
	}
	for query, want := range map[string]string{"heron": "2", "FOX": "0 10", "barn": "", "the": "", "": ""} {
		if got := idsFound(t, index, query); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
	if got := idsFound(t, index, "red heron", text.Only([]string{"10", "1", "none"})); got != "10" {
		t.Errorf("the filter leaves %q", got)
	}
	if ids := must(index.IDs(ctx)); !slices.Equal(ids, []string{"0", "2", "10"}) || must(index.Has("1")) || !must(index.Has("2")) {
		t.Errorf("the ids are %q", ids)
	}
}

func TestAFailedPutChangesNothing(t *testing.T) {
	ctx, index, broken := t.Context(), indexOf(t, []string{"old"}), errors.New("broken")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	doc := text.Document{ID: "0", Text: "new"}
	for want, err := range map[string]error{
		`documents 0 and 2 have the same id, "0"`: index.Put(ctx, []text.Document{doc, {ID: "1"}, doc}),
		"document 1 has no id":                    index.Put(ctx, []text.Document{doc, {}}),
		"canceled":                                index.Put(cancelled, []text.Document{doc}),
		"broken": index.PutFrom(ctx, func(yield func(text.Document, error) bool) {
			_ = yield(doc, nil) && yield(doc, broken)
		}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if idsFound(t, index, "old") != "0" || index.Len() != 1 {
		t.Error("the index has changed")
	}
	if _, err := text.NewIndex(text.TFIDF()); !errors.Is(err, lacuna.ErrInvalid) {
		t.Errorf("TFIDF: got %v", err)
	}
	index.Free()
	if _, err := index.Search(ctx, "old", 1); !errors.Is(err, lacuna.ErrFreed) {
		t.Errorf("after Free: got %v", err)
	}
}

// Each change replaces or deletes some documents. A reader must see exactly what a fresh index of one of
// the states that overlap its search would give, and so must whoever opens what a concurrent Save wrote.
func TestReadersSeeOneStateWhileAWriterChangesIt(t *testing.T) {
	const steps, query = 120, "w1 w3 w9"
	ctx, r, path := t.Context(), rand.New(rand.NewPCG(2, 2)), filepath.Join(t.TempDir(), "a.lacuna")
	var changes []func(*text.Index) error
	state, wanted := map[string]string{}, [][]text.Result{{}}
	for step := range steps {
		var docs, all []text.Document
		var ids []string
		for _, id := range r.Perm(80)[:1+r.IntN(12)] {
			docs, ids = append(docs, text.Document{ID: strconv.Itoa(id), Text: prose(r, 10)}), append(ids, strconv.Itoa(id))
			if state[strconv.Itoa(id)] = docs[len(docs)-1].Text; step%3 == 2 {
				delete(state, strconv.Itoa(id))
			}
		}
		if changes = append(changes, func(x *text.Index) error { return x.Put(ctx, docs) }); step%3 == 2 {
			changes[step] = func(x *text.Index) error { _, err := x.Delete(ctx, ids); return err }
		}
		for id, s := range state {
			all = append(all, text.Document{ID: id, Text: s})
		}
		fresh := must(text.NewIndex())
		must(0, fresh.Put(ctx, all))
		wanted = append(wanted, must(fresh.Search(ctx, query, 10)))
	}
	must(0, must(text.NewIndex()).Save(ctx, path))
	index := must(text.OpenIndex(ctx, path))
	defer index.Free()
	var done, looks atomic.Int64
	var readers sync.WaitGroup
	for reader := range 3 {
		readers.Go(func() {
			for before := done.Load(); before < steps; before = done.Load() {
				seen := index
				if reader == 0 {
					must(0, index.Save(ctx, path))
					seen = must(text.OpenIndex(ctx, path))
					must(0, seen.Verify(ctx))
					defer seen.Free()
				}
				got := must(seen.Search(ctx, query, 10))
				if !slices.ContainsFunc(wanted[before:min(steps, done.Load()+1)+1], func(want []text.Result) bool { return sameResults(got, want) }) {
					t.Errorf("after step %d a reader got %v", before, got)
				}
				looks.Add(1)
				runtime.Gosched()
			}
		})
	}
	for _, change := range changes {
		must(0, change(index))
		for seen := looks.Load(); looks.Load() == seen; {
			runtime.Gosched()
		}
		done.Add(1)
	}
	readers.Wait()
}

func sameResults(a, b []text.Result) bool {
	return slices.EqualFunc(a, b, func(x, y text.Result) bool { return x.ID == y.ID && x.Score == y.Score })
}
