//go:build !purego

package elementary

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// expVector is Exp in assembly, and reports whether it ran.
func expVector[T element.Float](work []T, scale T) bool {
	switch {
	case !kernel.Vectorized():
		return false
	case element.Of[T]() == element.Float32:
		exp32(memory.As[float32](work), new(float32(scale)))
	default:
		exp64(memory.As[float64](work), new(float64(scale)))
	}
	return true
}

// logVector is Log in assembly, and reports whether it ran.
func logVector(work []float64) bool {
	if !kernel.Vectorized() {
		return false
	}
	log64(work)
	return true
}
