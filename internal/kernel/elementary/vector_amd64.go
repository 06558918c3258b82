//go:build !purego

package elementary

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// expVector is Exp in assembly, and reports whether it ran.
func expVector[T element.Float](work []T, scale T) bool {
	switch single, wide := element.Of[T]() == element.Float32, kernel.Current() >= kernel.AVX512; {
	case !kernel.Vectorized():
		return false
	case single && wide:
		exp32Wide(memory.As[float32](work), new(float32(scale)))
	case single:
		exp32(memory.As[float32](work), new(float32(scale)))
	case wide:
		exp64Wide(memory.As[float64](work), new(float64(scale)))
	default:
		exp64(memory.As[float64](work), new(float64(scale)))
	}
	return true
}

// logVector is Log in assembly, and reports whether it ran.
func logVector(work []float64) bool {
	switch kernel.Current() {
	case kernel.AVX512:
		log64Wide(work)
	case kernel.AVX2:
		log64(work)
	default:
		return false
	}
	return true
}
