package solve

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/svd"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A column's mean can dwarf its spread, and subtracting it after a product would
// then cancel every digit. But the worst are columns that store every row, and
// those can be centred beforehand with no new entry. The rest is done implicitly.

// standardize sets Mean and Scale, and rewrites m so that it lacks only implicit
// centring. It returns the unit that m then counts in, and its total variance.
func (p *PCA[T]) standardize(m bothWays[T], unitVariance bool) (unit, total float64, err error) {
	c := m.call
	rows, columns := m.byRow.Dims()
	var deviations []float64
	for _, list := range []*[]float64{&p.Mean, &p.Scale, &deviations} {
		if *list, err = call.Make[float64](c, columns); err != nil {
			return 0, 0, err
		}
	}
	err = eachLine(c, m.byColumn, func(j int, _ []int, values []T) { p.Mean[j], deviations[j] = moments(values, rows) })
	if err != nil {
		return 0, 0, err
	}
	widest := 0.0
	for j, deviation := range deviations {
		if !isFiniteValue(deviation * math.Sqrt(float64(rows))) {
			return 0, 0, c.Errorf(fault.Invalid, "the values of column %d lie too far apart for float64", j)
		}
		if p.Scale[j] = 1; unitVariance && deviation > 0 {
			p.Scale[j], deviations[j] = deviation, 1
		}
		widest = max(widest, deviations[j])
	}
	unit = unitOf(widest * math.Sqrt(float64(rows-1))) // The longest column gets about unit length.
	for _, deviation := range deviations {
		total += (deviation / unit) * (deviation / unit)
	}
	shifts, err := fullColumnMeans(c, m.byRow, p.Mean)
	if err != nil {
		return 0, 0, err
	}
	return unit, total, m.rewrite(func(j int, x float64) float64 { return (x - shifts[j]) / p.Scale[j] / unit })
}

// moments returns the mean and the sample's standard deviation of n numbers, of
// which values are given and the others are zero. Both are exact for a constant.
func moments[T tensor.Float](values []T, n int) (mean, deviation float64) {
	var largest T
	for _, x := range values {
		largest = max(largest, x, -x)
	}
	unit, base := unitOf(float64(largest)), 0.0
	if len(values) == n {
		base = float64(values[0]) / unit
	}
	for _, x := range values {
		mean += float64(x)/unit - base
	}
	mean = base + mean/float64(n)
	squares := float64(n-len(values)) * mean * mean
	for _, x := range values {
		distance := float64(x)/unit - mean
		squares += distance * distance
	}
	return mean * unit, math.Sqrt(squares/float64(n-1)) * unit
}

// fullColumnMeans returns the given mean for each column that stores every row
// of a CSR matrix, and 0 for the others.
func fullColumnMeans[T tensor.Float](c call.Call, m *sparse.Compressed[T], means []float64) ([]float64, error) {
	shifts, err := call.Make[float64](c, len(means))
	if err != nil {
		return nil, err
	}
	var full []int // Rows thin it out, so that most matrices cost little more than one pass.
	err = eachLine(c.Serial(), m, func(row int, columns []int, _ []T) {
		if row == 0 {
			full = slices.Clone(columns)
		}
		full = slices.DeleteFunc(full, func(j int) bool {
			for len(columns) > 0 && columns[0] < j {
				columns = columns[1:]
			}
			return len(columns) == 0 || columns[0] != j
		})
	})
	for _, j := range full {
		shifts[j] = means[j]
	}
	return shifts, err
}

// centred returns a with each column's mean taken from it. That is P·a, where the
// symmetric P centres a vector.
func centred[T tensor.Float](c call.Call, a svd.Operator[T]) svd.Operator[T] {
	const grain = passEntries / svd.Block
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
