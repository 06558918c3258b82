package conformance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func wantRefusal[V any](_ V, err error) func(t *testing.T, kind error, saying string) {
	return func(t *testing.T, kind error, saying string) {
		t.Helper()
		if !errors.Is(err, kind) || !strings.Contains(err.Error(), saying) {
			t.Errorf("got %v, want %q saying %q", err, kind, saying)
		}
	}
}

func TestDistancesRefuseBadInput(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		ctx := t.Context()
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		on := func(rows ...[]float64) *sparse.Compressed[float64] {
			return gputest.To(t, d, matrixOfRows[float64](t, rows))
		}
		good, freed := on([]float64{1, 2}, []float64{0, 3}), on([]float64{1, 2})
		freed.Free()
		index := gputest.Own(distance.NewIndex(ctx, good, distance.Cosine))(t)
		many := gputest.Own(distance.NewIndex(ctx, on(slices.Repeat([][]float64{{1, 0}}, 100)...), distance.Dot))(t)

		wantRefusal(distance.Pairwise(ctx, good, on([]float64{1, 0}, []float64{0, math.NaN()}), distance.Dot))(
			t, lacuna.ErrInvalid, "distance.Pairwise: row 1, column 1 of the second matrix is NaN")
		wantRefusal(distance.NewIndex(ctx, on([]float64{math.Inf(1), 0}), distance.Dot))(
			t, lacuna.ErrInvalid, "row 0, column 0 of the data is +Inf")
		wantRefusal(distance.Pairwise(ctx, on([]float64{1, -2}), good, distance.KL))(t, lacuna.ErrInvalid, "-2: kl takes no negative")
		wantRefusal(index.NearestOne(ctx, []int{1}, []float64{math.NaN()}, 1))(t, lacuna.ErrInvalid, "the query is NaN")
		wantRefusal(index.Nearest(ctx, on([]float64{1, 2, 3}), 1))(t, lacuna.ErrShape, "3 columns")
		wantRefusal(index.Nearest(ctx, good, 0))(t, lacuna.ErrInvalid, "k must be at least 1")
		wantRefusal(index.Nearest(ctx, freed, 1))(t, lacuna.ErrFreed, "Free")
		wantRefusal(distance.NewIndex(ctx, freed, distance.Dot))(t, lacuna.ErrFreed, "Free")
		wantRefusal(index.NearestSelf(cancelled, 1))(t, context.Canceled, "NearestSelf")
		wantRefusal(many.WithinSelf(ctx, 0, lacuna.MemoryLimit(16<<10)))(t, lacuna.ErrTooLarge, "too large")
	})
}

func TestDistancesKeepToTheirDevice(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		ctx, m := t.Context(), distance.Cosine
		host := matrixOfRows[float32](t, [][]float64{{1, 2}, {0, 3}})
		remote := gputest.To(t, d, host)
		index, onHost := gputest.Own(distance.NewIndex(ctx, remote, m))(t), gputest.Own(distance.NewIndex(ctx, host, m))(t)
		blocked := gputest.To(t, d, sparsetest.Must(host.ToLayout(ctx, sparse.BSR, sparse.BlockSize(2, 2)))(t))

		wantRefusal(distance.Pairwise(ctx, host, remote, m))(t, lacuna.ErrDevice, "ToDevice")
		wantRefusal(index.Nearest(ctx, host, 1))(t, lacuna.ErrDevice, "ToDevice")
		wantRefusal(onHost.Nearest(ctx, remote, 1))(t, lacuna.ErrDevice, "ToDevice")
		wantRefusal(index.Nearest(ctx, blocked, 1))(t, errors.ErrUnsupported, "CSR or CSC")
		wantRefusal(index.Add(ctx, remote))(t, errors.ErrUnsupported, "cannot change")
		wantRefusal(0, index.Delete(ctx, []int{0}))(t, errors.ErrUnsupported, "cannot change")
		index.Free()
		wantRefusal(index.Nearest(ctx, remote, 1))(t, lacuna.ErrFreed, "Free")
		wantRefusal(index.NearestSelf(ctx, 1))(t, lacuna.ErrFreed, "Free")
	})
}

func TestDistancesSurviveFailures(t *testing.T) {
	ctx, m := t.Context(), distance.Manhattan
	host := matrixOfRows[float32](t, [][]float64{{1, 2}, {0, 3}})
	gputest.Failures(t, func(d device.Device) error {
		data, err := host.ToDevice(d)
		if err != nil {
			return err
		}
		defer data.Free()
		distances, err := distance.Pairwise(ctx, data, data, m)
		if err != nil {
			return err
		}
		distances.Free()
		index, err := distance.NewIndex(ctx, data, m)
		if err != nil {
			return err
		}
		defer index.Free()
		list, err := index.WithinOne(ctx, []int{1}, []float32{1}, 2, distance.Only([]int{1}))
		if err == nil && !slices.Equal(list, []distance.Neighbor[float32]{{Row: 1, Distance: 2}}) {
			t.Errorf("the search found %v", list)
		}
		return err
	})
}

func TestSearchesShareAnIndex(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		c := compareDrawn[float32](t, d, distance.Cosine, textRows, 9, 200, 20)
		want := sparsetest.Must(c.index.Nearest(t.Context(), c.queries, 3))(t)
		gputest.Together(t, d, func(int) error {
			got, err := c.index.Nearest(t.Context(), c.queries, 3)
			if err == nil && !reflect.DeepEqual(got, want) {
				return fmt.Errorf("got %v, want %v", got, want)
			}
			return err
		})
	})
}
