package spgemm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

var testCall = call.Plain("test", []call.Option{call.ThreadsKey.Set(3)})

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// draw returns rows of up to most entries, with whole values whose sums are exact in any order.
func draw(random *rand.Rand, rows, width, most, size int) (p Pattern[int32], values []float64) {
	p.Pointers = []int32{0}
	for range rows {
		row := make([]int32, random.IntN(most+1))
		for i := range row {
			row[i] = int32(random.IntN(width))
		}
		slices.Sort(row)
		p.Indices = append(p.Indices, slices.Compact(row)...)
		p.Pointers = append(p.Pointers, int32(len(p.Indices)))
	}
	for range len(p.Indices) * size {
		values = append(values, float64(random.IntN(9)-4))
	}
	return p, values
}

// reference returns each row of a·b, as its blocks by column.
func reference(a, b Pattern[int32], v Values[float64]) []map[int32][]float64 {
	rows := make([]map[int32][]float64, a.rows())
	for row := range rows {
		rows[row] = map[int32][]float64{}
		for e := int(a.Pointers[row]); e < int(a.Pointers[row+1]); e++ {
			for f := int(b.Pointers[a.Indices[e]]); f < int(b.Pointers[a.Indices[e]+1]); f++ {
				if rows[row][b.Indices[f]] == nil {
					rows[row][b.Indices[f]] = make([]float64, v.Height*v.Width)
				}
				block := rows[row][b.Indices[f]]
				for cell := range block {
					for k := range v.Inner {
						block[cell] += v.A[(e*v.Height+cell/v.Width)*v.Inner+k] * v.B[(f*v.Inner+k)*v.Width+cell%v.Width]
					}
				}
			}
		}
	}
	return rows
}

// compare checks that got holds just those blocks of want that are kept.
func compare(t *testing.T, got Pattern[int32], values []float64, want []map[int32][]float64, keeps func(int, int32) bool) {
	t.Helper()
	var sums []float64
	for row, blocks := range want {
		var columns []int32
		for column := range blocks {
			if keeps(row, column) {
				columns = append(columns, column)
			}
		}
		slices.Sort(columns)
		if !slices.Equal(got.row(row), columns) {
			t.Fatalf("row %d has the columns %v, not %v", row, got.row(row), columns)
		}
		for _, column := range columns {
			sums = append(sums, blocks[column]...)
		}
	}
	if !slices.Equal(values, sums) {
		t.Error("the values differ")
	}
}

func TestAgainstMaps(t *testing.T) {
	// Short rows, scattered ones, crowded ones, and blocks.
	for _, s := range []struct{ width, most, height, inner, breadth int }{
		{300, 2, 1, 1, 1}, {20_000, 20, 1, 1, 1}, {100, 90, 1, 1, 1}, {40, 6, 2, 3, 4},
	} {
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			const rows, depth = 400, 150
			random := rand.New(rand.NewPCG(uint64(s.width), 1))
			a, aValues := draw(random, rows, depth, s.most, s.height*s.inner)
			b, bValues := draw(random, depth, s.width, s.most, s.inner*s.breadth)
			mask, _ := draw(random, rows, s.width, 200, 0)
			v := Values[float64]{A: aValues, B: bValues, Height: s.height, Inner: s.inner, Width: s.breadth}
			want, size := reference(a, b, v), s.height*s.breadth

			p, err := New(testCall, a, b, s.width)
			check(t, err)
			check(t, p.Count(testCall, 8*size))
			v.C = slices.Repeat([]float64{99}, len(p.C.Indices)*size)
			check(t, Fill(testCall, p, v, nil))
			compare(t, p.C, v.C, want, func(int, int32) bool { return true })

			p, err = New(testCall, a, b, s.width)
			check(t, err)
			check(t, p.Within(testCall, mask))
			v.C = slices.Repeat([]float64{99}, len(p.C.Indices)*size)
			check(t, Refill(testCall, p, v, nil))
			compare(t, p.C, v.C, want, func(row int, column int32) bool { return slices.Contains(mask.row(row), column) })
		})
	}
}
