package backend

import (
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// skewed is an allocator whose buffers start this many bytes past an aligned address.
type skewed struct{ by, frees int }

func (s *skewed) Allocate(size int) ([]byte, error) { return make([]byte, size+64)[s.by:], nil }
func (s *skewed) Free([]byte)                       { s.frees++ }

func TestFreeWaitsForHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, allocator, other := call.Plain("op", nil), &skewed{}, WrapHost([]int32{1})
		b, err := NewBuffer(c, NewHost(allocator), element.Int32, 1)
		if err != nil || Hold(c, b, b) != nil {
			t.Fatal("cannot hold a new buffer", err)
		}
		go b.Free()
		synctest.Wait()
		if err := Hold(c, other, b); !errors.Is(err, fault.Freed) || allocator.frees != 0 {
			t.Errorf("while held: %v, and %d frees", err, allocator.frees)
		}
		Release(b, b)
		b.Free()
		other.Free() // Would block if the failed Hold had kept it.
		if allocator.frees != 1 {
			t.Errorf("%d frees", allocator.frees)
		}
	})
}

func TestMisalignedMemoryGoesBack(t *testing.T) {
	allocator := &skewed{by: 4}
	_, err := NewBuffer(call.Plain("op", nil), NewHost(allocator), element.Float64, 1)
	if !errors.Is(err, fault.Invalid) || allocator.frees != 1 {
		t.Errorf("%v, and %d frees", err, allocator.frees)
	}
}

func TestIntersectsIsExactOnSmallViews(t *testing.T) {
	r, storage := rand.New(rand.NewPCG(1, 2)), make([]int32, 64)
	view := func() (a Array, covered uint64) {
		start, shape, strides := r.IntN(8), []int{r.IntN(4), r.IntN(4)}, []int{r.IntN(12), r.IntN(12)}
		a = Array{WrapHost(storage[start:]), element.Int32, r.IntN(8), shape, strides}
		for n := range a.Len() {
			covered |= 1 << (start + a.Offset + n/a.Shape[1]*a.Strides[0] + n%a.Shape[1]*a.Strides[1])
		}
		return a, covered
	}
	for range 3000 {
		a, inA := view()
		b, inB := view()
		if got := a.Intersects(&b); got != (inA&inB != 0) {
			t.Fatalf("%v for elements %b and %b", got, inA, inB)
		}
	}
}
