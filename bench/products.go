package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/lacuna-sparse/lacuna/internal/gpu/deviceflag"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// dense returns a random operand with the given number of rows, on the CPU and on the device.
func (in *input[T]) dense(rows int, seed uint64) (host, resident *tensor.Dense[T], err error) {
	shape := []int{rows, in.width}
	if in.width == 0 {
		shape = shape[:1]
	}
	if host, err = tensor.Random[T](shape, seed); err == nil {
		resident, err = deviceflag.On(in.device, host)
	}
	return host, resident, err
}

func (in *input[T]) plannedProduct() (*trial, error) {
	plan, err := sparse.NewPlan(in.ctx, in.resident)
	if err != nil {
		return nil, err
	}
	return in.productTrial(func(y, x *tensor.Dense[T]) error { return sparse.MatMulTo(in.ctx, y, plan, x) })
}

func (in *input[T]) directProduct() (*trial, error) {
	return in.productTrial(func(y, x *tensor.Dense[T]) error { return sparse.MatMulTo(in.ctx, y, in.resident, x) })
}

func (in *input[T]) productTrial(multiply func(y, x *tensor.Dense[T]) error) (*trial, error) {
	x, residentX, err1 := in.dense(in.plain.columns, seed)
	_, y, err2 := in.dense(in.plain.rows, seed+1)
	width := max(in.width, 1)
	row := func(i int) []expected {
		want := make([]expected, width)
		for j, v := range in.plain.row(i) {
			for c, factor := range x.Data()[j*width:][:width] {
				want[c] = want[c].plus(v * float64(factor))
			}
		}
		return want
	}
	return newTrial(
		func() (*tensor.Dense[T], error) { return y, multiply(y, residentX) },
		checkOnCPU(func(y *tensor.Dense[T]) error { return checkDense(y, in.plain.rows, width, checkedRows, row) }),
	), errors.Join(err1, err2)
}

// checkDense checks the size of a matrix or a vector, and count of its rows.
func checkDense[T tensor.Float](got *tensor.Dense[T], rows, columns, count int, row func(i int) []expected) error {
	if got.Shape()[0] != rows || got.Len() != rows*columns {
		return fmt.Errorf("the shape is %v, want [%d %d]", got.Shape(), rows, columns)
	}
	values := got.Data()
	for _, i := range sample(rows, count) {
		for j, want := range row(i) {
			if err := checkElement(i, j, values[i*columns+j], want); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *input[T]) sddmm() (*trial, error) {
	a := in.plain
	left, residentLeft, err1 := in.dense(a.rows, seed)
	right, residentRight, err2 := in.dense(a.columns, seed+1)
	return tensorTrial(in.device,
		func() (*sparse.Compressed[T], error) {
			return sparse.SDDMM(in.ctx, in.resident, residentLeft, residentRight)
		},
		sparseCheck[T](a.rows, a.columns, func(i int) expectedRow {
			want, l := expectedRow{}, left.Row(i)
			for j := range a.row(i) {
				var dot expected
				for c, r := range right.Row(j) {
					dot = dot.plus(float64(l[c]) * float64(r))
				}
				want[j] = dot
			}
			return want
		}),
	), errors.Join(err1, err2)
}

func (in *input[T]) softmax() (*trial, error) {
	const underflow = 1e-30 // Shares far below this may be flushed to zero.
	a := in.plain
	return tensorTrial(in.device,
		func() (*sparse.Compressed[T], error) { return sparse.Softmax(in.ctx, in.resident) },
		sparseCheck[T](a.rows, a.columns, func(i int) expectedRow {
			want, largest, total := expectedRow{}, math.Inf(-1), 0.0
			for _, v := range a.row(i) {
				largest = max(largest, v)
			}
			for _, v := range a.row(i) {
				total += math.Exp(v - largest)
			}
			for j, v := range a.row(i) {
				share := math.Exp(v-largest) / total
				want[j] = expected{share, share + underflow}
			}
			return want
		}),
	), nil
}

func (in *input[T]) spgemm() (*trial, error) {
	a := in.plain
	return newTrial(
		func() (*sparse.Compressed[T], error) { return sparse.SpGEMM(in.ctx, in.a, in.a) },
		sparseCheck[T](a.rows, a.columns, func(i int) expectedRow {
			want := expectedRow{}
			for j, v := range a.row(i) {
				a.addRow(want, j, v)
			}
			return want
		}),
	), nil
}
