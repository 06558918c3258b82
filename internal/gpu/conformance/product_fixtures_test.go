package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A trial is one run of some calls on one device. It owns their operands and
// results, and after an error it makes no more.
type trial[T tensor.Float] struct {
	device  device.Device
	random  *rand.Rand
	owned   []interface{ Free() }
	results []outcome[T]
	err     error
}

type outcome[T tensor.Float] struct {
	name   string
	shape  []int
	values []T
}

func runTrial[T tensor.Float](d device.Device, calls func(*trial[T])) (results []outcome[T], err error) {
	r := &trial[T]{device: d, random: rand.New(rand.NewPCG(1, 2))}
	defer func() {
		for _, m := range r.owned {
			m.Free()
		}
		if results, err = r.results, r.err; err != nil {
			_ = recover() // It is check's.
		}
	}()
	calls(r)
	return nil, nil
}

// check ends the trial if there was an error, and else takes over what was made.
func (r *trial[T]) check(err error, made ...interface{ Free() }) {
	if r.err = err; err != nil {
		panic(err)
	}
	r.owned = append(r.owned, made...)
}

func (r *trial[T]) dense(d *tensor.Dense[T], err error) *tensor.Dense[T] {
	r.check(err, d)
	return d
}

func (r *trial[T]) sparse(m *sparse.Compressed[T], err error) *sparse.Compressed[T] {
	r.check(err, m)
	return m
}

func (r *trial[T]) move(m *sparse.Compressed[T]) *sparse.Compressed[T] {
	return r.sparse(m.ToDevice(r.device))
}

func (r *trial[T]) wrap(values []T, shape ...int) *tensor.Dense[T] {
	return r.dense(r.dense(tensor.Wrap(shape, values)).ToDevice(r.device))
}

// A storage is how a dense operand lies in memory.
type storage int

const (
	rowMajor   storage = iota
	reversed           // the axes are in reverse order
	misaligned         // inside longer rows, from their second element on
	storages
)

// operand returns small whole numbers, whose sums are exact in any order.
func (r *trial[T]) operand(how storage, shape ...int) *tensor.Dense[T] {
	stored, last, axes, count := slices.Clone(shape), len(shape)-1, make([]int, len(shape)), 1
	switch how {
	case reversed:
		slices.Reverse(stored)
	case misaligned:
		stored[last] += 4
	}
	for i, length := range stored {
		axes[i], count = last-i, count*length
	}
	values := make([]T, count)
	for i := range values {
		values[i] = T(r.random.IntN(7) - 3)
	}
	switch d := r.wrap(values, stored...); how {
	case reversed:
		return r.dense(d.Permute(axes))
	case misaligned:
		return r.dense(d.Slice(last, 1, shape[last]))
	default:
		return d
	}
}

func (r *trial[T]) record(name string, results ...*tensor.Dense[T]) {
	for i, d := range results {
		if d.Device() != r.device {
			r.check(fmt.Errorf("%s is on %v", name, d.Device()))
		}
		values := sparsetest.Elements(r.dense(d.ToDevice(device.CPU())))
		r.results = append(r.results, outcome[T]{fmt.Sprintf("result %d of %s", i, name), d.Shape(), values})
	}
}

func (r *trial[T]) recordLists(lists [][]distance.Neighbor[T], err error) {
	r.check(err)
	var found []T
	for _, neighbor := range slices.Concat(lists...) {
		found = append(found, T(neighbor.Row), neighbor.Distance)
	}
	r.record("a search", r.wrap(found, len(found)/2, 2))
}

// differ compares results, within so many roundings of the largest finite value in each, or of 1.
func differ[T tensor.Float](got, want []outcome[T], roundings float64) error {
	epsilon := 0x1p-52
	if tensor.DTypeOf[T]() == tensor.Float32 {
		epsilon = 0x1p-23
	}
	for i, w := range want {
		g, largest := got[i], 1.0
		if !slices.Equal(g.shape, w.shape) {
			return fmt.Errorf("%s has shape %v, not %v", w.name, g.shape, w.shape)
		}
		for _, v := range w.values {
			if size := math.Abs(float64(v)); size > largest && !math.IsInf(size, 0) {
				largest = size
			}
		}
		for at, v := range w.values {
			a, b := float64(g.values[at]), float64(v)
			if a != b && !(math.IsNaN(a) && math.IsNaN(b)) && !(math.Abs(a-b) <= roundings*epsilon*largest) {
				return fmt.Errorf("%s of shape %v has %v at %v, not %v", w.name, w.shape, a, sparsetest.Unravel(at, w.shape), b)
			}
		}
	}
	return nil
}

// likeCPU returns a check that calls give on a device what they give on the CPU,
// whose results package sparse tests against their definitions.
func likeCPU[T tensor.Float](t *testing.T, roundings float64, calls func(*trial[T])) func(device.Device) error {
	t.Helper()
	want := sparsetest.Must(runTrial(device.CPU(), calls))(t)
	if len(want) == 0 {
		t.Fatal("nothing was recorded")
	}
	return func(d device.Device) error {
		got, err := runTrial(d, calls)
		if err != nil {
			return err
		}
		return differ(got, want, roundings)
	}
}

func checkLikeCPU[T tensor.Float](t *testing.T, d device.Device, roundings float64, calls func(*trial[T])) {
	t.Helper()
	if err := likeCPU(t, roundings, calls)(d); err != nil {
		t.Error(err)
	}
}

// eachCase runs one of two tests, for float32 and float64, on every kind of tensor.
func eachCase(t *testing.T, denseAxes bool, tests ...func(*testing.T, device.Device, sparsetest.Case)) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		random := rand.New(rand.NewPCG(3, 4))
		for _, c := range sparsetest.Cases() {
			if denseAxes || len(c.DenseShape) == 0 {
				test := tests[random.IntN(len(tests))]
				t.Run(c.String(), func(t *testing.T) { test(t, d, c) })
			}
		}
	})
}

// withRowLengths returns a CSR matrix of small whole numbers.
func withRowLengths[T tensor.Float](t *testing.T, columns int, lengths []int, opts ...lacuna.Option) *sparse.Compressed[T] {
	random, pointers := rand.New(rand.NewPCG(5, 6)), []int{0}
	var indices []int
	var values []T
	for _, length := range lengths {
		for k := range length {
			step := columns / length
			indices, values = append(indices, k*step+random.IntN(step)), append(values, T(random.IntN(5)-2))
		}
		pointers = append(pointers, len(indices))
	}
	return sparsetest.Must(sparse.NewCSR(len(lengths), columns, pointers, indices, values, opts...))(t)
}

// Lengths around those at which rows are cut into pieces, summed by a warp and spread over tiles.
var unevenLengths = []int{0, 1, 129, 3, 128, 0, 33, 32, 5000, 2, 257, 1920, 127, 4, 5, 0}
