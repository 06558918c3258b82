package extract

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/csrtest"
)

var testCall = call.Plain("test", nil)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const rows, columns = 30, 40

var (
	dense           = csrtest.Random(rows, columns, 1)
	pattern, values = csrtest.Compress(dense, columns)
	reader          = csr.Reader{Pointers: csr.Ints{Narrow: pattern.Pointers}, Indices: csr.Ints{Narrow: pattern.Indices}}
)

func at(i, j int) uint32 { return dense[i*columns+j] }

func atIf(keep bool, i, j int) uint32 {
	if keep {
		return at(i, j)
	}
	return 0
}

func tabulate(rows, columns int, f func(i, j int) uint32) (out []uint32) {
	for k := range rows * columns {
		out = append(out, f(k/columns, k%columns))
	}
	return out
}

func TestPickers(t *testing.T) {
	wanted, odd := []int{9, 2, 9, 0, 29}, make([]bool, len(values))
	for k, v := range values {
		odd[k] = v%2 == 1
	}
	gather, err := Columns(testCall, wanted)
	check(t, err)
	for name, c := range map[string]struct {
		pick          Picker
		rows, columns int
		want          func(i, j int) uint32
	}{
		"RowsFrom":    {RowsFrom(4), 9, columns, func(i, j int) uint32 { return at(i+4, j) }},
		"ColumnRange": {ColumnRange{5, 16}, rows, 11, func(i, j int) uint32 { return at(i, j+5) }},
		"Rows":        {Rows(wanted), 5, columns, func(i, j int) uint32 { return at(wanted[i], j) }},
		"Columns":     {gather, rows, 5, func(i, j int) uint32 { return at(i, wanted[j]) }},
		"lower":       {Triangle{-2, columns, false}, rows, columns, func(i, j int) uint32 { return atIf(j-i <= -2, i, j) }},
		"upper":       {Triangle{15, columns, true}, rows, columns, func(i, j int) uint32 { return atIf(j-i >= 15, i, j) }},
		"Flagged":     {Flagged(odd), rows, columns, func(i, j int) uint32 { return atIf(at(i, j)%2 == 1, i, j) }},
		"ConcatRows": {
			ConcatRows([]int{0, rows, 2 * rows}), 2 * rows, columns, func(i, j int) uint32 { return at(i%rows, j) },
		},
		"ConcatColumns": {
			ConcatColumns([]int{0, columns}), rows, 2 * columns, func(i, j int) uint32 { return at(i, j%columns) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := &Job{c.rows, []csr.Reader{reader, reader}, c.pick}
			wide, err := job.Count(testCall)
			check(t, err)
			p, got := csr.NewPattern(c.columns, make([]int32, c.rows+1), make([]int32, wide[c.rows])), make([]uint32, wide[c.rows])
			element.Convert(p.Pointers, wide)
			check(t, Copy(testCall, job, p.Pointers, p.Indices, got, [][]uint32{values, values}, 1))
			csrtest.Check(t, p, got, tabulate(c.rows, c.columns, c.want))
		})
	}
}

func TestCropPattern(t *testing.T) {
	p, err := CropPattern(testCall, pattern, rows+3, 11, len(values))
	check(t, err)
	got := make([]uint32, len(p.Indices))
	check(t, csr.CopyRows(testCall, got, values, p.Pointers[:rows+1], pattern.Pointers, 1))
	csrtest.Check(t, p, got, tabulate(rows+3, 11, func(i, j int) uint32 { return atIf(i < rows, i, j) }))
}

func TestRenumber(t *testing.T) {
	wide, _ := csrtest.Compress(tabulate(rows, 3*columns, func(i, j int) uint32 { return atIf(j%3 == 1, i, j/3) }), 3*columns)
	readers := []csr.Reader{{Pointers: csr.Ints{Narrow: wide.Pointers}, Indices: csr.Ints{Narrow: wide.Indices}}}
	used, err := UsedColumns(testCall, readers, len(values), wide.Columns)
	check(t, err)
	p, err := Renumber(testCall, wide, used)
	check(t, err)
	csrtest.Check(t, p, values, dense)
}
