package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/kernel/probe"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	streamedBytes = 1 << 30 // far more than any cache holds
	peakRounds    = 1 << 22 // few enough for float32 to count exactly
)

// machineTrial times work on every thread at once. The work returns how many
// steps it did, which must come to steps in all.
func machineTrial(name, unit string, steps int, perStep float64, work func(thread int) int64) *trial {
	t := newTrial(func() (int64, error) {
		var done atomic.Int64
		var group sync.WaitGroup
		for thread := range runtime.GOMAXPROCS(0) {
			group.Go(func() { done.Add(work(thread)) })
		}
		group.Wait()
		return done.Load(), nil
	}, func(done int64) error {
		if done != int64(steps) {
			return fmt.Errorf("%d steps were done, want %d", done, steps)
		}
		return nil
	})
	t.name, t.unit, t.amount = name, unit, float64(steps)*perStep/1e9
	return t
}

func bandwidth() ([]*trial, error) {
	const wordBytes = 8
	ones, err := tensor.Full[int64]([]int{streamedBytes / wordBytes}, 1)
	if err != nil {
		return nil, err
	}
	n, threads := ones.Len(), runtime.GOMAXPROCS(0)
	return []*trial{machineTrial("bandwidth", "GB/s", n, wordBytes, func(thread int) int64 {
		return probe.Sum(ones.Data()[thread*n/threads : (thread+1)*n/threads])
	})}, nil
}

func peak[T tensor.Float]() *trial {
	steps := runtime.GOMAXPROCS(0) * probe.Sums * peakRounds
	return machineTrial("peak/"+tensor.DTypeOf[T]().String(), "GFLOP/s", steps, 2, func(int) (done int64) {
		var sums [probe.Sums]T
		probe.MultiplyAdd(&sums, 1, peakRounds)
		for _, sum := range sums {
			done += int64(sum)
		}
		return done
	})
}
