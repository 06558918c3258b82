package bitset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

func checkExtract[T element.Float, I element.Index](t *testing.T, size int, density float64) {
	t.Helper()
	r := rand.New(rand.NewPCG(2, uint64(size)))
	words, values := kerneltest.Guarded(t, make([]uint64, size)), kerneltest.Guarded(t, make([]T, 64*size))
	var positions []I
	var want []T
	for position := range values {
		if r.Float64() < density {
			words[position/64] |= 1 << (position % 64)
			values[position] = T(r.IntN(100))
			positions, want = append(positions, I(position)), append(want, values[position])
		}
	}
	room, out := kerneltest.Guarded(t, make([]I, len(want)+Slack)), kerneltest.Guarded(t, make([]T, len(want)+Slack))
	if n := Extract(room, out, words, values); !slices.Equal(room[:n], positions) || !slices.Equal(out[:n], want) {
		t.Errorf("%d words at density %v: got %v at %v, want %v at %v", size, density, out[:n], room[:n], want, positions)
	}
	if !slices.Equal(words, make([]uint64, size)) || !slices.Equal(values, make([]T, len(values))) {
		t.Errorf("%d words at density %v: left %x and %v", size, density, words, values)
	}
}

func TestExtract(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		for _, size := range []int{0, 1, 4, 5, 63, 64, 65, 68, 259} {
			for _, density := range []float64{0, 0.001, 0.05, 0.6, 1} {
				checkExtract[float32, int32](t, size, density)
				checkExtract[float64, int32](t, size, density)
				checkExtract[float32, int64](t, size, density)
			}
		}
	})
}
