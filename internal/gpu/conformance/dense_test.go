package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A viewPlan cuts a view of some shape out of a larger tensor with its axes in another order.
type viewPlan struct{ shape, order, starts, storage []int }

func planView(random *rand.Rand, shape []int) viewPlan {
	p := viewPlan{shape, random.Perm(len(shape)), make([]int, len(shape)), make([]int, len(shape))}
	for axis, length := range shape {
		if random.IntN(len(shape)+1) == 0 {
			p.starts[axis] = random.IntN(5)
			length += p.starts[axis] + random.IntN(2)
		}
		p.storage[p.order[axis]] = length
	}
	return p
}

func cutView[T tensor.Element](t *testing.T, p viewPlan, storage *tensor.Dense[T]) *tensor.Dense[T] {
	view := sparsetest.Must(storage.Permute(p.order))(t)
	for axis, length := range p.shape {
		view = sparsetest.Must(view.Slice(axis, p.starts[axis], length))(t)
	}
	return view
}

func sameDenseBits[T tensor.Element](got, want *tensor.Dense[T]) bool {
	return bytes.Equal(memory.Bytes(sparsetest.Elements(got)), memory.Bytes(sparsetest.Elements(want)))
}

func TestFillAndCopyOfViews(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		checkViews[float32, float32](t, d)
		checkViews[int64, int64](t, d)
		checkViews[complex128, complex128](t, d)
		checkViews[complex64, int32](t, d)
		checkViews[float64, float32](t, d)
	})
}

// checkViews compares the whole storage, so that a write outside the view shows.
func checkViews[U, T tensor.Element](t *testing.T, d device.Device) {
	random := rand.New(rand.NewPCG(1, 2))
	shapes := [][]int{{}, {0, 3}, {1}, {9001}, {8, 12}, {33, 70}, {3, 40, 9}, {4, 1, 4, 2}, {2, 2, 2, 2, 2, 2, 2, 3}}
	for i := range 3 * len(shapes) {
		to, from := planView(random, shapes[i/3]), planView(random, shapes[i/3])
		want := sparsetest.Must(tensor.Random[U](to.storage, 1))(t)
		source := sparsetest.Must(tensor.Random[T](from.storage, 2))(t)
		got, onDevice := gputest.To(t, d, want), gputest.To(t, d, source)
		compare := func(what string, errs ...error) {
			if err := errors.Join(errs...); err != nil || !sameDenseBits(gputest.Host(t, got), want) {
				t.Fatalf("%s of %v %+v from %v %+v differs (error %v)", what, got.DType(), to, source.DType(), from, err)
			}
		}
		ctx, value, gotView, wantView := t.Context(), sparsetest.Number[U](3, -4), cutView(t, to, got), cutView(t, to, want)
		compare("a copy", tensor.CopyTo(ctx, gotView, cutView(t, from, onDevice)), tensor.CopyTo(ctx, wantView, cutView(t, from, source)))
		if !sameDenseBits(gputest.Host(t, gotView), wantView) {
			t.Fatalf("the download of %v %+v differs", got.DType(), to)
		}
		compare("a fill", gotView.Fill(ctx, value), wantView.Fill(ctx, value))
		got.Free()
		onDevice.Free()
	}
}

func TestCastsAgreeWithTheCPU(t *testing.T) {
	floats := append(sparsetest.Oddities(), 0.5, -0.5, -1.5, 2.9, 1e-40, 1e-320, 1e39, -1e300,
		1<<24+1, 1<<31, 1<<31-1, -1<<31, -1<<31-1, 1<<63, -1<<63, 1<<63-1024)
	singles, pairs, singlePairs := []float32{}, []complex128{}, []complex64{}
	for i, x := range floats {
		pair := complex(x, floats[len(floats)-1-i])
		singles, pairs, singlePairs = append(singles, float32(x)), append(pairs, pair), append(singlePairs, complex64(pair))
	}
	gputest.Each(t, func(t *testing.T, d device.Device) {
		checkCastsFrom(t, d, floats)
		checkCastsFrom(t, d, singles)
		checkCastsFrom(t, d, pairs)
		checkCastsFrom(t, d, singlePairs)
		checkCastsFrom(t, d, []int32{0, -1, 1<<24 + 1, math.MinInt32, math.MaxInt32})
		checkCastsFrom(t, d, []int64{0, -1, 1 << 31, 1<<53 + 1, 1<<60 + 1<<36 + 1, math.MinInt64, math.MaxInt64})
	})
}

func checkCastsFrom[T tensor.Element](t *testing.T, d device.Device, values []T) {
	host := sparsetest.Must(tensor.FromValues([]int{len(values)}, values))(t)
	for _, agrees := range []func(*testing.T, device.Device, *tensor.Dense[T]) error{
		castAgrees[float32, T], castAgrees[float64, T], castAgrees[int32, T], castAgrees[int64, T],
		castAgrees[complex64, T], castAgrees[complex128, T],
	} {
		if err := agrees(t, d, host); err != nil {
			t.Error(err)
		}
	}
}

// castAgrees compares printed values, since a GPU need not keep the payload of a NaN.
func castAgrees[U, T tensor.Element](t *testing.T, d device.Device, host *tensor.Dense[T]) error {
	moved, err := host.ToDevice(d)
	if err != nil {
		return err
	}
	defer moved.Free()
	want, refusal := tensor.Cast[U](t.Context(), host)
	cast, err := tensor.Cast[U](t.Context(), moved)
	if refusal != nil && fmt.Sprint(err) == refusal.Error() {
		return nil
	} else if err != nil {
		return err
	}
	defer cast.Free()
	got, err := cast.ToDevice(device.CPU())
	if err == nil && fmt.Sprint(got.Data()) != fmt.Sprint(want.Data()) {
		return fmt.Errorf("%v to %v: got %v, want %v", host.DType(), want.DType(), got.Data(), want.Data())
	}
	return err
}

func TestDenseWorkSurvivesFailures(t *testing.T) {
	host := sparsetest.Must(tensor.Random[float32]([]int{9, 11}, 1))(t)
	gputest.Failures(t, func(d device.Device) error {
		ones, err := tensor.Full[int64]([]int{3, 3}, 1, tensor.On(d))
		if err != nil {
			return err
		}
		defer ones.Free()
		if _, err := ones.T().ToDevice(device.CPU()); err != nil { // It goes through a second array.
			return err
		}
		return castAgrees[float64](t, d, host.T())
	})
}
