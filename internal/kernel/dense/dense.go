// Package dense holds the inner loops of the dense factorisations, on matrices
// that are stored by columns.
package dense

// A tile of the result stays in registers while its sums are taken.
const (
	TileRows    = 12
	TileColumns = 4
)

// Update takes A·B from C, which has at most TileColumns columns:
//
//	c[i + j·cColumn] -= Σ a[i/TileRows·aTile + i%TileRows + k·aStep] · b[k·bStep + j·bColumn]
//
// So A may lie where it is, with an aTile of TileRows, or be packed tile by tile.
func Update(c []float64, cColumn int, a []float64, aStep, aTile int, b []float64, bStep, bColumn, rows, columns, depth int) {
	if rows == 0 || depth == 0 {
		return
	}
	last := uint(rows - 1)
	_, _ = c[rows-1+(columns-1)*cColumn], b[(depth-1)*bStep+(columns-1)*bColumn]
	_ = a[int(last/TileRows)*aTile+int(last%TileRows)+(depth-1)*aStep]
	if updateVector(&c[0], cColumn, &a[0], aStep, aTile, &b[0], bStep, bColumn, rows, columns, depth) {
		return
	}
	for ; rows > 0; rows -= TileRows {
		height := min(rows, TileRows)
		for j := range columns {
			var tile [TileRows]float64
			sums := tile[:height]
			for k := range depth {
				factor := b[k*bStep+j*bColumn]
				for i, x := range a[k*aStep:][:height] {
					sums[i] += x * factor
				}
			}
			for i, sum := range sums {
				c[i+j*cColumn] -= sum
			}
		}
		if rows > TileRows {
			a, c = a[aTile:], c[TileRows:]
		}
	}
}

// SubtractDots takes from each y[j] the product of x with the column at a[j·aColumn].
func SubtractDots(y, a []float64, aColumn int, x []float64) {
	if len(x) == 0 || len(y) == 0 {
		return
	}
	if _ = a[(len(y)-1)*aColumn+len(x)-1]; dotsVector(y, a, aColumn, x) {
		return
	}
	for j := range y {
		sum := 0.0
		for i, cell := range a[j*aColumn:][:len(x)] {
			sum += cell * x[i]
		}
		y[j] -= sum
	}
}

// ScatterAdd adds each src[i] to dst[at[i]]. The places rise.
func ScatterAdd(dst, src []float64, at []int32) {
	if len(at) == 0 {
		return
	}
	src = src[:len(at)]
	if _, _ = dst[at[0]], dst[at[len(at)-1]]; scatterAddVector(&dst[0], &src[0], at) {
		return
	}
	for i, place := range at {
		dst[place] += src[i]
	}
}

// Scale multiplies x by a factor.
func Scale(x []float64, factor float64) {
	for i := scaleVector(x, factor); i < len(x); i++ {
		x[i] *= factor
	}
}
