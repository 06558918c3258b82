package conformance

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
)

type lists32 = [][]distance.Neighbor[float32]

// ownRows compares rows with themselves. Under smallLimit their lists take several blocks.
func ownRows(t *testing.T, d device.Device, m distance.Metric) *comparison[float32] {
	t.Helper()
	rows := drawRows[float32](m, textRows, 1, 70, 20)
	return compareRows[float32](t, d, m, rows, rows)
}

var smallLimit = lacuna.MemoryLimit(16 << 10)

func TestSearchesWithinARadius(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		for _, m := range []distance.Metric{distance.Cosine, distance.Dot, distance.Jaccard} {
			ctx, c := t.Context(), ownRows(t, d, m)
			radius := sparsetest.Must(c.index.NearestSelf(ctx, 2))(t)[0][1].Distance
			option := distance.Radius(float64(radius))
			near := func(query, row int) bool { return c.rank(c.distances.At(query, row)) <= c.rank(radius) }
			for _, k := range []int{3, 40, math.MaxInt} {
				c.wantLists(t, "radius", sparsetest.Must(c.index.Nearest(ctx, c.queries, k, option))(t), k, near)
			}
			c.wantLists(t, "self", sparsetest.Must(c.index.NearestSelf(ctx, 3, option))(t), 3,
				func(query, row int) bool { return query != row && near(query, row) })
			wantRefusal(c.index.NearestSelf(ctx, 1, distance.Radius(math.NaN())))(t, lacuna.ErrInvalid, "NaN")
		}
	})
}

func TestSearchesByBlocks(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		ctx, c := t.Context(), ownRows(t, d, distance.Euclidean)
		var all lists32
		blocks := 0
		visit := func(first int, lists lists32) error {
			if blocks++; first != len(all) {
				t.Errorf("the block after %d lists begins at %d", len(all), first)
			}
			for _, list := range lists {
				all = append(all, slices.Clone(list))
			}
			_, err := c.index.NearestOne(ctx, []int{0}, []float32{1}, 1) // The device is free for a visitor.
			return err
		}
		for _, k := range []int{30, math.MaxInt} {
			all, blocks = nil, 0
			if err := c.index.NearestBlocks(ctx, c.queries, k, visit, smallLimit); err != nil || blocks < 2 {
				t.Fatalf("%d blocks, and %v", blocks, err)
			}
			c.wantLists(t, "blocks", all, k, nil)
			all = nil
			if err := c.index.NearestSelfBlocks(ctx, k, visit, smallLimit, distance.Radius(2)); err != nil {
				t.Fatal(err)
			}
			c.wantLists(t, "own blocks", all, k, func(query, row int) bool { return query != row && c.distances.At(query, row) <= 2 })
			wantRefusal(c.index.NearestSelf(ctx, k, smallLimit))(t, lacuna.ErrTooLarge, "too large")
		}
	})
}

func TestVisitorStopsCancelsOrFrees(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		c, enough := ownRows(t, d, distance.Cosine), errors.New("enough")
		cancellable, cancel := context.WithCancel(t.Context())
		defer cancel()
		check := func(ctx context.Context, want, returned error, do func()) {
			visits := 0
			err := c.index.NearestSelfBlocks(ctx, 30, func(int, lists32) error {
				visits++
				do()
				return returned
			}, smallLimit)
			if visits != 1 || !errors.Is(err, want) {
				t.Errorf("%d visits and %v, want one and %v", visits, err, want)
			}
		}
		check(t.Context(), enough, enough, func() {})
		check(cancellable, context.Canceled, nil, cancel)
		check(t.Context(), lacuna.ErrFreed, nil, c.index.Free)
	})
}

func TestHeldSearchEndsWhileItsIndexIsFreed(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		const k = 40
		c := ownRows(t, d, distance.Cosine)
		var freeing sync.WaitGroup
		defer freeing.Wait()
		free := sync.OnceFunc(func() {
			freeing.Go(c.index.Free)
			runtime.Gosched()
		})
		// The lists just fit, and take more than one block.
		c.checkNearest(t, k, lacuna.MemoryLimit(70*k*16), lacuna.Progress(func(_, _ int64) { free() }))
	})
}

func TestAViewWithOtherIndicesIsSearchedWhereItIs(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		ctx, c := t.Context(), ownRows(t, d, distance.Euclidean)
		wide := sparsetest.Must(c.queries.ToIndexBits(64))(t)
		c.wantLists(t, "wide", sparsetest.Must(c.index.Nearest(ctx, wide, 3))(t), 3, func(_, _ int) bool { return true })
	})
}
