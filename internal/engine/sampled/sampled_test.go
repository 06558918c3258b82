package sampled

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// wholeMatrix has small whole numbers, whose sums are exact in any order, and
// NaN between its rows, which nothing may read.
func wholeMatrix[T element.Float](t *testing.T, r *rand.Rand, rows, depth int) spmm.Panel[T] {
	stride := depth + r.IntN(2)*3
	data := make([]T, (rows-1)*stride+depth)
	for i := range data {
		if data[i] = T(r.IntN(9) - 4); i%stride >= depth {
			data[i] = T(math.NaN())
		}
	}
	return spmm.Panel[T]{Data: kerneltest.Guarded(t, data), Stride: stride}
}

// checkProduct compares with plain loops. Row i keeps each cell with probability density(i).
func checkProduct[T element.Float, I element.Index](
	t *testing.T, rows, width, depth int, block [2]int, density func(row int) float64,
) {
	t.Helper()
	r := rand.New(rand.NewPCG(uint64(depth), uint64(width)))
	p := Product[T, I]{Pointers: []I{0}, Width: width}
	p.Left, p.Right = wholeMatrix[T](t, r, rows*block[0], depth), wholeMatrix[T](t, r, width*block[1], depth)
	var want []T
	for row := range rows {
		for index := range width {
			if r.Float64() >= density(row) {
				continue
			}
			p.Indices = append(p.Indices, I(index))
			for cell := range block[0] * block[1] {
				i, j := row*block[0]+cell/block[1], index*block[1]+cell%block[1]
				var sum T
				for k := range depth {
					sum += p.Left.Data[i*p.Left.Stride+k] * p.Right.Data[j*p.Right.Stride+k]
				}
				want, p.Out = append(want, sum), append(p.Out, T(math.NaN()))
			}
		}
		p.Pointers = append(p.Pointers, I(len(p.Indices)))
	}
	p.Pointers, p.Indices = kerneltest.Guarded(t, p.Pointers), kerneltest.Guarded(t, p.Indices)
	p.Out = kerneltest.Guarded(t, p.Out)
	if err := Run(call.Plain("test", nil), []Product[T, I]{p}, depth, block); err != nil {
		t.Fatal(err)
	}
	for e := range want {
		if p.Out[e] != want[e] {
			t.Fatalf("%d × %d, depth %d: %T value %d is %v, not %v", rows, width, depth, want[e], e, p.Out[e], want[e])
		}
	}
}

func TestEveryDepth(t *testing.T) {
	growing := func(row int) float64 { return float64(row) / 11 } // from an empty row to a full one
	kerneltest.EachLevel(t, func(t *testing.T) {
		for depth := range 131 {
			checkProduct[float32, int32](t, 12, 13, depth, [2]int{1, 1}, growing)
			checkProduct[float64, int32](t, 12, 13, depth, [2]int{1, 1}, growing)
			checkProduct[float32, int64](t, 12, 5, depth, [2]int{1, 1}, growing)
			checkProduct[float64, int64](t, 3, 13, depth, [2]int{2, 5}, growing)
		}
	})
}

func TestDenseProducts(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		for _, c := range []struct{ rows, width, depth int }{
			{63, 250, 200},  // a strip that is not full
			{127, 301, 460}, // in two pieces, with a last group that reaches back
			{64, 1100, 256}, // in several tasks
		} {
			entries := c.rows * c.width * 9 / 10
			single, double := newJob[float32, int32](c.depth, [2]int{1, 1}), newJob[float64, int32](c.depth, [2]int{1, 1})
			if (single.isDense(c.rows, c.width, entries) && double.isDense(c.rows, c.width, entries)) != kernel.Vectorized() {
				t.Errorf("%+v: a dense product should serve exactly where there are vectors", c)
			}
			if single.isDense(c.rows, c.width, entries/5) || double.isDense(c.rows, c.width, entries/5) {
				t.Errorf("%+v: a dense product serves a sixth of the cells", c)
			}
			density := func(row int) float64 { return 0.98 * float64(min(1, (row+1)%37)) }
			checkProduct[float32, int32](t, c.rows, c.width, c.depth, [2]int{1, 1}, density)
			checkProduct[float64, int32](t, c.rows, c.width, c.depth, [2]int{1, 1}, density)
		}
	})
}

func TestEveryWayToCutTheWork(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		for _, c := range []struct {
			rows, width, depth int
			density            float64
		}{
			{40, 1700, 3, 0.1},     // panels of narrow pieces
			{270, 2500, 256, 0.11}, // panels, in bands that are split
			{600, 1500, 64, 0.01},  // prefetching
			{16, 4000, 256, 1},     // a few long rows, which are split
			{300, 10, 8, 0},        // an empty result
		} {
			density := func(row int) float64 { return c.density * float64(min(1, (row+1)%17)) }
			checkProduct[float32, int32](t, c.rows, c.width, c.depth, [2]int{1, 1}, density)
			checkProduct[float64, int32](t, c.rows, c.width, c.depth, [2]int{1, 1}, density)
		}
	})
}
