package tensor_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/testkit/backendtest"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errOf[V any](_ V, err error) error { return err }

func vector[T tensor.Element](values ...T) *tensor.Dense[T] {
	return must(tensor.Wrap([]int{len(values)}, values))
}

// counting returns a tensor of 0, 1, 2 and so on.
func counting(shape ...int) *tensor.Dense[int32] {
	d := must(tensor.Empty[int32](shape))
	for i := range d.Data() {
		d.Data()[i] = int32(i)
	}
	return d
}

func TestBadInput(t *testing.T) {
	ctx, m, freed := t.Context(), counting(2, 2), counting(2)
	freed.Free()
	remote := must(m.ToDevice(backendtest.New("fake:0").Device()))
	bare := must(m.ToDevice(backendtest.New("bare:0").WithoutKernels()))
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for _, c := range []struct {
		err, kind error
		text      string
	}{
		{errOf(tensor.Zeros[int32]([]int{2, -3})), lacuna.ErrShape, "tensor.Zeros: shape [2 -3]"},
		{errOf(tensor.Zeros[int32]([]int{1 << 40, 1 << 40})), lacuna.ErrTooLarge, "too large"},
		{errOf(tensor.Zeros[int32]([]int{1 << 55})), lacuna.ErrTooLarge, "too large"},
		{errOf(m.Clone(lacuna.MemoryLimit(8))), lacuna.ErrTooLarge, "16 bytes"},
		{errOf(tensor.FromValues([]int{3}, []int32{1})), lacuna.ErrShape, "needs 3 values, not 1"},
		{errOf(m.Reshape([]int{3, -1})), lacuna.ErrShape, "[2 2] cannot take shape [3 -1]"},
		{errOf(m.Reshape([]int{-1, -1})), lacuna.ErrShape, "single -1"},
		{errOf(counting(0).Reshape([]int{0, -1})), lacuna.ErrShape, "ambiguous"},
		{errOf(m.T().Reshape([]int{4})), lacuna.ErrInvalid, "Contiguous"},
		{errOf(m.Share([]int{5})), lacuna.ErrShape, "needs 5"},
		{errOf(m.T().Share([]int{1})), lacuna.ErrInvalid, "not contiguous"},
		{errOf(m.Slice(1, 1, math.MaxInt)), lacuna.ErrInvalid, "do not fit axis 1"},
		{errOf(m.Slice(2, 0, 1)), lacuna.ErrInvalid, "no axis 2"},
		{errOf(m.Select(0, 2)), lacuna.ErrInvalid, "index 2"},
		{errOf(counting().Select(0, 0)), lacuna.ErrInvalid, "has no axis 0"},
		{errOf(m.Permute([]int{0, 0})), lacuna.ErrInvalid, "twice"},
		{errOf(m.Permute([]int{0})), lacuna.ErrShape, "axes [0]"},
		{errOf(m.Resized([]int{4})), lacuna.ErrShape, "rank"},
		{errOf(tensor.Cast[float32](ctx, vector[complex64]())), lacuna.ErrInvalid, "complex64 to float32"},
		{tensor.CopyTo(ctx, m, counting(3)), lacuna.ErrShape, "[3] cannot be broadcast to [2 2]"},
		{tensor.CopyValuesTo(ctx, m, []float32{1}), lacuna.ErrShape, "needs 4 values"},
		{errOf(tensor.Add(ctx, m, counting(3))), lacuna.ErrShape, "[2 2] and [3]"},
		{tensor.AddTo(ctx, counting(2), m, m), lacuna.ErrShape, "dst has shape [2]"},
		{tensor.AddTo(ctx, nil, m, m), lacuna.ErrInvalid, "nil"},
		{tensor.AddTo(ctx, m, m, m.T()), lacuna.ErrInvalid, "overlaps"},
		{tensor.AddTo(ctx, m, m, must(m.Select(0, 0))), lacuna.ErrInvalid, "overlaps"},
		{tensor.DivTo(ctx, m, m, vector[int32](2, 0)), lacuna.ErrInvalid, "0 at index [1]"},
		{errOf(tensor.Max(ctx, counting(2, 0), []int{1})), lacuna.ErrShape, "axis 1 of shape [2 0]"},
		{errOf(tensor.MatMul(ctx, m, counting(3, 2))), lacuna.ErrShape, "[2 2] and [3 2]"},
		{errOf(tensor.MatMul(ctx, m, counting())), lacuna.ErrShape, "rank 0"},
		{errOf(tensor.MatMul(ctx, counting(2, 1, 1), counting(3, 1, 1))), lacuna.ErrShape, "batch"},
		{tensor.MatMulTo(ctx, m, m, m), lacuna.ErrInvalid, "overlaps"},
		{errOf(tensor.AllClose(ctx, m, m, math.NaN(), 0)), lacuna.ErrInvalid, "NaN"},
		{errOf(freed.Contiguous()), lacuna.ErrFreed, "Free"},
		{errOf(freed.Select(0, 0)), lacuna.ErrFreed, "Free"},
		{errOf(tensor.Add(ctx, m, remote)), lacuna.ErrDevice, "cpu and on fake:0"},
		{errOf(tensor.Sum(ctx, remote, nil)), lacuna.ErrUnsupported, "fake:0"},
		{bare.Zero(ctx), lacuna.ErrUnsupported, "bare:0"},
		{tensor.AddTo(cancelled, m, m, m), context.Canceled, "tensor.AddTo"},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("got %v, want %v with %q", c.err, c.kind, c.text)
		}
	}
	if !slices.Equal(m.Data(), []int32{0, 1, 2, 3}) {
		t.Errorf("the operand became %v", m)
	}
}

func TestElementAccessPanics(t *testing.T) {
	m, freed := counting(2, 3), counting()
	freed.Free()
	a := m.Accessor2()
	for text, access := range map[string]func(){
		"[0 3] is out of range": func() { m.At(0, 3) },
		"must have length 2":    func() { m.Set(1, 0) },
		"Contiguous first":      func() { m.T().Row(0) },
		"not contiguous":        func() { m.T().Data() },
		"after Free":            func() { freed.At() },
		"on fake:0":             func() { must(m.ToDevice(backendtest.New("fake:0").Device())).Row(0) },
		"[3] with length 3":     func() { a.At(0, 3) },
		"rank 3":                func() { m.Accessor3() },
	} {
		t.Run(text, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
					t.Errorf("the panic is %q", got)
				}
			}()
			access()
		})
	}
}

func TestAccessorsAllocateNothing(t *testing.T) {
	d4 := counting(2, 3, 5, 4).T()
	d3 := must(d4.Select(0, 1))
	d2 := must(d3.Select(0, 2))
	d1 := must(d2.Select(0, 3))
	allocations := testing.AllocsPerRun(10, func() {
		a1, a2, a3, a4 := d1.Accessor1(), d2.Accessor2(), d3.Accessor3(), d4.Accessor4()
		d4.Set(0, 1, 2, 3, 4)
		a1.Set(a4.At(1, 2, 3, 4)+1, 4)
		a2.Set(a3.At(2, 3, 4)+1, 3, 4)
		a3.Set(a2.At(3, 4)+1, 2, 3, 4)
		a4.Set(a1.At(4)+1, 1, 2, 3, 4)
	})
	if got := d4.At(1, 2, 3, 4); allocations != 0 || got != 4 {
		t.Errorf("%v allocations, and the element is %d", allocations, got)
	}
}

func TestAccessorsInline(t *testing.T) {
	report, err := exec.Command("go", "build", "-gcflags=-m", "./testdata/inline").CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("the go command is missing")
	}
	succeed(t, err)
	for rank := 1; rank <= 4; rank++ {
		for _, method := range []string{"At", "Set"} {
			want := fmt.Sprintf("inlining call to tensor.(*Accessor%d[go.shape.float32]).%s", rank, method)
			if !slices.ContainsFunc(strings.Split(string(report), "\n"), func(line string) bool {
				return strings.Contains(line, "inline.go") && strings.HasSuffix(line, want)
			}) {
				t.Errorf("the compiler does not report %q", want)
			}
		}
	}
}

func TestAllocatorGetsEachBufferBackOnce(t *testing.T) {
	allocator := backendtest.NewAllocator(t)
	on := tensor.On(device.CPUWith(allocator))
	d := must(tensor.Zeros[int32]([]int{3, 4}, on))
	if slices.Max(d.Data()) != 0 || slices.Min(d.Data()) != 0 || errOf(tensor.Div(t.Context(), d, d)) == nil {
		t.Fatalf("Zeros gave %v", d)
	}
	owners := []*tensor.Dense[int32]{
		d, must(d.Clone()), must(tensor.EmptyLike(d)), must(tensor.Add(t.Context(), d, counting(4))),
		must(tensor.MatMul(t.Context(), d, counting(4))), must(tensor.Sum(t.Context(), d, nil)),
	}
	must(tensor.Zeros[int32]([]int{0}, on))
	views := []*tensor.Dense[int32]{d.T(), must(d.Select(0, 1)), must(d.Share([]int{2}))}
	if allocator.Live() != len(owners) {
		t.Errorf("%d buffers are out for %d tensors", allocator.Live(), len(owners))
	}
	for _, d := range slices.Concat(views, owners) {
		d.Free()
	}
}

func TestCopiesBetweenDevices(t *testing.T) {
	ctx, first, second := t.Context(), backendtest.New("fake:0"), backendtest.New("fake:1")
	devices := []device.Device{device.CPU(), first.Device(), second.Device()}
	for pair := range indices([]int{3, 3, 2, 2}) {
		src := must(tensor.Random[int32]([]int{3, 3, 3}, 1, tensor.On(devices[pair[0]])))
		dst := must(tensor.Full([]int{3, 3, 3}, -1.0, tensor.On(devices[pair[1]])))
		host, want := must(tensor.Random[int32]([]int{3, 3, 3}, 1)), must(tensor.Full([]int{3, 3, 3}, -1.0))
		assign := func(dst *tensor.Dense[float64], src *tensor.Dense[int32]) error {
			return tensor.CopyTo(ctx, must(must(dst.Select(0, 1)).Permute([]int{pair[2], 1 - pair[2]})),
				must(must(src.Select(0, 2)).Permute([]int{pair[3], 1 - pair[3]})))
		}
		succeed(t, assign(want, host))
		for n, err := 1, backendtest.ErrInjected; err != nil; n++ { // Each step fails in turn, then none.
			first.FailCall(n)
			if err = assign(dst, src); !errors.Is(err, backendtest.ErrInjected) {
				succeed(t, err)
			}
		}
		first.FailCall(0)
		succeed(t, errors.Join(tensor.CopyTo(ctx, dst, dst.T()), tensor.CopyTo(ctx, want, must(want.T().Clone()))))
		if got := must(dst.ToDevice(device.CPU())); !must(tensor.Equal(ctx, got, want)) {
			t.Errorf("case %v gave %v, want %v", pair, got, want)
		}
		src.Free()
		dst.Free()
		if first.Live()+second.Live() != 0 {
			t.Fatalf("case %v leaked", pair)
		}
	}
}

func TestLongSumsAreAccurate(t *testing.T) {
	const n = 200_000
	for _, width := range []int{1, 4} {
		wide := must(tensor.Sum(t.Context(), must(tensor.Full([]int{n, width}, 0.1)), []int{0})).At(0)
		mean := must(tensor.Mean(t.Context(), must(tensor.Full[float32]([]int{n, width}, 0.1)), []int{0})).At(0)
		if math.Abs(wide/(n*0.1)-1) > 1e-15 || mean != 0.1 {
			t.Errorf("width %d: sum %v, mean %v", width, wide, mean)
		}
	}
}

func TestSpecialValues(t *testing.T) {
	ctx, nan, inf := t.Context(), math.NaN(), math.Inf(1)
	got := fmt.Sprint(
		must(tensor.Sum(ctx, vector(1, inf, 2), nil)), must(tensor.Sum(ctx, vector(inf, -inf), nil)),
		must(tensor.Mean(ctx, vector[float64](), nil)), must(tensor.Min(ctx, vector(1, nan, 0), nil)),
		must(tensor.Max(ctx, vector(-inf), nil)), must(tensor.Mean(ctx, vector(1i, 3), nil)),
		must(tensor.MatMul(ctx, vector(0.0), must(tensor.Full([]int{1, 2}, inf)))),
		must(tensor.Equal(ctx, vector(nan), vector(nan))), must(tensor.Equal(ctx, counting(2), counting(1, 2))),
		must(tensor.AllClose(ctx, vector(1, inf), vector(1.01, inf), 0.1, 0)),
		must(tensor.AllClose(ctx, vector(1.0), vector(inf), 0.1, 0)))
	if want := "+Inf NaN NaN NaN -Inf (1.5+0.5i) [NaN NaN] false false true false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestString(t *testing.T) {
	for want, d := range map[string]fmt.Stringer{
		"[]":                                  counting(2, 0),
		"[[[0 1]]\n\n [[2 3]]]":               counting(2, 1, 2),
		"[ 1.    -2.125    NaN]":              vector(1, -2.125, math.NaN()),
		"[0.1        0.33333334]":             vector[float32](0.1, 1.0/3),
		"[1.5e-005 1.0e+100]":                 vector(1.5e-5, 1e100),
		"[1. +2.i  0.5-1.5i]":                 vector(1+2i, 0.5-1.5i),
		"int32 tensor of shape [2] on fake:0": must(counting(2).ToDevice(backendtest.New("fake:0").Device())),
		"[   0    1    2 ...  998  999 1000]": counting(1001),
		"[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24]": counting(25),
	} {
		if got := d.String(); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}
