package conformance

import (
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/cuda"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestAWrappedAddressAliasesItsOwner(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		owner := gputest.Own(tensor.Zeros[int64]([]int{3, 2}, tensor.On(d)))(t)
		at := sparsetest.Must(cuda.UnsafeAddress(sparsetest.Must(owner.Select(0, 1))(t)))(t)
		wrapped := sparsetest.Must(cuda.UnsafeDense[int64](d, []int{3}, at))(t)
		if err := wrapped.Fill(t.Context(), 9); err != nil {
			t.Fatal(err)
		}
		wrapped.Free()
		if got := gputest.Host(t, owner).Data(); !slices.Equal(got, []int64{0, 0, 9, 9, 9, 0}) {
			t.Errorf("got %v", got)
		}

		for _, bad := range []cuda.Address{0, at + 4} {
			_, err := cuda.UnsafeDense[int64](d, []int{1}, bad)
			sparsetest.CheckError(t, err, lacuna.ErrInvalid, "null or not aligned")
		}
		_, err := cuda.UnsafeDense[int64](device.CPU(), []int{1}, at)
		sparsetest.CheckError(t, err, lacuna.ErrDevice, "cpu is not a GPU")
		_, err = cuda.UnsafeAddress(gputest.Host(t, owner))
		sparsetest.CheckError(t, err, lacuna.ErrDevice, "cpu is not a GPU")
	})
}

func TestWrappedArraysAreTheSameMatrix(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		for _, c := range sparsetest.Cases() {
			s := sparsetest.Random[float64](t, c, 1)
			owner := gputest.To(t, d, s.Tensor)
			arrays, err := cuda.UnsafeArrays(owner)
			if !c.IsMatrix() || c.IsBlocked() {
				sparsetest.CheckError(t, err, lacuna.ErrShape, "must be a CSR or CSC matrix")
				owner.Free()
				continue
			}
			wrapped := gputest.Own(cuda.UnsafeCompressed[float64](d, sparsetest.Must(arrays, err)(t)))(t)
			if again := sparsetest.Must(cuda.UnsafeArrays(wrapped))(t); again != arrays {
				t.Errorf("%v: %+v became %+v", c, arrays, again)
			}
			transposed := gputest.Own(sparse.Transpose(t.Context(), wrapped))(t)
			sparsetest.Check(t, gputest.Host(t, transposed), s.Transposed(0))
			wrapped.Free()
			sparsetest.Check(t, gputest.Host(t, owner), s.Reference)
		}
	})
}

func TestWrappedArraysAreChecked(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		m := gputest.Own(sparse.NewCSR(2, 5, []int{0, 1, 3}, []int{4, 0, 2}, []float32{1, 2, 3}, tensor.On(d)))(t)
		for _, test := range []struct {
			spoil func(a *cuda.Arrays)
			kind  error
			text  string
		}{
			{func(a *cuda.Arrays) { a.Columns = 4 }, lacuna.ErrInvalid, "4"},
			{func(a *cuda.Arrays) { a.Pointers = a.Indices }, lacuna.ErrInvalid, "pointer"},
			{func(a *cuda.Arrays) { a.Indices += 4 }, lacuna.ErrInvalid, "aligned to 16"},
			{func(a *cuda.Arrays) { a.Values = 0 }, lacuna.ErrInvalid, "null"},
			{func(a *cuda.Arrays) { a.IndexBits = 0 }, lacuna.ErrInvalid, "32 or 64"},
			{func(a *cuda.Arrays) { a.Layout = sparse.BSR }, lacuna.ErrInvalid, "not BSR"},
			{func(a *cuda.Arrays) { a.Rows = -1 }, lacuna.ErrShape, "negative"},
		} {
			arrays := sparsetest.Must(cuda.UnsafeArrays(m))(t)
			test.spoil(&arrays)
			_, err := cuda.UnsafeCompressed[float32](d, arrays)
			sparsetest.CheckError(t, err, test.kind, "cuda.UnsafeCompressed", test.text)
		}
	})
}
