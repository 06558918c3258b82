package strided

import (
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Elements that are converted between strided views pass through the stack,
// this many at a time.
const convertBatch = 64

// Copy copies one view of the given shape to another, on the call's threads.
// They must not overlap. A source stride of 0 repeats along that axis.
func Copy[T any](c call.Call, shape []int, dst []T, dstStrides []int, src []T, srcStrides []int) error {
	return NewWalk(shape, dstStrides, srcStrides).Each(c, func(_ int, r Run) {
		move(dst[r.At.A:], r.Step.A, src[r.At.B:], r.Step.B, r.Len)
	})
}

// Fill sets every element of a view to value, on the call's threads.
func Fill[T any](c call.Call, shape []int, dst []T, strides []int, value T) error {
	return Copy(c, shape, dst, strides, []T{value}, make([]int, len(shape)))
}

// Convert is Copy between element types, by the rules of [element.Convert].
func Convert[U, T element.Any](c call.Call, shape []int, dst []U, dstStrides []int, src []T, srcStrides []int) error {
	if same, ok := any(src).([]U); ok {
		return Copy(c, shape, dst, dstStrides, same, srcStrides)
	}
	return NewWalk(shape, dstStrides, srcStrides).Each(c, func(_ int, r Run) {
		if r.Step.A == 1 && r.Step.B == 1 {
			element.Convert(dst[r.At.A:], src[r.At.B:r.At.B+r.Len])
			return
		}
		var (
			from [convertBatch]T
			to   [convertBatch]U
		)
		for done := 0; done < r.Len; done += convertBatch {
			at, n := r.At.plus(done, r.Step), min(convertBatch, r.Len-done)
			move(from[:], 1, src[at.B:], r.Step.B, n)
			element.Convert(to[:], from[:n])
			move(dst[at.A:], r.Step.A, to[:], 1, n)
		}
	})
}

func move[T any](dst []T, dstStep int, src []T, srcStep, n int) {
	switch {
	case dstStep == 1 && srcStep == 1:
		copy(dst[:n], src[:n])
	case dstStep == 1 && srcStep == 0:
		repeat(dst[:n], src[0])
	case dstStep == 1:
		for i := range dst[:n] {
			dst[i] = src[i*srcStep]
		}
	default:
		for i := range n {
			dst[i*dstStep] = src[i*srcStep]
		}
	}
}

// repeat fills s through copy, which is vectorised where a loop of stores is not.
func repeat[T any](s []T, value T) {
	const seed, mostCopied = 32, 1024 // The source of each copy stays in the first cache.
	for i := range s[:min(len(s), seed)] {
		s[i] = value
	}
	for done := seed; done < len(s); {
		done += copy(s[done:], s[:min(done, mostCopied)])
	}
}
