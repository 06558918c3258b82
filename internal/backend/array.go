package backend

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// An Array is a strided view of a buffer. Offset and Strides count elements
// and are never negative. Shape and Strides may be shared, and never change.
type Array struct {
	Buffer  *Buffer
	Type    element.Type
	Offset  int
	Shape   []int
	Strides []int
}

// Count returns the number of elements in a shape, or an error if a length is
// negative or the number overflows.
func Count(c call.Call, shape []int) (int, error) {
	if len(shape) > 0 && slices.Min(shape) < 0 {
		return 0, c.Errorf(fault.Shape, "shape %v has a negative length", slices.Clone(shape))
	}
	count, ok := memory.Product(shape...)
	if !ok {
		return 0, c.Errorf(fault.TooLarge, "shape %v is too large to address", slices.Clone(shape))
	}
	return count, nil
}

// NewArray allocates a row-major array on d. Its contents are unspecified.
func NewArray(c call.Call, d Device, t element.Type, shape []int) (Array, error) {
	count, err := Count(c, shape)
	if err != nil {
		return Array{}, err
	}
	buffer, err := NewBuffer(c, d, t, count)
	if err != nil {
		return Array{}, err
	}
	return RowMajor(buffer, t, 0, shape), nil
}

// RowMajor returns the contiguous view of a buffer that starts at offset.
func RowMajor(b *Buffer, t element.Type, offset int, shape []int) Array {
	return Array{b, t, offset, slices.Clone(shape), strided.RowMajor(shape)}
}

// Len returns the number of elements.
func (a *Array) Len() int {
	count, _ := memory.Product(a.Shape...)
	return count
}

// Span returns the distance from the first element to just past the last.
func (a *Array) Span() int {
	span := 1
	for axis, length := range a.Shape {
		if length == 0 {
			return 0
		}
		span += (length - 1) * a.Strides[axis]
	}
	return span
}

// IsContiguous reports whether the elements lie in row-major order with no gap.
func (a *Array) IsContiguous() bool {
	want := 1
	for axis, length := range slices.Backward(a.Shape) {
		if length != 1 && a.Strides[axis] != want {
			return a.Len() == 0
		}
		want *= length
	}
	return true
}

// Overlaps reports whether the spans of two held arrays share memory.
func (a *Array) Overlaps(b *Array) bool {
	aStart, aEnd := a.extent()
	bStart, bEnd := b.extent()
	return a.Buffer.device.backend == b.Buffer.device.backend && max(aStart, bStart) < min(aEnd, bEnd)
}

func (a *Array) extent() (start, end uintptr) {
	start = uintptr(a.Buffer.address) + uintptr(unsafe.Pointer(unsafe.SliceData(a.Buffer.host)))
	start += uintptr(a.Offset * a.Type.Size())
	return start, start + uintptr(a.Span()*a.Type.Size())
}

// Host returns the span of an array on the CPU: element (i, j, ...) is at
// i*Strides[0] + j*Strides[1] + ....
func Host[T element.Any](a *Array) []T {
	span := a.Span()
	if span == 0 {
		return nil
	}
	return Slice[T](a.Buffer)[a.Offset : a.Offset+span : a.Offset+span]
}

// Typed is an Array of T, and the definition of tensor.Dense.
type Typed[T element.Any] struct {
	_     [0]T
	array Array
}

// As gives a its type.
func As[T element.Any](a Array) *Typed[T] { return &Typed[T]{array: a} }

// Array returns the untyped view.
func (t *Typed[T]) Array() *Array { return &t.array }

// The search for a shared element gives up after this many steps.
const intersectionSteps = 1 << 12

// Intersects is a finer Overlaps: it is false for views that interleave without
// sharing an element, such as two columns of one matrix. Where that cannot be
// settled quickly, it is true.
func (a *Array) Intersects(b *Array) bool {
	if !a.Overlaps(b) {
		return false
	}
	aStart, _ := a.extent()
	_, bEnd := b.extent()
	size := a.Type.Size()
	if a.Type != b.Type || int(bEnd-aStart)%size != 0 {
		return true
	}
	// An element is shared if steps forward from a's first element and steps
	// back from b's last add up to the distance between the two.
	steps := map[int]int{}
	for _, view := range []*Array{a, b} {
		for axis, stride := range view.Strides {
			if stride > 0 {
				steps[stride] += view.Shape[axis] - 1
			}
		}
	}
	budget := intersectionSteps
	var reaches func(strides []int, distance, most int) bool
	reaches = func(strides []int, distance, most int) bool {
		if budget--; len(strides) == 0 || budget < 0 {
			return distance == 0 || budget < 0
		}
		stride := strides[len(strides)-1]
		most -= steps[stride] * stride
		for n := min(steps[stride], distance/stride); n >= 0 && distance-n*stride <= most; n-- {
			if reaches(strides[:len(strides)-1], distance-n*stride, most) {
				return true
			}
		}
		return false
	}
	return reaches(slices.Sorted(maps.Keys(steps)), int(bEnd-aStart)/size-1, a.Span()+b.Span()-2)
}
