package conformance

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestTransposeOfEveryKind(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		// Kernels see only the size of an element, so three types take the cases in turn.
		checks := []func(*testing.T, device.Device, sparsetest.Case){
			checkTranspose[float32], checkTranspose[int64], checkTranspose[complex128],
		}
		for i, c := range sparsetest.Cases() {
			t.Run(c.String(), func(t *testing.T) { checks[i%len(checks)](t, d, c) })
		}
	})
}

func checkTranspose[T tensor.Element](t *testing.T, d device.Device, c sparsetest.Case) {
	s := sparsetest.Random[T](t, c, 1)
	m, want := gputest.To(t, d, s.Tensor), s.Transposed(len(c.Batch))
	sparsetest.Check(t, gputest.Host(t, m), s.Reference)

	transposed := gputest.Own(sparse.Transpose(t.Context(), m))(t)
	sparsetest.Check(t, gputest.Host(t, transposed), want)

	if err := errors.Join(transposed.Values().Zero(t.Context()), sparse.TransposeTo(t.Context(), transposed, m)); err != nil {
		t.Fatal(err)
	}
	sparsetest.Check(t, gputest.Host(t, transposed), want)

	switched := gputest.Own(m.ToLayout(t.Context(), m.T().Layout(), sparse.IndexBits(32+64-m.IndexBits())))(t)
	sparsetest.Check(t, gputest.Host(t, switched), s.Reference)
}

func TestTransposeKeepsEveryBit(t *testing.T) {
	values := []float32{math.Float32frombits(0x7f800123), math.Float32frombits(1 << 31), math.Float32frombits(1), 0}
	host := sparsetest.Must(sparse.NewCSR(2, 3, []int{0, 2, 4}, []int{1, 2, 0, 2}, values))(t)
	gputest.Each(t, func(t *testing.T, d device.Device) {
		// The second transpose is of a pattern that the host has never seen.
		once := gputest.Own(sparse.Transpose(t.Context(), gputest.To(t, d, host)))(t)
		twice := gputest.Own(sparse.Transpose(t.Context(), once))(t)
		sparsetest.Check(t, gputest.Host(t, twice), sparsetest.Expand(t, host))
	})
}

// The sizes give one, two and three passes of the sort, many tiles, and a scan of scans.
func TestTransposeOfLargeMatrices(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		for i, size := range [][3]int{{3000, 3, 4097}, {300, 60000, 20000}, {2, 70000, 2048}} {
			host := sparsetest.Must(sparse.Random[float64](size[0], size[1], size[2], 7, sparse.IndexBits(32<<(i%2))))(t)
			if err := transposeAgrees(t, host, gputest.To(t, d, host)); err != nil {
				t.Errorf("%v: %v", size, err)
			}
		}
	})
}

// transposeAgrees compares both ways of transposing m with the transpose of its copy on the host.
func transposeAgrees(t *testing.T, host, m *sparse.Compressed[float64]) error {
	want, err := sparse.Transpose(t.Context(), host)
	if err != nil {
		return err
	}
	transposed, err := sparse.Transpose(t.Context(), m)
	if err != nil {
		return err
	}
	defer transposed.Free()
	if err := sparse.TransposeTo(t.Context(), transposed, m); err != nil {
		return err
	}
	got, err := transposed.ToDevice(device.CPU())
	if err != nil {
		return err
	}
	if equal, err := sparse.Equal(t.Context(), got, want); !equal {
		return errors.Join(err, fmt.Errorf("got %v, want %v", got, want))
	}
	return nil
}

func TestTransposeSurvivesFailures(t *testing.T) {
	host := sparsetest.Must(sparse.Random[float64](5, 9, 20, 1))(t)
	gputest.Failures(t, func(d device.Device) error {
		m, err := host.ToDevice(d)
		if err != nil {
			return err
		}
		defer m.Free()
		return transposeAgrees(t, host, m)
	})
}

func TestTransposeFromManyGoroutines(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		host := sparsetest.Must(sparse.Random[float64](40, 300, 500, 1))(t)
		shared := gputest.To(t, d, host)
		gputest.Together(t, d, func(int) error {
			own, err := host.ToDevice(d)
			if err != nil {
				return err
			}
			defer own.Free()
			return errors.Join(transposeAgrees(t, host, shared), transposeAgrees(t, host, own))
		})
	})
}
