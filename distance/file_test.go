package distance_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/indextest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// banded returns rows from first on. Row i has 1 in column 0 and 1+i%3 in column 1+i%7, but every tenth is empty.
func banded[T tensor.Float](first, count int) *sparse.Compressed[T] {
	pointers, columns, values := []int{0}, []int{}, []T{}
	for i := first; i < first+count; i++ {
		if i%10 != 9 {
			columns, values = append(columns, 0, 1+i%7), append(values, 1, T(1+i%3))
		}
		pointers = append(pointers, len(values))
	}
	return must(sparse.NewCSR(count, 9, pointers, columns, values))
}

// specimen is the index in testdata/vectors-1.lacuna. It has two segments, rows that were dropped, one that is deleted, and names.
func specimen[T tensor.Float](t testing.TB, m distance.Metric) *distance.Index[T] {
	ctx := t.Context()
	index := must(distance.NewIndex(ctx, banded[T](0, 50), m))
	must(0, index.Delete(ctx, []int{1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15}))
	must(0, index.Delete(ctx, []int{20}))
	must(index.Add(ctx, banded[T](50, 1)))
	must(0, index.SetNames([]string{"first", "", "third"}, strings.Split("abcdefghi", "")))
	return index
}

func sameIndexes[T tensor.Float](t *testing.T, got, want *distance.Index[T]) {
	t.Helper()
	ctx, queries := t.Context(), banded[T](5, 8)
	if got.Metric() != want.Metric() || !slices.Equal(got.Deleted(), want.Deleted()) ||
		!slices.Equal(must(got.RowNames([]int{2, 0, 9})), []string{"third", "first", ""}) || must(got.ColumnNames())[8] != "i" {
		t.Errorf("%v: the metric, the deleted rows or the names differ", want.Metric())
	}
	for _, opts := range [][]lacuna.Option{nil, {distance.Overlapping()}, {distance.Only([]int{0, 1, 20, 33, 50})}} {
		if a, b := must(got.Nearest(ctx, queries, 7, opts...)), must(want.Nearest(ctx, queries, 7, opts...)); !slices.EqualFunc(a, b, slices.Equal) {
			t.Errorf("%v: got %v, want %v", want.Metric(), a, b)
		}
	}
	if !slices.EqualFunc(must(got.NearestSelf(ctx, 3)), must(want.NearestSelf(ctx, 3)), slices.Equal) ||
		!must(sparse.Equal(ctx, must(got.Matrix(ctx)), must(want.Matrix(ctx)))) {
		t.Errorf("%v: the rows differ", want.Metric())
	}
	must(0, got.Verify(ctx))
}

func TestAnOpenedIndexIsTheSavedOne(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "a.lacuna")
	for _, m := range metrics {
		saved := specimen[float64](t, m)
		must(0, saved.Save(ctx, path))
		change := func(x *distance.Index[float64]) (*distance.Index[float64], error) {
			if first := must(x.Add(ctx, banded[float64](51, 2))); first != 51 {
				t.Errorf("the new rows begin at %d", first)
			}
			return x, x.Delete(ctx, []int{0, 1})
		}
		opened := must(distance.OpenIndex[float64](ctx, path))
		must(0, distance.UpdateIndex(ctx, path, change))
		sameIndexes(t, opened, saved)
		sameIndexes(t, must(distance.OpenIndex[float64](ctx, path)), must(change(saved)))
		if err := opened.Save(ctx, path); !errors.Is(err, lacuna.ErrConflict) {
			t.Errorf("a stale index is saved with %v", err)
		}
		if opened.Free(); !slices.Contains(opened.Deleted(), 20) {
			t.Error("after Free the deleted rows are unknown")
		}
	}
	if _, err := distance.OpenIndex[float32](ctx, path); err == nil || !strings.Contains(err.Error(), "index of float64, not of float32") {
		t.Errorf("got %v", err)
	}
}

func TestVersion1KeepsOpening(t *testing.T) {
	index := must(distance.OpenIndex[float32](t.Context(), "testdata/vectors-1.lacuna"))
	defer index.Free()
	sameIndexes(t, index, specimen[float32](t, distance.Cosine))
}

func TestEmptyAndHashedIndexesAreSaved(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "a.lacuna")
	for rows, want := range []neighbors{{}, {{0, 1}}, {{1, 0}, {0, 1}}} {
		data := must(sparse.NewCSR(rows, 1<<40, []int{0, 0, 1}[:rows+1], []int{1 << 39}[:rows/2], []float64{1}[:rows/2]))
		must(0, must(distance.NewIndex(ctx, data, distance.Euclidean)).Save(ctx, path))
		index := must(distance.OpenIndex[float64](ctx, path))
		if got := must(index.NearestOne(ctx, []int{1 << 39}, []float64{1}, 5)); !slices.Equal(got, want) || index.Verify(ctx) != nil {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

// The searches pay for the table in memory, so it is built and takes over meanwhile.
func TestAFileStaysMappedWhileSearchesRun(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "a.lacuna")
	saved := must(distance.NewIndex(ctx, banded[float32](0, 20_000), distance.Cosine))
	must(0, saved.Save(ctx, path))
	index, columns, values := must(distance.OpenIndex[float32](ctx, path)), []int{0, 3}, []float32{2, 1.5}
	want, queries := must(saved.NearestOne(ctx, columns, values, 5)), banded[float32](0, 1000)
	var searchers, warm sync.WaitGroup
	for range 3 {
		warm.Add(1)
		searchers.Go(func() {
			for i := 0; ; i++ {
				got, err := index.NearestOne(ctx, columns, values, 5)
				if i == 100 {
					warm.Done()
				}
				if errors.Is(err, lacuna.ErrFreed) {
					return
				} else if !slices.Equal(got, want) {
					t.Errorf("got %v and %v, want %v", got, err, want)
				}
			}
		})
	}
	warm.Wait()
	var all [][]distance.Neighbor[float32]
	must(0, index.NearestBlocks(ctx, queries, 2, func(_ int, lists [][]distance.Neighbor[float32]) error {
		index.Free()
		for _, list := range lists {
			all = append(all, slices.Clone(list))
		}
		return nil
	}))
	if searchers.Wait(); !reflect.DeepEqual(all, must(saved.Nearest(ctx, queries, 2))) {
		t.Error("the search whose visitor freed the index went wrong")
	}
}

// tryFile does all that can be done with any file. One that verifies must work.
func tryFile(t *testing.T, path string) {
	ctx := t.Context()
	index, err := distance.OpenIndex[float32](ctx, path)
	if err != nil {
		return
	}
	defer index.Free()
	if rows, columns := index.Dims(); rows > 1000 || columns != 9 {
		return
	}
	var errs []error
	for _, opts := range [][]lacuna.Option{nil, {distance.Overlapping()}, {distance.Only([]int{0, 33})}} {
		lists, err := index.Nearest(ctx, banded[float32](7, 4), 30, opts...)
		if errs = append(errs, err); slices.ContainsFunc(slices.Concat(lists...), func(n distance.Neighbor[float32]) bool {
			return n.Row < 0 || math.IsNaN(float64(n.Distance))
		}) {
			t.Fatalf("found %v", lists)
		}
	}
	isSound := index.Verify(ctx) == nil
	_, selfErr := index.NearestSelf(ctx, 2)
	_, namesErr := index.RowNames([]int{0, 2})
	_, addErr := index.Add(ctx, banded[float32](0, 30))
	if err := errors.Join(append(errs, selfErr, namesErr, addErr)...); err != nil && (isSound || !errors.Is(err, lacuna.ErrMalformed)) {
		t.Fatalf("verified: %v; then %v", isSound, err)
	}
}

func fileOf(t testing.TB, m distance.Metric) []byte {
	path := filepath.Join(t.TempDir(), "a.lacuna")
	must(0, specimen[float32](t, m).Save(t.Context(), path))
	return must(os.ReadFile(path))
}

func TestCraftedIndexesGiveErrors(t *testing.T) {
	write := indextest.Writer(t)
	for i, m := range []distance.Metric{distance.Cosine, distance.Euclidean} {
		for at, crafted := range indextest.Crafted(fileOf(t, m)) {
			if at%5 == i { // which takes the bytes of a word in turn
				tryFile(t, write(crafted))
			}
		}
	}
}

// Give -fuzzminimizetime 1x, or all the time goes into shrinking the first new input.
func FuzzOpenIndex(f *testing.F) {
	for _, m := range metrics {
		sections, manifest := indextest.Split(fileOf(f, m))
		f.Add(sections, manifest)
	}
	write := indextest.Writer(f)
	f.Fuzz(func(t *testing.T, sections, manifest []byte) { tryFile(t, write(indextest.Seal(sections, manifest))) })
}

// BenchmarkChurn searches 1,000 rows after rounds that each add 1,000 and delete as many.
func BenchmarkChurn(b *testing.B) {
	const width, entries = 5000, 40
	for _, rounds := range []int{0, 30, 3000} {
		b.Run(fmt.Sprint("rounds=", rounds), func(b *testing.B) {
			ctx, r := b.Context(), rand.New(rand.NewPCG(1, 1))
			pointers, columns, values := []int{0}, []int{}, []float32{}
			for range 1000 {
				for _, column := range slices.Sorted(slices.Values(r.Perm(width)[:entries])) {
					columns, values = append(columns, column), append(values, r.Float32())
				}
				pointers = append(pointers, len(values))
			}
			rows, order := must(sparse.NewCSR(1000, width, pointers, columns, values)), r.Perm(1000)
			heap := indextest.HeapSince()
			index := must(distance.NewIndex(ctx, rows, distance.Cosine))
			for round := range rounds {
				for part := range 10 {
					must(index.Add(ctx, must(rows.SliceRows(ctx, 100*part, 100))))
					gone := slices.Clone(order[100*part:][:100])
					for i := range gone {
						gone[i] += 1000 * round
					}
					must(0, index.Delete(ctx, gone))
				}
			}
			held := heap()
			for i := 0; b.Loop(); i++ {
				at := i % 1000 * entries
				must(index.NearestOne(ctx, columns[at:][:entries], values[at:][:entries], 10))
			}
			b.ReportMetric(held, "heap-kB")
			runtime.KeepAlive(rows)
		})
	}
}
