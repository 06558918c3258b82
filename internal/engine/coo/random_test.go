package coo

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

func TestRandomIsSortedAndDistinct(t *testing.T) {
	c := call.Plain("test", nil)
	for _, count := range []int{0, 200, 1000, 2000} { // drawn, swept and full
		l, err := Random(c, 40, 50, count, 1)
		if err != nil || l.Count != count {
			t.Fatalf("got %d of %d entries: %v", l.Count, count, err)
		}
		last := -1
		for entry := range count {
			at := l.At(entry, 0)*50 + l.At(entry, 1)
			if at <= last || at >= 2000 {
				t.Fatalf("position %d follows %d", at, last)
			}
			last = at
		}
	}
}
