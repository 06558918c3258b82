package product

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

var testCall = call.Plain("test", nil)

// wholeNumbers returns small whole numbers, whose sums are exact in any order.
// They end against a guard page.
func wholeNumbers[T element.Float](t *testing.T, n int) []T {
	s, random := make([]T, n), rand.New(rand.NewPCG(uint64(n), 1))
	for i := range s {
		s[i] = T(random.IntN(9) - 4)
	}
	return kerneltest.Guarded(t, s)
}

func newMatrix[T element.Float](t *testing.T, rows, width int, block [2]int, columns func(int) []int) Matrix[T, int32] {
	pointers, indices := []int32{0}, []int32(nil)
	for row := range rows {
		for _, column := range slices.Compact(slices.Sorted(slices.Values(columns(row)))) {
			if column >= 0 && column < width {
				indices = append(indices, int32(column))
			}
		}
		pointers = append(pointers, int32(len(indices)))
	}
	return Matrix[T, int32]{Width: width, Block: block, CSR: spmm.CSR[T, int32]{
		Pointers: kerneltest.Guarded(t, pointers), Indices: kerneltest.Guarded(t, indices),
		Values: wholeNumbers[T](t, len(indices)*block[0]*block[1]),
	}}
}

// randomColumns never uses column 0.
func randomColumns(width int, count func(row int) int) func(int) []int {
	random := rand.New(rand.NewPCG(7, 7))
	return func(row int) (columns []int) {
		for range count(row) {
			columns = append(columns, 1+random.IntN(width-1))
		}
		return columns
	}
}

var noBlocks = [2]int{1, 1}

func newDense[T element.Float](t *testing.T, rows, columns int, strided bool) Dense[T] {
	if strided {
		return Dense[T]{wholeNumbers[T](t, 2*rows*columns), rows, columns, 2, 2 * rows}
	}
	return Dense[T]{wholeNumbers[T](t, rows*columns), rows, columns, columns, 1}
}

// expected returns what the storage of op.Y must become.
func expected[T element.Float](a Matrix[T, int32], op Operands[T]) []T {
	want, f := slices.Clone(op.Y.Data), op.Finish
	var products []T
	for row := range op.Y.Rows {
		for j := range op.Y.Columns {
			products = products[:0]
			for k := int(a.Pointers[row/a.Block[0]]); k < int(a.Pointers[row/a.Block[0]+1]); k++ {
				for c := range a.Block[1] {
					x := op.X.Data[(int(a.Indices[k])*a.Block[1]+c)*op.X.RowStride+j*op.X.ColumnStride]
					products = append(products, x*a.Values[(k*a.Block[0]+row%a.Block[0])*a.Block[1]+c])
				}
			}
			v, y := reduced(products, f.Reduce), &want[row*op.Y.RowStride+j*op.Y.ColumnStride]
			if f.Scaled {
				v *= f.Alpha
			}
			if f.Keeps() {
				v += f.Beta * *y
			}
			if f.RowBias != nil {
				v += f.RowBias[row]
			}
			if f.ColumnBias != nil {
				v += f.ColumnBias[j]
			}
			if *y = v; f.ReLU {
				*y = max(v, 0)
			}
		}
	}
	return want
}

func reduced[T element.Float](products []T, how spmm.Reduction) (sum T) {
	for _, p := range products {
		sum += p
	}
	switch {
	case len(products) == 0 || how == spmm.Sum:
		return sum
	case how == spmm.Mean:
		return sum / T(len(products))
	case how == spmm.Max:
		return slices.Max(products)
	}
	return slices.Min(products)
}

func same[T element.Float](t *testing.T, what string, got, want []T) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] && (!math.IsNaN(float64(got[i])) || !math.IsNaN(float64(want[i]))) {
			t.Fatalf("%s: element %d is %v, not %v", what, i, got[i], want[i])
		}
	}
}

func mustPlan[T element.Float](t *testing.T, a Matrix[T, int32]) *plan[T, int32] {
	p, err := NewPlan(testCall, a)
	if err != nil {
		t.Fatal(err)
	}
	p.SetValues(testCall, a.Values)
	return p.(*plan[T, int32])
}

// checkProduct runs op without and with a plan.
func checkProduct[T element.Float](t *testing.T, a Matrix[T, int32], p *plan[T, int32], op Operands[T]) {
	t.Helper()
	want, old := expected(a, op), slices.Clone(op.Y.Data)
	what := fmt.Sprintf("%T, width %d, reduction %d", want, op.Y.Columns, op.Finish.Reduce)
	if err := Multiply(testCall, a, op); err != nil {
		t.Fatal(err)
	}
	same(t, what, op.Y.Data, want)
	copy(op.Y.Data, old)
	if err := p.Multiply(testCall, op); err != nil {
		t.Fatal(err)
	}
	same(t, what+", planned", op.Y.Data, want)
}

func finishes[T element.Float](t *testing.T, rows, columns int) []spmm.Finish[T] {
	return []spmm.Finish[T]{
		{},
		{Scaled: true, Alpha: 2, Beta: -3},
		{RowBias: wholeNumbers[T](t, rows), ReLU: true},
		{ColumnBias: wholeNumbers[T](t, columns)},
		{Reduce: spmm.Mean},
		{Reduce: spmm.Max, ReLU: true},
		{Reduce: spmm.Min},
	}
}

// checkWidth tries the finishes, with NaN in the row of x that no entry uses.
func checkWidth[T element.Float](t *testing.T, a Matrix[T, int32], p *plan[T, int32], width, count int, strided bool) {
	t.Helper()
	x, y := newDense[T](t, a.Width*a.Block[1], width, strided), newDense[T](t, a.Len()*a.Block[0], width, strided)
	for j := range width {
		x.Data[j*x.ColumnStride] = T(math.NaN())
	}
	for _, finish := range finishes[T](t, y.Rows, width)[:count] {
		checkProduct(t, a, p, Operands[T]{Y: y, X: x, Finish: finish})
	}
}

func forFloats(t *testing.T, single, double func(*testing.T)) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		single(t)
		double(t)
	})
}

func TestEveryWidth(t *testing.T) { forFloats(t, testEveryWidth[float32], testEveryWidth[float64]) }

func testEveryWidth[T element.Float](t *testing.T) {
	a := newMatrix[T](t, 9, 30, noBlocks, randomColumns(30, func(row int) int { return row * 3 % 12 }))
	p := mustPlan(t, a)
	for width := 1; width <= 130; width++ {
		checkWidth(t, a, p, width, 7, false)
	}
	for _, width := range []int{1, 5, 70, stripColumns + 3} {
		checkWidth(t, a, p, width, 7, true)
	}
}

func TestBlocks(t *testing.T) { forFloats(t, testBlocks[float32], testBlocks[float64]) }

func testBlocks[T element.Float](t *testing.T) {
	for _, block := range [][2]int{{1, 3}, {2, 1}, {3, 2}, {4, 4}, {7, 2}} {
		a := newMatrix[T](t, 3, 6, block, randomColumns(6, func(row int) int { return 2 * row }))
		p := mustPlan(t, a)
		for width := 1; width <= 34; width++ {
			checkWidth(t, a, p, width, 4, width%3 == 0)
		}
		checkParts(t, a, p)
	}
}

func checkParts[T element.Float](t *testing.T, a Matrix[T, int32], p *plan[T, int32]) {
	op := Operands[T]{Y: newDense[T](t, a.Len()*a.Block[0], 1, false), X: newDense[T](t, a.Width*a.Block[1], 1, false)}
	want := expected(a, op)
	for part := range p.Parts() {
		lo, hi := p.PartRows(part)
		p.MultiplyPart(op.Y.Data[lo:hi], op.X.Data, part)
	}
	same(t, "part by part", op.Y.Data, want)
	streamed := memory.Aligned[T](len(want))
	for part := range p.Parts() {
		lo, _ := p.PartRows(part)
		p.multiplyPart(streamed[lo:], op.X.Data, part, true)
	}
	same(t, "streamed", streamed, want)
}

func TestWindows(t *testing.T) { forFloats(t, testWindows[float32], testWindows[float64]) }

func testWindows[T element.Float](t *testing.T) {
	const rows, wide = windowRows + 43, 70_000
	for name, c := range map[string]struct {
		width        int
		columns      func(int) []int
		near, sorted bool
	}{
		"stencil": {rows + 2, func(row int) []int { return []int{row + 1, row + 2, max(1, row-50), 1 + row*7%90} }, true, false},
		"ragged":  {500, randomColumns(500, func(row int) int { return row * row % 11 }), true, true},
		"long row": {wide, randomColumns(wide, func(row int) int {
			return map[int]int{5: 9000, 9: 300}[row] + row%4
		}), false, true},
		"wide": {wide, randomColumns(wide, func(int) int { return 3 }), false, false},
	} {
		a := newMatrix[T](t, rows, c.width, noBlocks, c.columns)
		a.Values[3] = T(math.Copysign(0, -1))
		p := mustPlan(t, a)
		if w := p.windows[0]; w.Near != c.near || (w.Order != nil) != c.sorted {
			t.Errorf("%s: near is %v and sorted is %v", name, w.Near, w.Order != nil)
		}
		checkParts(t, a, p)
		checkWidth(t, a, p, 1, 3, false)
		checkWidth(t, a, p, 1, 2, true)

		// Padding must not carry these to other rows, and a stored -0 must not hide them.
		op := Operands[T]{Y: newDense[T](t, rows, 1, false), X: newDense[T](t, c.width, 1, false)}
		for i := 0; i < c.width; i += 5 {
			op.X.Data[i] = T(math.Inf(1))
		}
		op.X.Data[a.Indices[3]] = T(math.Inf(-1))
		checkProduct(t, a, p, op)
	}
}

func TestPanels(t *testing.T) { forFloats(t, testPanels[float32], testPanels[float64]) }

func testPanels[T element.Float](t *testing.T) {
	const columns = 2*panelRows + 5
	a := newMatrix[T](t, 40, columns, noBlocks, randomColumns(columns, func(row int) int { return row % 5 * 15 }))
	p := mustPlan(t, a)
	if p.panels == nil {
		t.Fatal("the plan has no panels")
	}
	checkWidth(t, a, p, 32, 5, false)
	checkWidth(t, a, p, 67, 4, true)
}

func TestExtremesKeepNaN(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		a := newMatrix[float32](t, 1, 3, noBlocks, func(int) []int { return []int{0, 1, 2} })
		op := Operands[float32]{Y: newDense[float32](t, 1, 11, false), X: newDense[float32](t, 3, 11, false)}
		for row := range 3 {
			op.X.Data[row*11+4*row] = float32(math.NaN())
		}
		for _, op.Finish = range finishes[float32](t, 1, 11) {
			checkProduct(t, a, mustPlan(t, a), op)
		}
	})
}

func TestPrefetchedAndStreamedRows(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		a := newMatrix[float32](t, 50, 900, noBlocks, randomColumns(900, func(row int) int { return row % 6 }))
		if !a.scattered() {
			t.Error("random columns are not found to be scattered")
		}
		for _, width := range []int{3, 8, 20, 64} {
			op := Operands[float32]{Y: newDense[float32](t, 50, width, false), X: newDense[float32](t, 900, width, false)}
			x, _ := op.X.panel()
			y, _ := op.Y.panel()
			want := expected(a, op)
			spmm.Rows(a.CSR, &spmm.Product[float32]{X: x, Y: y, Width: width, Ahead: fetchAhead, Stream: true})
			same(t, "prefetched", op.Y.Data, want)
		}
	})
}

func TestBitsDoNotFollowTheThreads(t *testing.T) {
	const rows, columns = 1100, 300
	a := newMatrix[float32](t, rows, columns, noBlocks, randomColumns(columns, func(row int) int { return row % 250 }))
	for i := range a.Values {
		a.Values[i] /= 7
	}
	p := mustPlan(t, a)
	unplanned := func(c call.Call, op Operands[float32]) error { return Multiply(c, a, op) }
	for _, multiply := range []func(call.Call, Operands[float32]) error{p.Multiply, unplanned} {
		for _, width := range []int{1, 40} {
			op := Operands[float32]{Y: newDense[float32](t, rows, width, false), X: newDense[float32](t, columns, width, false)}
			want := expected(a, op)
			serial := multiply(testCall.Serial(), op)
			if !slices.EqualFunc(op.Y.Data, want, func(x, y float32) bool { return element.Close(x, y, 1e-4, 1e-4) }) {
				t.Fatalf("width %d: the product is wrong", width)
			}
			copy(want, op.Y.Data)
			clear(op.Y.Data)
			if err := errors.Join(serial, multiply(testCall, op)); err != nil {
				t.Fatal(err)
			}
			same(t, "on all threads", op.Y.Data, want)
		}
	}
}

// Only a single task is sure to leave the pool asleep.
func TestSmallProductIsOneTask(t *testing.T) {
	a := newMatrix[float64](t, 100, 100, noBlocks, randomColumns(100, func(int) int { return 900 }))
	for _, width := range []int{1, 100} {
		var tasks int64
		progress := call.ProgressKey.Set(func(_, total int64) { tasks = total })
		op := Operands[float64]{Y: newDense[float64](t, 100, width, false), X: newDense[float64](t, 100, width, false)}
		if err := Multiply(call.New(context.Background(), "test", []call.Option{progress}), a, op); err != nil || tasks != 1 {
			t.Errorf("width %d: %d tasks, error %v", width, tasks, err)
		}
	}
}
