// Package sparsetest crosses layouts, index widths, batches, dense axes and empty
// shapes, and checks compressed tensors against dense references. It imports
// package sparse, so that package uses it from its external tests.
package sparsetest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Layouts lists every layout.
var Layouts = []sparse.Layout{sparse.CSR, sparse.CSC, sparse.BSR, sparse.BSC}

// A Case describes a kind of tensor.
type Case struct {
	Layout        sparse.Layout
	Batch         []int
	Rows, Columns int
	DenseShape    []int
	Block         [2]int  // rows and columns, for BSR and BSC
	IndexBits     int     // 0 for the default
	Shared        bool    // whether the members of the batch share a pattern
	Density       float64 // the chance that an entry is stored
}

// Shape returns (batch..., rows, columns, dense...).
func (c Case) Shape() []int { return slices.Concat(c.Batch, []int{c.Rows, c.Columns}, c.DenseShape) }

// IsMatrix reports whether the case has neither batch nor dense axes.
func (c Case) IsMatrix() bool { return len(c.Batch)+len(c.DenseShape) == 0 }

// IsBlocked reports whether the layout is BSR or BSC.
func (c Case) IsBlocked() bool { return c.Layout == sparse.BSR || c.Layout == sparse.BSC }

// Options returns the options that make a tensor of this case.
func (c Case) Options() []lacuna.Option {
	return []lacuna.Option{
		sparse.BlockSize(c.Block[0], c.Block[1]), sparse.DenseAxes(len(c.DenseShape)), sparse.IndexBits(c.IndexBits),
	}
}

func (c Case) String() string {
	name := fmt.Sprintf("%v%d/%v%dx%d%v/%g", c.Layout, c.IndexBits, c.Batch, c.Rows, c.Columns, c.DenseShape, c.Density)
	if c.Shared {
		name += "/shared"
	}
	return name
}

// Cases returns every layout and index width, crossed with batches, dense axes
// and empty shapes. Blocks are 2 × 3.
func Cases() []Case {
	shapes := []Case{
		{Rows: 6, Columns: 9, Density: 0.4},
		{Rows: 6, Columns: 6, Density: 1},
		{Rows: 4, Columns: 6},
		{Rows: 0, Columns: 6, Density: 0.4},
		{Rows: 4, Columns: 0, Density: 0.4},
		{Rows: 0, Columns: 0},
		{Rows: 4, Columns: 6, DenseShape: []int{2}, Density: 0.5},
		{Rows: 4, Columns: 6, DenseShape: []int{0}, Density: 0.5},
		{Batch: []int{3}, Rows: 6, Columns: 6, Density: 0.4},
		{Batch: []int{3}, Rows: 6, Columns: 6, Density: 0.4, Shared: true},
		{Batch: []int{1}, Rows: 4, Columns: 6, Density: 0.5},
		{Batch: []int{0}, Rows: 4, Columns: 6, Density: 0.5},
		{Batch: []int{2}, Rows: 0, Columns: 3, Density: 0.5},
		{Batch: []int{2, 2}, Rows: 4, Columns: 6, DenseShape: []int{3, 2}, Density: 0.5},
		{Batch: []int{2}, Rows: 4, Columns: 6, DenseShape: []int{3}, Density: 0.5, Shared: true},
	}
	var cases []Case
	for _, layout := range Layouts {
		for _, bits := range []int{32, 64} {
			for _, c := range shapes {
				c.Layout, c.IndexBits, c.Block = layout, bits, [2]int{1, 1}
				if c.IsBlocked() {
					c.Block = [2]int{2, 3}
				}
				cases = append(cases, c)
			}
		}
	}
	return cases
}

// A Sample is a tensor and what it must hold.
type Sample[T tensor.Element] struct {
	Case
	Tensor *sparse.Compressed[T]
	Reference[T]
}

// Each runs test on a random sample of every case.
func Each[T tensor.Element](t *testing.T, test func(t *testing.T, s Sample[T])) {
	t.Helper()
	for i, c := range Cases() {
		t.Run(fmt.Sprintf("%v/%v", tensor.DTypeOf[T](), c), func(t *testing.T) { test(t, Random[T](t, c, uint64(i))) })
	}
}

// Random returns a sample whose values are whole numbers from -9 to 9, so that
// sums and products of them are exact. Some stored values are zero.
func Random[T tensor.Element](t testing.TB, c Case, seed uint64) Sample[T] {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 1))
	if !c.IsBlocked() {
		c.Block = [2]int{1, 1}
	}
	g := newGrid(c.Layout, c.Shape(), len(c.Batch), c.Block)
	patterns := g.members
	if c.Shared {
		patterns = 1
	}
	var pointers, indices []int64
	for range patterns {
		first := len(indices)
		pointers = append(pointers, 0)
		for range g.lines {
			for place := range g.width {
				if random.Float64() < c.Density {
					indices = append(indices, int64(place))
				}
			}
			pointers = append(pointers, int64(len(indices)-first))
		}
	}
	allPointers, allIndices := pointers, indices
	if c.Shared {
		allPointers, allIndices = slices.Repeat(pointers, g.members), slices.Repeat(indices, g.members)
	}
	values := make([]T, len(allIndices)*c.Block[0]*c.Block[1]*g.cell)
	for i := range values {
		values[i] = Number[T](float64(random.IntN(19)-9), float64(random.IntN(19)-9))
	}
	m, err := sparse.New(c.Layout, c.Shape(), pointers, indices, values, c.Options()...)
	if err != nil {
		t.Fatal(err)
	}
	return Sample[T]{c, m, spread(t, g, allPointers, allIndices, values)}
}

// Number returns a value of any element type. A real type drops im.
func Number[T tensor.Element](re, im float64) T {
	var v T
	switch p := any(&v).(type) {
	case *float32:
		*p = float32(re)
	case *float64:
		*p = re
	case *int32:
		*p = int32(re)
	case *int64:
		*p = int64(re)
	case *complex64:
		*p = complex64(complex(re, im))
	case *complex128:
		*p = complex(re, im)
	}
	return v
}

// Oddities returns values that only an exact move keeps: NaN, ±Inf and -0.
func Oddities() []float64 {
	return []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}
}

// Must returns a function that gives v, or ends the test if there was an error:
//
//	m := sparsetest.Must(sparse.Transpose(ctx, a))(t)
func Must[V any](v V, err error) func(testing.TB) V {
	return func(t testing.TB) V {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// CheckError ends the test unless err is of the given kind and has each of the
// texts in its message.
func CheckError(t testing.TB, err, kind error, texts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one of kind %q", err, kind)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("the error %q does not say %q", err, text)
		}
	}
}
