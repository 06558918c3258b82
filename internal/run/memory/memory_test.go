package memory

import (
	"errors"
	"fmt"
	"testing"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

func TestProduct(t *testing.T) {
	const big = 1 << 32
	for want, cases := range map[string][][]int{
		"1 true":  {nil},
		"0 true":  {{big, big, 0}, {0, big, big}},
		"0 false": {{big, big}, {big, big / 2}, {big, big, 3}, {0, -1}},
	} {
		for _, sizes := range cases {
			if got := fmt.Sprint(Product(sizes...)); got != want {
				t.Errorf("%v: got %s, want %s", sizes, got, want)
			}
		}
	}
}

func TestCheck(t *testing.T) {
	if small, all := Check(checkedSize), Check(Limit()); small != nil || !errors.Is(all, fault.TooLarge) {
		t.Errorf("got %v and %v", small, all)
	}
	if got := fmt.Sprint(Size(1023), Size(1536), Size(1<<62)); got != "1023 bytes 1.5 KiB 4.0 EiB" {
		t.Errorf("sizes print as %s", got)
	}
}

func TestGapsDoNotStandInForAddresses(t *testing.T) {
	const mib = 1 << 20
	if hasAddresses(4*mib, 100*mib, 5*mib) || !hasAddresses(4*mib, 100*mib, 24*mib) || hasAddresses(4*mib, 0, 24*mib) {
		t.Error("an array must fit even if no gap holds it")
	}
}

func TestArraysAreWholeAndAligned(t *testing.T) {
	for _, n := range []int{1, 100, 5000, hugePage / 8} {
		raw, aligned := Raw[complex128](n), Aligned[float32](n)
		if len(raw) != n || len(As[float64](raw)) != 2*n || uintptr(unsafe.Pointer(&raw[n-1]))%8 != 0 ||
			len(aligned) != n || uintptr(unsafe.Pointer(&aligned[0]))%cacheLine != 0 {
			t.Errorf("%d elements: %d at %p, %d at %p", n, len(raw), raw, len(aligned), aligned)
		}
	}
}
