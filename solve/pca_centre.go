package solve

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/svd"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A column's mean can dwarf its spread, and subtracting it after a product would
// then cancel every digit. But the worst are columns that store every row, and
// those can be centred beforehand with no new entry. The rest is done implicitly.

// standardize sets Mean and Scale, and rewrites m so that it lacks only implicit
// centring. It returns the unit that m then counts in, and its total variance.
func (p *PCA[T]) standardize(m bothWays[T], numbers []int, unitVariance bool) (unit, total float64, err error) {
	c := m.call
	rows, columns := m.byRow.Dims()
	var deviations []float64
	for _, list := range []*[]float64{&p.Mean, &p.Scale, &deviations} {
		if *list, err = call.Make[float64](c, columns); err != nil {
			return 0, 0, err
		}
	}
	err = eachLine(c, m.byColumn, func(j int, _ csr.Ints, values []T) { p.Mean[j], deviations[j] = moments(values, rows) })
	if err != nil {
		return 0, 0, err
	}
	widest := 0.0
	for j, deviation := range deviations {
		if !isNumber(deviation * math.Sqrt(float64(rows))) {
			if numbers != nil {
				j = numbers[j]
			}
			return 0, 0, c.Errorf(fault.Invalid, "the values of column %d lie too far apart for float64", j)
		}
		if p.Scale[j] = 1; unitVariance && deviation > 0 {
			p.Scale[j], deviations[j] = deviation, 1
		}
		widest = max(widest, deviations[j])
	}
	unit = unitFor(widest * math.Sqrt(float64(rows-1))) // The length of the longest column.
	for _, deviation := range deviations {
		total += (deviation / unit) * (deviation / unit)
	}
	f, err := p.explicitPart(c, m.byRow)
	if err != nil {
		return 0, 0, err
	}
	f.unit = unit
	return unit, total, m.rewrite(f)
}

// moments returns the mean and the sample's standard deviation of n numbers, of
// which values are given and the others are zero. Both are exact for a constant.
func moments[T tensor.Float](values []T, n int) (mean, deviation float64) {
	largest := 0x1p-1000 // The unit's inverse is then finite.
	for _, x := range values {
		if size := math.Abs(float64(x)); size > largest {
			largest = size
		}
	}
	unit, base := unitFor(largest), 0.0
	inverse := 1 / unit
	if len(values) == n {
		base = float64(values[0]) * inverse
	}
	for _, x := range values {
		mean += float64(x)*inverse - base
	}
	mean = base + mean/float64(n)
	squares := float64(n-len(values)) * mean * mean
	for _, x := range values {
		distance := float64(x)*inverse - mean
		squares += distance * distance
	}
	return mean * unit, math.Sqrt(squares/float64(n-1)) * unit
}

// explicitPart returns what can be done to the stored values of a CSR matrix: the
// scaling, and the centring of the columns that store every row.
func (p *PCA[T]) explicitPart(c call.Call, m *sparse.Compressed[T]) (f columnMap, err error) {
	f.unit = 1
	if slices.ContainsFunc(p.Scale, func(scale float64) bool { return scale != 1 }) {
		f.scales = p.Scale
	}
	var full []int // In most matrices, the first few rows leave nothing of it.
	err = eachLine(c.Serial(), m, func(row int, columns csr.Ints, values []T) {
		for i := 0; row == 0 && i < len(values); i++ {
			full = append(full, columns.At(i))
		}
		i := 0
		full = slices.DeleteFunc(full, func(j int) bool {
			for i < len(values) && columns.At(i) < j {
				i++
			}
			return i == len(values) || columns.At(i) != j
		})
	})
	if err != nil || len(full) == 0 {
		return f, err
	}
	if f.shifts, err = call.Make[float64](c, len(p.Mean)); err != nil {
		return f, err
	}
	for _, j := range full {
		f.shifts[j] = p.Mean[j]
	}
	return f, nil
}

// centred returns a with each column's mean taken from it. That is P·a, where the
// symmetric P centres a vector.
func centred[T tensor.Float](c call.Call, a svd.Operator[T]) svd.Operator[T] {
	const grain = csr.Grain / svd.Block
	sums := make([][svd.Block]float64, (a.Rows+grain-1)/grain)
	centre := func(block []T) error {
		err := c.Ranges(a.Rows, grain, func(_, lo, hi int) {
			var sum [svd.Block]float64
			for i := lo; i < hi; i++ {
				for j, x := range (*[svd.Block]T)(block[i*svd.Block:]) {
					sum[j] += float64(x)
				}
			}
			sums[lo/grain] = sum
		})
		if err != nil {
			return err
		}
		var means [svd.Block]float64
		for _, sum := range sums {
			for j := range means {
				means[j] += sum[j] / float64(a.Rows)
			}
		}
		return c.Ranges(a.Rows, grain, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				row := (*[svd.Block]T)(block[i*svd.Block:])
				for j := range row {
					row[j] -= T(means[j])
				}
			}
		})
	}
	return svd.Operator[T]{
		Rows: a.Rows, Columns: a.Columns,
		Times: func(dst, src []T) error {
			if err := a.Times(dst, src); err != nil {
				return err
			}
			return centre(dst)
		},
		TransposeTimes: func(dst, src []T) error {
			if err := centre(src); err != nil {
				return err
			}
			return a.TransposeTimes(dst, src)
		},
	}
}
