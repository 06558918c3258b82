package conformance

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// shortenLaunches leaves each launch one block, or one query, until the test ends.
func shortenLaunches(t *testing.T, d device.Device) {
	old := gputest.Backend(d).LimitLaunches(1)
	t.Cleanup(func() { gputest.Backend(d).LimitLaunches(old) })
}

// longCalls returns calls for each kernel whose work is cut. Each needs several blocks.
func longCalls(t *testing.T) map[string]func(context.Context, *trial[float32]) {
	const width = 64
	thin := withRowLengths[float32](t, 400, append(slices.Repeat([]int{390, 3, 0}, 5), slices.Repeat([]int{2}, 90)...))
	full := withRowLengths[float32](t, 140, slices.Repeat([]int{20}, 70))
	few := withRowLengths[float32](t, 20, []int{5, 0, 9, 2})
	calls := map[string]func(context.Context, *trial[float32]){
		"Pairwise": func(ctx context.Context, r *trial[float32]) {
			r.record("Pairwise", r.dense(distance.Pairwise(ctx, r.move(few), r.move(few), distance.Chebyshev)))
		},
		"NearestSelf": func(ctx context.Context, r *trial[float32]) {
			index, err := distance.NewIndex(ctx, r.move(few), distance.Manhattan)
			r.check(err, index)
			r.recordLists(index.NearestSelf(ctx, 2))
		},
	}
	for name, m := range map[string]*sparse.Compressed[float32]{"tasks": thin, "tiles": full} {
		rows, columns := m.Shape()[0], m.Shape()[1]
		calls["MatMul by "+name] = func(ctx context.Context, r *trial[float32]) {
			r.record("MatMul", r.dense(sparse.MatMul(ctx, r.move(m), r.operand(rowMajor, columns, width))))
		}
		calls["SDDMM by "+name] = func(ctx context.Context, r *trial[float32]) {
			left, right := r.operand(rowMajor, rows, width), r.operand(rowMajor, columns, width)
			r.record("SDDMM", r.sparse(sparse.SDDMM(ctx, r.move(m), left, right)).Values())
		}
	}
	return calls
}

func TestShortLaunchesGiveTheSameResults(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		shortenLaunches(t, d)
		for _, calls := range longCalls(t) {
			checkLikeCPU(t, d, exact, func(r *trial[float32]) { calls(t.Context(), r) })
		}
	})
}

func TestACancellationGetsBetweenLaunches(t *testing.T) {
	for name, calls := range longCalls(t) {
		t.Run(name, func(t *testing.T) {
			d, api := gputest.StandIn(t), gputest.Driver(t).API
			launch, launches, afterLaunch := api.Launch, 0, func() {}
			defer func() { api.Launch = launch }()
			api.Launch = func(f driver.Handle, x, y, z, bx, by, bz, shared uint32, s driver.Handle, p, extra *uintptr) driver.Result {
				launches++
				defer afterLaunch()
				return launch(f, x, y, z, bx, by, bz, shared, s, p, extra)
			}
			count := func(ctx context.Context) (int, error) {
				launches = 0
				_, err := runTrial(d, func(r *trial[float32]) { calls(ctx, r) })
				return launches, err
			}
			whole, wholeErr := count(t.Context())
			shortenLaunches(t, d)
			cut, cutErr := count(t.Context())
			if err := errors.Join(wholeErr, cutErr); err != nil || cut < whole+2 {
				t.Fatalf("%d launches became %d, with error %v", whole, cut, err)
			}

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			afterLaunch = func() {
				if launches == cut-2 {
					cancel()
				}
			}
			if made, err := count(ctx); made != cut-2 || !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled at launch %d, it made %d, with error %v", cut-2, made, err)
			}
		})
	}
}
