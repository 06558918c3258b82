//go:build !purego

package probe

import "github.com/lacuna-sparse/lacuna/internal/kernel"

// widest returns the routines of the level in use, and how many sums of float32 they hold.
func widest() (single func([]float32, *float32, int), double func([]float64, *float64, int), held int) {
	if kernel.Current() >= kernel.AVX512 {
		return multiplyAdd32Wide, multiplyAdd64Wide, Sums
	}
	return multiplyAdd32, multiplyAdd64, Sums / 2
}
