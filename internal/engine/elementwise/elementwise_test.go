package elementwise

import (
	"math/cmplx"
	"sync/atomic"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/testkit/csrtest"
)

var testCall = call.Plain("test", nil)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMerge(t *testing.T) {
	const rows, columns = 400, 300
	left, right := csrtest.Random(rows, columns, 1), csrtest.Random(rows, columns, 2)
	a, x := csrtest.Compress(left, columns)
	b, y := csrtest.Compress(right, columns)
	for op, f := range map[strided.Operator]func(x, y uint32) uint32{
		strided.Add: func(x, y uint32) uint32 { return x + y },
		strided.Mul: func(x, y uint32) uint32 { return x * y },
	} {
		p, plan, err := Merge(testCall, a, b, op == strided.Mul)
		check(t, err)
		got, want := make([]uint32, len(p.Indices)), make([]uint32, len(left))
		check(t, Replay(testCall, plan, op, 1, memory.As[int32](got), memory.As[int32](x), memory.As[int32](y)))
		for i := range want {
			want[i] = f(left[i], right[i])
		}
		csrtest.Check(t, p, got, want)
	}
}

func TestCompareTakesAbsentForZero(t *testing.T) {
	a, b := csr.NewPattern(3, []int32{0, 2}, []int32{0, 1}), csr.NewPattern(3, []int32{0, 2}, []int32{1, 2})
	for last := range int32(2) {
		var differ atomic.Bool
		agree := NewComparer([]int32{0, 5}, []int32{5, last}, func(int32, int32) bool { return false })
		check(t, Compare(testCall, a, b, 1, agree, &differ))
		if differ.Load() != (last != 0) {
			t.Errorf("with %d against an absent entry, differ is %v", last, differ.Load())
		}
	}
}

func TestOffsets(t *testing.T) {
	dense := csrtest.Random(60, 50, 3)
	p, want := csrtest.Compress(dense, 50)
	r, got := csr.Reader{Pointers: csr.Ints{Narrow: p.Pointers}, Indices: csr.Ints{Narrow: p.Indices}}, make([]uint32, len(want))
	check(t, Offsets(testCall, &r, 0, 0, [2]int{50, 1}, []int{0}, func(first int, offsets []int) {
		for i, at := range offsets {
			got[first+i] = dense[at]
		}
	}))
	csrtest.Check(t, p, got, dense)
}

func TestFunctionsNearZero(t *testing.T) {
	const z = 1e-20 + 2e-20i
	for _, got := range []complex128{Log1p(z), Expm1(z)} {
		if cmplx.Abs(got-z) > 1e-34 {
			t.Errorf("got %v, want %v", got, z)
		}
	}
}
