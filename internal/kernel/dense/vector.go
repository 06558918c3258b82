//go:build (amd64 || arm64) && !purego

package dense

import "github.com/lacuna-sparse/lacuna/internal/kernel"

func updateVector(c *float64, cColumn int, a *float64, aStep, aTile int, b *float64, bStep, bColumn, rows, columns, depth int) bool {
	switch {
	case !kernel.Vectorized():
		return false
	case columns == 4:
		update4(c, cColumn, a, aStep, aTile, b, bStep, bColumn, rows, depth)
	case columns == 1:
		update1(c, cColumn, a, aStep, aTile, b, bStep, bColumn, rows, depth)
	case columns == 2:
		update2(c, cColumn, a, aStep, aTile, b, bStep, bColumn, rows, depth)
	default:
		update3(c, cColumn, a, aStep, aTile, b, bStep, bColumn, rows, depth)
	}
	return true
}

func dotsVector(y, a []float64, aColumn int, x []float64) bool {
	if !kernel.Vectorized() {
		return false
	}
	for j := 0; j < len(y); j += TileColumns {
		switch y, a, left := &y[j], &a[j*aColumn], len(y)-j; left {
		case 1:
			dots1(y, a, aColumn, &x[0], len(x))
		case 2:
			dots2(y, a, aColumn, &x[0], len(x))
		case 3:
			dots3(y, a, aColumn, &x[0], len(x))
		default:
			dots4(y, a, aColumn, &x[0], len(x))
		}
	}
	return true
}

func scatterAddVector(dst, src *float64, at []int32) bool {
	if !kernel.Vectorized() {
		return false
	}
	scatterAdd(dst, src, &at[0], len(at))
	return true
}

// scaleVector returns how many leading elements it has done.
func scaleVector(x []float64, factor float64) int {
	if len(x) < 8 || !kernel.Vectorized() {
		return 0
	}
	scale(&x[0], len(x)&^3, factor)
	return len(x) &^ 3
}
