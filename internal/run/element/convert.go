package element

import "math"

// CanConvert reports whether values of type from may be converted to type to.
// Only complex to real is refused, since it would drop a part.
func CanConvert(to, from Type) bool { return to.IsComplex() || !from.IsComplex() }

// Convert sets dst[i] to src[i] for each element of src. It converts as Go
// does, and settles what Go leaves to the processor: a float beyond the range
// of an integer type gives the nearest integer, and NaN gives 0. It panics
// where [CanConvert] is false.
func Convert[U, T Any](dst []U, src []T) {
	dst = dst[:len(src)]
	if same, ok := any(src).([]U); ok {
		copy(dst, same)
		return
	}
	switch src := any(src).(type) {
	case []float32:
		fromFloat(dst, src)
	case []float64:
		fromFloat(dst, src)
	case []int32:
		fromReal(dst, src)
	case []int64:
		fromReal(dst, src)
	case []complex64:
		fromComplex(dst, src)
	case []complex128:
		fromComplex(dst, src)
	}
}

func fromFloat[U Any, T Float](dst []U, src []T) {
	switch to := any(dst).(type) {
	case []int32:
		saturate(to, src, math.MaxInt32)
	case []int64:
		saturate(to, src, math.MaxInt64)
	default:
		fromReal(dst, src)
	}
}

func saturate[U Index, T Float](dst []U, src []T, most U) {
	least := -most - 1
	bound := -T(least) // A power of two, so it is exact.
	for i, x := range src {
		switch {
		case x > -bound && x < bound:
			dst[i] = U(x)
		case x > 0:
			dst[i] = most
		case x < 0:
			dst[i] = least
		default:
			dst[i] = 0
		}
	}
}

func fromReal[U Any, T Real](dst []U, src []T) {
	switch dst := any(dst).(type) {
	case []float32:
		convertReal(dst, src)
	case []float64:
		convertReal(dst, src)
	case []int32:
		convertReal(dst, src)
	case []int64:
		convertReal(dst, src)
	case []complex64:
		for i, x := range src {
			dst[i] = complex(float32(x), 0)
		}
	case []complex128:
		for i, x := range src {
			dst[i] = complex(float64(x), 0)
		}
	}
}

func convertReal[U, T Real](dst []U, src []T) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = U(x)
	}
}

func fromComplex[U Any, T Complex](dst []U, src []T) {
	switch dst := any(dst).(type) {
	case []complex64:
		for i, x := range src {
			dst[i] = complex64(x)
		}
	case []complex128:
		for i, x := range src {
			dst[i] = complex128(x)
		}
	default:
		panic("element: conversion from complex to real")
	}
}

// Widen returns x as a complex128, which is exact but for an int64 beyond 2^53.
func Widen[T Any](x T) complex128 {
	switch x := any(x).(type) {
	case float32:
		return complex(float64(x), 0)
	case float64:
		return complex(x, 0)
	case int32:
		return complex(float64(x), 0)
	case int64:
		return complex(float64(x), 0)
	case complex64:
		return complex128(x)
	}
	return any(x).(complex128)
}

// FromFloat returns x as a T, by the rules of [Convert].
func FromFloat[T Any](x float64) T {
	var result [1]T
	Convert(result[:], []float64{x})
	return result[0]
}
