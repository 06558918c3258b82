package conformance

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/cuda"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func bytesInUse(t *testing.T, d device.Device) int { return sparsetest.Must(cuda.Usage(d))(t).InUse }

func TestOutOfMemoryLeavesTheDeviceWorking(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		_, err := tensor.Zeros[float32]([]int{1 << 20, 1 << 24}, tensor.On(d))
		sparsetest.CheckError(t, err, lacuna.ErrTooLarge, "tensor.Zeros", "cuda:0 is out of memory", "too large")
		sparsetest.CheckError(t, err, lacuna.ErrDevice)
		if lack, ok := errors.AsType[*cuda.OutOfMemoryError](err); !ok || lack.Requested != 1<<46 || lack.Free <= 0 {
			t.Errorf("got %+v", lack)
		}
		sevens := gputest.Own(tensor.Full[int32]([]int{3}, 7, tensor.On(d)))(t)
		if got := gputest.Host(t, sevens).Data(); !slices.Equal(got, []int32{7, 7, 7}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestFreedMemoryIsReusedUpToALimit(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		const limit = 1 << 16
		pool := gputest.Backend(d)
		defer pool.LimitCache(pool.LimitCache(limit))
		cycle := func(bytes int) cuda.Address {
			x := sparsetest.Must(tensor.Empty[int32]([]int{bytes / 4}, tensor.On(d)))(t)
			defer x.Free()
			return sparsetest.Must(cuda.UnsafeAddress(x))(t)
		}
		if cycle(10000) != cycle(10004) {
			t.Error("a block of nearly the same size was not reused")
		}
		for bytes := 4; bytes < 4*limit; bytes += bytes/2 + 4 {
			cycle(bytes)
			if memory := sparsetest.Must(cuda.Usage(d))(t); memory.Cached > limit {
				t.Fatalf("after %d bytes: %+v", bytes, memory)
			}
		}
		cycle(100)
		if err := cuda.Trim(d); err != nil || sparsetest.Must(cuda.Usage(d))(t).Cached != 0 {
			t.Errorf("Trim left memory cached (error %v)", err)
		}
	})
}

func TestTensorsShareAPatternUntilTheLastIsFreed(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		host := sparsetest.Must(sparse.Random[float32](20, 30, 100, 1))(t)
		first, second := gputest.To(t, d, host), gputest.To(t, d, host)
		a, b := sparsetest.Must(cuda.UnsafeArrays(first))(t), sparsetest.Must(cuda.UnsafeArrays(second))(t)
		if a.Indices != b.Indices || a.Values == b.Values {
			t.Errorf("got %+v and %+v", a, b)
		}
		first.Free()
		transposed := gputest.Own(sparse.Transpose(t.Context(), second))(t)
		sparsetest.Check(t, gputest.Host(t, transposed), sparsetest.Expand(t, host).Transposed(0))
	})
}

func TestTheCollectorFreesWhatWasForgotten(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		before, host := bytesInUse(t, d), sparsetest.Must(sparse.Random[float32](20, 30, 100, 1))(t)
		sparsetest.Must(sparse.Transpose(t.Context(), sparsetest.Must(host.ToDevice(d))(t)))(t)
		for tries := 0; bytesInUse(t, d) > before; tries++ {
			if tries == 1000 {
				t.Fatal("the memory never came back")
			}
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
		runtime.KeepAlive(host) // Its pattern must not keep the copy on the device alive.
	})
}

func TestMisuseOfDevicesIsAnError(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		ctx, host := t.Context(), sparsetest.Must(sparse.Random[float32](4, 4, 9, 1))(t)
		m := gputest.To(t, d, host)
		sparsetest.CheckError(t, sparse.TransposeTo(ctx, host, m), lacuna.ErrDevice, "cuda:0", "cpu")
		_, err := sparse.SpGEMM(ctx, m, m)
		sparsetest.CheckError(t, err, lacuna.ErrUnsupported, "sparse.SpGEMM", "cuda:0")

		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_, err = sparse.Transpose(cancelled, m)
		sparsetest.CheckError(t, err, context.Canceled)

		transposed := gputest.Own(sparse.Transpose(ctx, m))(t)
		pattern := transposed.Pattern()
		transposed.T().Free()
		transposed.Free()
		_, err = transposed.ToDevice(device.CPU())
		sparsetest.CheckError(t, err, lacuna.ErrFreed)
		_, err = cuda.UnsafeAddress(transposed.Values())
		sparsetest.CheckError(t, err, lacuna.ErrFreed)
		_, _, err = sparse.UnsafeIndices[int32](pattern)
		sparsetest.CheckError(t, err, lacuna.ErrFreed)
	})
}

// A pattern that a kernel made is not on the host, and no method may assume that it is.
func TestEveryMethodCopesWithAPatternMadeOnTheDevice(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		m := gputest.To(t, d, sparsetest.Must(sparse.Random[float32](4, 4, 9, 1))(t))
		dense := gputest.Own(tensor.Zeros[float32]([]int{4, 4}, tensor.On(d)))(t)
		arguments := []any{t.Context(), dense, 1, []int{2, 2}, make([]float32, 4), sparse.CSC, d}
		for method := range reflect.TypeOf(m).Methods() {
			if method.Name == "At" { // Element access panics.
				continue
			}
			transposed := gputest.Own(sparse.Transpose(t.Context(), m))(t)
			in := []reflect.Value{reflect.ValueOf(transposed)}
			for i := 1; i < method.Type.NumIn() && (!method.Type.IsVariadic() || i < method.Type.NumIn()-1); i++ {
				value := reflect.New(method.Type.In(i)).Elem()
				for _, argument := range arguments {
					if reflect.TypeOf(argument).AssignableTo(value.Type()) {
						value.Set(reflect.ValueOf(argument))
					}
				}
				in = append(in, value)
			}
			if method.Name == "ToIndexBits" {
				in[1] = reflect.ValueOf(64)
			}
			for _, out := range method.Func.Call(in) {
				switch result := out.Interface().(type) {
				case error:
					sparsetest.CheckError(t, result, lacuna.ErrUnsupported, method.Name)
				case interface{ Free() }:
					if !out.IsNil() {
						result.Free()
					}
				}
			}
		}
	})
}

func TestFreeWaitsForRunningCalls(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		host := sparsetest.Must(sparse.Random[float64](40, 300, 500, 1))(t)
		shared := gputest.To(t, d, host)
		gputest.Together(t, d, func(goroutine int) error {
			err := transposeAgrees(t, host, shared)
			if goroutine == 3 {
				shared.Free()
			}
			if errors.Is(err, lacuna.ErrFreed) {
				return nil
			}
			return err
		})
	})
}
