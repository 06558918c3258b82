package gonumview_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/gonumview"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestMatrixShowsEveryLayout(t *testing.T) {
	want := mat.NewDense(4, 6, []float64{
		1, 0, 2, 0, 0, 0,
		0, 3, 4, 0, 0, 0,
		0, 0, 0, 0, 0, 0,
		5, 0, 0, 6, 7, 0,
	})
	for _, layout := range sparsetest.Layouts {
		for _, bits := range []int{32, 64} {
			t.Run(fmt.Sprint(layout, bits), func(t *testing.T) {
				m := sparsetest.Must(sparse.FromDense(t.Context(), gonumview.FromDense(want), layout,
					sparse.BlockSize(2, 3), sparse.IndexBits(bits)))(t)
				view := sparsetest.Must(gonumview.NewMatrix(m))(t)
				checkView(t, view, want)
				checkView(t, view.T().(*gonumview.Matrix[float64]), want.T())
			})
		}
	}
}

type entry struct {
	row, column int
	value       float64
}

func checkView(t *testing.T, view *gonumview.Matrix[float64], want mat.Matrix) {
	t.Helper()
	if !mat.Equal(view, want) {
		t.Errorf("got\n%v", mat.Formatted(view))
	}
	rows, columns := want.Dims()
	var got, all []entry
	collect := func(row, column int, value float64) { got = append(got, entry{row, column, value}) }
	check := func(what string, keep func(entry) bool) {
		wanted := slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !keep(e) })
		if !slices.Equal(got, wanted) {
			t.Errorf("%s: got %v, want %v", what, got, wanted)
		}
		got = nil
	}
	for at := range rows * columns {
		if e := (entry{at / columns, at % columns, want.At(at/columns, at%columns)}); e.value != 0 {
			all = append(all, e)
		}
	}
	view.DoNonZero(collect)
	slices.SortFunc(got, func(a, b entry) int { return (a.row-b.row)*columns + a.column - b.column })
	check("DoNonZero", func(entry) bool { return true })
	for i := range rows {
		view.DoRowNonZero(i, collect)
		check("DoRowNonZero", func(e entry) bool { return e.row == i })
	}
	for j := range columns {
		view.DoColNonZero(j, collect)
		check("DoColNonZero", func(e entry) bool { return e.column == j })
	}
}

func TestMatrixPanicsOutOfRange(t *testing.T) {
	view := sparsetest.Must(gonumview.NewMatrix(sparsetest.Must(sparse.Identity[int32](2))(t)))(t)
	for name, access := range map[string]func(){
		"At":     func() { view.At(0, 2) },
		"row":    func() { view.DoRowNonZero(2, nil) },
		"column": func() { view.DoColNonZero(-1, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			access()
		})
	}
}

func TestDenseViewsShareStorage(t *testing.T) {
	whole := mat.NewDense(3, 4, []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	part := gonumview.FromDense(whole.Slice(1, 3, 1, 3).(*mat.Dense))
	column := gonumview.FromVecDense(whole.ColView(2).(*mat.VecDense))
	sparsetest.Must(gonumview.ToDense(part))(t).Set(1, 1, -1)
	sparsetest.Must(gonumview.ToVecDense(column))(t).SetVec(1, -2)
	if got := sparsetest.Elements(part); !slices.Equal(got, []float64{5, -2, 9, -1}) {
		t.Errorf("the part is %v", got)
	}
	if got := sparsetest.Elements(column); !slices.Equal(got, []float64{2, -2, -1}) || whole.At(2, 2) != -1 {
		t.Errorf("the column is %v", got)
	}
	upright := sparsetest.Must(gonumview.FromDense(whole).Slice(0, 1, 1))(t).T()
	if got := sparsetest.Must(gonumview.ToDense(upright))(t); !mat.Equal(got, whole.RowView(1)) {
		t.Errorf("a transposed row is\n%v", mat.Formatted(got))
	}
}

func TestEmptyDataStaysEmpty(t *testing.T) {
	if m := sparsetest.Must(gonumview.ToDense(sparsetest.Must(tensor.Zeros[float64]([]int{0, 3}))(t)))(t); !m.IsEmpty() {
		t.Error("the matrix is not empty")
	}
	if v := sparsetest.Must(gonumview.ToVecDense(gonumview.FromVecDense(new(mat.VecDense))))(t); !v.IsEmpty() {
		t.Error("the vector is not empty")
	}
	if shape := gonumview.FromDense(new(mat.Dense)).Shape(); !slices.Equal(shape, []int{0, 0}) {
		t.Errorf("the shape is %v", shape)
	}
}

func TestBadTensorsAreErrors(t *testing.T) {
	d := sparsetest.Must(tensor.Zeros[float64]([]int{2, 3}))(t)
	_, err := gonumview.ToDense(d.T())
	sparsetest.CheckError(t, err, lacuna.ErrUnsupported, "Contiguous")
	_, err = gonumview.ToVecDense(d)
	sparsetest.CheckError(t, err, lacuna.ErrShape, "[2 3]")
	d.Free()
	_, err = gonumview.ToDense(d)
	sparsetest.CheckError(t, err, lacuna.ErrFreed)

	_, err = gonumview.NewMatrix(sparsetest.Must(sparse.Zeros[float64](sparse.CSR, []int{2, 3, 4}))(t))
	sparsetest.CheckError(t, err, lacuna.ErrShape, "[2 3 4]")
	m := sparsetest.Must(sparse.Identity[float64](2))(t)
	m.Free()
	_, err = gonumview.NewMatrix(m)
	sparsetest.CheckError(t, err, lacuna.ErrFreed)
}
