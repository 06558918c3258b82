package distance_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

type visit = func(first int, lists []neighbors) error

// blockForms returns both streamed searches, for an index of data and those same rows.
func blockForms(
	index *distance.Index[float64], data *sparse.Compressed[float64], k int, opts ...lacuna.Option,
) map[string]func(context.Context, visit) error {
	return map[string]func(context.Context, visit) error{
		"NearestBlocks": func(ctx context.Context, v visit) error { return index.NearestBlocks(ctx, data, k, v, opts...) },
		"NearestSelfBlocks": func(ctx context.Context, v visit) error {
			return index.NearestSelfBlocks(ctx, k, v, append(opts, distance.IncludeSelf())...)
		},
	}
}

// joinBlocks copies the lists of a streamed search and then spoils them, as a visitor
// may. It calls between after each block.
func joinBlocks(t *testing.T, search func(context.Context, visit) error, between func()) (all []neighbors, blocks int) {
	t.Helper()
	err := search(t.Context(), func(first int, lists []neighbors) error {
		if blocks++; first != len(all) || len(lists) == 0 {
			t.Errorf("after %d lists come %d from %d on", len(all), len(lists), first)
		}
		for _, list := range lists {
			all = append(all, slices.Clone(list))
			clear(list)
		}
		clear(lists)
		between()
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all, blocks
}

func equalLists[T tensor.Float](a, b [][]distance.Neighbor[T]) bool {
	return slices.EqualFunc(a, b, slices.Equal)
}

func TestRadiusIsAFilter(t *testing.T) {
	for _, m := range metrics {
		checkRadius[float32](t, m)
		checkRadius[float64](t, m)
	}
}

func checkRadius[T tensor.Float](t *testing.T, m distance.Metric) {
	const k = 6
	ctx, data, sign := t.Context(), zipf[T](90, 40, 3), T(1-2*count(m == distance.Dot))
	index := must(distance.NewIndex(ctx, data, m))
	across, own := must(index.Nearest(ctx, data, k)), must(index.NearestSelf(ctx, k))
	for _, row := range []int{5, 77} {
		radius := own[row][k/2].Distance // A pair lies exactly on it.
		within := func(lists [][]distance.Neighbor[T]) (kept [][]distance.Neighbor[T]) {
			for _, list := range lists {
				kept = append(kept, slices.DeleteFunc(slices.Clone(list), func(n distance.Neighbor[T]) bool { return sign*n.Distance > sign*radius }))
			}
			return kept
		}
		option, lo, hi := distance.Radius(float64(radius)), pointersOf(data)[row], pointersOf(data)[row+1]
		var columns []int
		for _, column := range columnsOf(data)[lo:hi] {
			columns = append(columns, int(column))
		}
		self, wide := must(index.NearestSelf(ctx, k, option)), must(index.WithinSelf(ctx, radius))
		for name, same := range map[string]bool{
			"Nearest":     equalLists(must(index.Nearest(ctx, data, k, option)), within(across)),
			"NearestSelf": equalLists(self, within(own)),
			"NearestOne":  slices.Equal(must(index.NearestOne(ctx, columns, data.Values().Data()[lo:hi], k, option)), within(across)[row]),
			"no k":        equalLists(must(index.NearestSelf(ctx, math.MaxInt, option)), wide),
			"the nearer":  equalLists(must(index.WithinSelf(ctx, T(everywhere(m)), option)), wide),
			"the farther": equalLists(must(index.WithinSelf(ctx, radius, distance.Radius(everywhere(m)))), wide),
			"Graph":       must(index.Graph(ctx, self)).NNZ() == len(slices.Concat(within(own)...)),
		} {
			if !same {
				t.Errorf("%v, %T radius %v: %s differs", m, radius, radius, name)
			}
		}
	}
}

func TestRadiusIsRoundedToTheIndexsType(t *testing.T) {
	index := must(distance.NewIndex(t.Context(), matrix[float32](t, []float64{0.1}), distance.Manhattan))
	if list := must(index.NearestOne(t.Context(), nil, nil, 1, distance.Radius(0.1))); len(list) != 1 { // float32(0.1) > 0.1
		t.Errorf("got %v", list)
	}
}

func TestBadRadiusAndVisitorAreRefused(t *testing.T) {
	ctx, data := t.Context(), matrix[float64](t, []float64{1}, []float64{-2})
	cosine, dot := must(distance.NewIndex(ctx, data, distance.Cosine)), must(distance.NewIndex(ctx, data, distance.Dot))
	nan, never := distance.Radius(math.NaN()), func(int, []neighbors) error { return errors.New("visited") }
	for saying, errs := range map[string][]error{
		"NaN": {
			errorOf(cosine.Nearest(ctx, data, 1, nan)), errorOf(dot.NearestSelf(ctx, 1, nan)), errorOf(dot.WithinSelf(ctx, 1, nan)),
			errorOf(dot.NearestOne(ctx, nil, nil, 1, nan)), dot.NearestBlocks(ctx, data, 1, never, nan),
		},
		"negative":   {errorOf(cosine.NearestSelf(ctx, 1, distance.Radius(-1)))},
		"at least 1": {dot.NearestSelfBlocks(ctx, 0, never), dot.NearestBlocks(ctx, data, -1, never)},
		"nil":        {dot.NearestSelfBlocks(ctx, 1, nil), dot.NearestBlocks(ctx, data, 1, nil)},
	} {
		for i, err := range errs {
			if !errors.Is(err, lacuna.ErrInvalid) || !strings.Contains(err.Error(), saying) {
				t.Errorf("%s, call %d: got %v", saying, i, err)
			}
		}
	}
	wantLists(t, must(dot.NearestSelf(ctx, 1, distance.Radius(-2))), neighbors{{Row: 1, Distance: -2}}, neighbors{{Row: 0, Distance: -2}})
}

func TestBlocksAreTheHeldListsOnAnyThreads(t *testing.T) {
	ctx, data := t.Context(), zipf[float64](900, 300, 4)
	for i, m := range []distance.Metric{distance.Cosine, distance.Jaccard, distance.Dot, distance.KL} {
		index := must(distance.NewIndex(ctx, data, m))
		radius := distance.Radius([]float64{0.3, 0.5, 20, 1}[i])
		for k, opts := range map[int][]lacuna.Option{
			1: nil, 4: {radius}, 5: {distance.Overlapping()}, 6: {distance.Only([]int{3, 500, 899})}, math.MaxInt: {radius},
		} {
			want := must(index.Nearest(ctx, data, k, opts...))
			for name, search := range blockForms(index, data, k, append(opts, lacuna.Threads(1+i%2))...) {
				if got, blocks := joinBlocks(t, search, func() {}); !equalLists(got, want) || blocks < 2 {
					t.Errorf("%v, k = %d: %s differs, in %d blocks", m, k, name, blocks)
				}
			}
		}
	}
}

func TestBlocksOfChangedAndEmptyIndexes(t *testing.T) {
	ctx, none, some := t.Context(), zipf[float64](0, 50, 1), zipf[float64](300, 50, 1)
	index := must(distance.NewIndex(ctx, none, distance.Cosine))
	if got, _ := joinBlocks(t, blockForms(index, some, 2)["NearestBlocks"], func() {}); !equalLists(got, make([]neighbors, 300)) {
		t.Errorf("an empty index finds %v", got)
	}
	for name, search := range blockForms(index, none, 2) {
		if _, blocks := joinBlocks(t, search, func() {}); blocks > 0 {
			t.Errorf("%s has %d blocks for no queries", name, blocks)
		}
	}
	must(index.Add(ctx, some))
	must(index.Add(ctx, zipf[float64](9, 50, 2)))
	if err := index.Delete(ctx, []int{0, 301}); err != nil {
		t.Fatal(err)
	}
	got, _ := joinBlocks(t, func(ctx context.Context, v visit) error { return index.NearestSelfBlocks(ctx, 2, v) }, func() {})
	if !equalLists(got, must(index.NearestSelf(ctx, 2))) || len(got[301]) > 0 {
		t.Error("the blocks of a changed index differ")
	}
}

func TestVisitorsErrorOrCancellationEndsTheSearch(t *testing.T) {
	data, enough := zipf[float64](600, 100, 5), errors.New("enough")
	index := must(distance.NewIndex(t.Context(), data, distance.Cosine))
	want := must(index.Nearest(t.Context(), data, 2))
	for name, search := range blockForms(index, data, 2, lacuna.Threads(2)) {
		for _, cause := range []error{enough, nil} {
			ctx, cancel := context.WithCancel(t.Context())
			visits := 0
			err := search(ctx, func(int, []neighbors) error {
				if visits++; cause == nil {
					cancel()
				}
				return cause
			})
			cancel()
			//nolint:errorlint // The visitor's error comes back as it is.
			if visits != 1 || cause != nil && err != cause || cause == nil && !errors.Is(err, context.Canceled) {
				t.Errorf("%s: %d visits and %v", name, visits, err)
			}
		}
		if got, _ := joinBlocks(t, search, func() {}); !equalLists(got, want) {
			t.Errorf("%s differs afterwards", name)
		}
	}
}

func TestVisitorMayUseTheIndexWhileItIsSearched(t *testing.T) {
	ctx, data := t.Context(), zipf[float64](700, 100, 6)
	for _, name := range []string{"NearestBlocks", "NearestSelfBlocks"} {
		index := must(distance.NewIndex(ctx, data, distance.Cosine))
		want, visits := must(index.Nearest(ctx, data, 3, distance.Radius(0.5))), 0
		got, _ := joinBlocks(t, blockForms(index, data, 3, distance.Radius(0.5), lacuna.Threads(1))[name], func() {
			if visits++; visits > 1 {
				index.Free()
				return
			}
			err := errors.Join(errorOf(index.Add(ctx, data)), index.Delete(ctx, []int{698, 699}), errorOf(index.NearestSelf(ctx, 1)))
			if err != nil {
				t.Error(err)
			}
		})
		if !equalLists(got, want) || visits < 3 {
			t.Errorf("%s saw the changes, in %d blocks", name, visits)
		}
	}
}

func TestLargeResultsAreRefusedEarlyOrStreamed(t *testing.T) {
	const rows = 1000
	ctx, limit := t.Context(), lacuna.MemoryLimit(1<<20)
	index := must(distance.NewIndex(ctx, zipf[float64](rows, 100, 7), distance.Cosine))
	every := make([]int, rows)
	for i := range every {
		every[i] = i
	}
	for name, c := range map[string]struct {
		option lacuna.Option
		most   int64 // queries before the refusal
	}{
		"k": {distance.IncludeSelf(), 0}, "Only": {distance.Only(every), 0},
		"Radius": {distance.Radius(1), rows / 2}, "Overlapping": {distance.Overlapping(), rows / 2},
	} {
		var searched int64
		_, err := index.NearestSelf(ctx, 500, c.option, limit, lacuna.Progress(func(done, _ int64) { searched = done }))
		if !errors.Is(err, lacuna.ErrTooLarge) || !strings.Contains(err.Error(), "too large") || searched > c.most {
			t.Errorf("%s: %v after %d queries", name, err, searched)
		}
	}
	found := 0
	err := index.NearestSelfBlocks(ctx, 500, func(_ int, lists []neighbors) error {
		found += len(slices.Concat(lists...))
		return nil
	}, limit)
	if err != nil || found != 500*rows {
		t.Errorf("the blocks have %d neighbours, and %v", found, err)
	}

	// Deleted rows have no lists, so this fits.
	if err := errors.Join(index.Delete(ctx, every[200:]), errorOf(index.NearestSelf(ctx, 500, limit))); err != nil {
		t.Error(err)
	}
}
