package call

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

func TestOptions(t *testing.T) {
	var a, b Key[int]
	opts := []Option{a.Set(1), {}, a.Set(2), ThreadsKey.Set(1)}
	if a.Get(opts, 0) != 2 || b.Get(opts, 7) != 7 || Plain("op", opts).Threads() != 1 {
		t.Error("an option has the wrong value")
	}
	if n := testing.AllocsPerRun(10, func() { Plain("op", opts) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestRangesTakeAnyGrain(t *testing.T) {
	for _, grain := range []int{0, 1, 7, math.MaxInt} {
		var last int64
		c := Plain("op", []Option{ProgressKey.Set(func(done, _ int64) { last = done })})
		meter := c.Meter(100)
		if err := c.Ranges(100, grain, func(_, lo, hi int) { meter.Add(hi - lo) }); err != nil || last != 100 {
			t.Errorf("grain %d covered %d items: %v", grain, last, err)
		}
	}
}

func TestTryReportsTheFirstFailure(t *testing.T) {
	var passed atomic.Int64
	err := Plain("op", nil).Try(1000, func(_, task int) error {
		if task >= 500 {
			return fmt.Errorf("task %d", task)
		}
		passed.Add(1)
		return nil
	})
	if fmt.Sprint(err) != "op: task 500" || passed.Load() != 500 {
		t.Errorf("%v after %d tasks", err, passed.Load())
	}
}

func TestOversizedArraysAreErrors(t *testing.T) {
	for n, opts := range map[int][]Option{math.MaxInt: nil, 1 << 55: nil, 9: {LimitKey.Set(64)}} {
		c := Plain("op", opts)
		_, made := Make[int64](c, n)
		_, raw := Raw[int64](c, n)
		kept, grown := Grow(c, []int64{1}, n)
		if !errors.Is(made, fault.TooLarge) || !errors.Is(raw, fault.TooLarge) || !errors.Is(grown, fault.TooLarge) ||
			len(kept) != 1 {
			t.Errorf("%d elements: %v, %v, %v", n, made, raw, grown)
		}
	}
}
