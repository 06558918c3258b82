package solve

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Scalar is the set of element types that can be factored.
type Scalar interface {
	float32 | float64 | complex64 | complex128
}

func isSingle[T Scalar]() bool {
	return element.Of[T]() == element.Float32 || element.Of[T]() == element.Complex64
}

// byType returns the first value in single precision and the second in double.
func byType[T Scalar](single, double float64) float64 {
	if isSingle[T]() {
		return single
	}
	return double
}

func isNumber[T tensor.Float](x T) bool { return math.Abs(float64(x)) <= math.MaxFloat64 }

// firstNonNumber returns the index of the first NaN or ±Inf, or -1.
func firstNonNumber[T Scalar](values []T) (at int) {
	if isSingle[T]() {
		at = firstNonNumberOf(memory.As[float32](values))
	} else {
		at = firstNonNumberOf(memory.As[float64](values))
	}
	if element.Of[T]().IsComplex() {
		return at >> 1
	}
	return at
}

func firstNonNumberOf[T tensor.Float](values []T) int {
	for i, x := range values {
		if !isNumber(x) {
			return i
		}
	}
	return -1
}

func checkMatrix(c call.Call, shape []int) error {
	if len(shape) != 2 || slices.Min(shape) < 0 {
		return c.Errorf(fault.Shape, "A must be a matrix, but has shape %v", shape)
	}
	return nil
}

func checkSquare(c call.Call, shape []int) error {
	if len(shape) != 2 || shape[0] != shape[1] {
		return c.Errorf(fault.Shape, "A must be a square matrix, but has shape %v", shape)
	}
	return nil
}

func valuesBuffer[T Scalar](a *sparse.Compressed[T]) *backend.Buffer {
	return (*backend.Typed[T])(a.Values()).Array().Buffer
}

// checkEntries fails unless a matrix is on the CPU and has only finite values.
func checkEntries[T Scalar](c call.Call, a *sparse.Compressed[T]) error {
	values := valuesBuffer(a)
	if err := backend.HoldOnHost(c, values); err != nil {
		return err
	}
	defer backend.Release(values)
	stored, err := a.UnsafeValues()
	if err != nil || firstNonNumber(stored) < 0 {
		return c.Wrap(err)
	}
	for index, value := range a.All() {
		if firstNonNumber([]T{value}) == 0 {
			err = c.Errorf(fault.Invalid, "A has %v at row %d, column %d", value, index[0], index[1])
			break
		}
	}
	return err
}

// A bundle is a vector, or the columns of a matrix laid end to end.
type bundle[T Scalar] struct {
	values        []T
	length, count int
	isMatrix      bool
}

// rightSides copies b, which must fit a matrix of the given shape.
func rightSides[T Scalar](c call.Call, b *tensor.Dense[T], rows, columns int) (bundle[T], error) {
	if err := checkSides(c, b.Shape(), rows, columns); err != nil {
		return bundle[T]{}, err
	}
	return bundleOf(c, "b", b)
}

func checkSides(c call.Call, shape []int, rows, columns int) error {
	if len(shape) < 1 || len(shape) > 2 || shape[0] != rows {
		return c.Errorf(fault.Shape,
			"A has shape [%d %d], so b must be a vector or a matrix of %s, but has shape %v",
			rows, columns, countOf(rows, "row"), shape)
	}
	return nil
}

// bundleOf copies a vector or a matrix, whose values must be finite.
func bundleOf[T Scalar](c call.Call, name string, d *tensor.Dense[T]) (bundle[T], error) {
	buffer := (*backend.Typed[T])(d).Array().Buffer
	if err := backend.HoldOnHost(c, buffer); err != nil {
		return bundle[T]{}, err
	}
	defer backend.Release(buffer)
	b := bundle[T]{length: d.Shape()[0], count: 1, isMatrix: d.Rank() == 2}
	if b.isMatrix {
		b.count, d = d.Shape()[1], d.T()
	}
	b, err := b.blank(c, b.length)
	if err != nil {
		return b, err
	}
	own, err := tensor.Wrap(d.Shape(), b.values)
	if err == nil {
		err = tensor.CopyTo(c.Context(), own, d, c.Resources()...)
	}
	switch i := firstNonNumber(b.values); {
	case err != nil || i < 0:
		return b, c.Wrap(err)
	case b.count > 1:
		return b, c.Errorf(fault.Invalid, "%s has %v at row %d, column %d", name, b.values[i], i%b.length, i/b.length)
	default:
		return b, c.Errorf(fault.Invalid, "%s has %v at row %d", name, b.values[i], i)
	}
}

// blank returns a bundle like b, of zero columns with the given length.
func (b bundle[T]) blank(c call.Call, length int) (bundle[T], error) {
	n, err := backend.Count(c, []int{length, b.count})
	if err == nil {
		b.length = length
		b.values, err = call.Make[T](c, n)
	}
	return b, err
}

func (b bundle[T]) column(i int) []T { return b.values[i*b.length : (i+1)*b.length] }

func (b bundle[T]) columns() [][]T {
	all := make([][]T, b.count)
	for i := range all {
		all[i] = b.column(i)
	}
	return all
}

// converted returns values as another type, in the same memory if it is the same.
func converted[U, T Scalar](c call.Call, values []T) ([]U, error) {
	if same, ok := any(values).([]U); ok {
		return same, nil
	}
	return convertedCopy[U](c, values)
}

func convertedCopy[U, T Scalar](c call.Call, values []T) ([]U, error) {
	other, err := call.Raw[U](c, len(values))
	if err == nil {
		element.Convert(other, values)
	}
	return other, err
}

func convertedBundle[U, T Scalar](c call.Call, b bundle[T]) (bundle[U], error) {
	values, err := converted[U](c, b.values)
	return bundle[U]{values, b.length, b.count, b.isMatrix}, err
}

func (b bundle[T]) shape() []int {
	if b.isMatrix {
		return []int{b.length, b.count}
	}
	return []int{b.length}
}

// dense returns the bundle as a row-major tensor, which may share its values.
func (b bundle[T]) dense(c call.Call) (*tensor.Dense[T], error) {
	if b.count == 1 {
		return tensor.Wrap(b.shape(), b.values)
	}
	d, err := tensor.Wrap([]int{b.count, b.length}, b.values)
	if err == nil {
		d, err = d.T().Contiguous(c.Resources()...)
	}
	return d, c.Wrap(err)
}
