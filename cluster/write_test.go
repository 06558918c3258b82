package cluster

import (
	"math"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Lacuna's text formats and its command share one way to print numbers.
func TestDistancesArePrintedAsByTheLibrary(t *testing.T) {
	printsAsLibrary[float32](t, 32)
	printsAsLibrary[float64](t, 64)
}

func printsAsLibrary[T tensor.Float](t *testing.T, bits int) {
	values := []T{0, T(math.Inf(1)), T(math.Inf(-1))}
	for power := -37; power < 38; power++ {
		for _, digits := range []float64{1, -1, 1 - 1e-7, 1 - 1e-15, 2.5, math.Pi} {
			values = append(values, T(digits*math.Pow10(power)))
		}
	}
	column, err := tensor.Wrap([]int{len(values), 1}, values)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := format.Encode(t.Context(), &text, "column.mtx", &format.File{Tensor: column}); err != nil {
		t.Fatal(err)
	}
	words := strings.Fields(text.String())
	for i, want := range words[len(words)-len(values):] {
		b := Block{First: 7, Lists: [][]distance.Neighbor[float64]{{{Row: 3, Distance: float64(values[i])}}}, single: bits == 32}
		if got := string(b.appendText(nil)); got != "7\t3\t"+want+"\n" {
			t.Errorf("float%d: got %q, want the distance %s", bits, got, want)
		}
	}
}

// A runner may go on to the last stage after a task has failed.
func TestMarkerNeedsTheWholeSearch(t *testing.T) {
	for _, c := range []struct {
		parts []part
		want  bool
	}{
		{nil, false},
		{[]part{{Shard: 0, Share: share{4, 10}}}, false},
		{[]part{{Shard: 0, Share: share{4, 10}}, {Shard: 1, Share: share{3, 10}}}, false},
		{[]part{{Shard: 0, Share: share{4, 10}}, {Shard: 1, Share: share{6, 10}}}, true},
	} {
		commit, rest := commitFn{Folder: t.TempDir()}, c.parts
		err := commit.ProcessElement(t.Context(), nil, func(p *part) bool {
			if len(rest) == 0 {
				return false
			}
			*p, rest = rest[0], rest[1:]
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := IsComplete(t.Context(), commit.Folder); got != c.want || err != nil {
			t.Errorf("with %v, IsComplete gives %v, %v", c.parts, got, err)
		}
	}
}
