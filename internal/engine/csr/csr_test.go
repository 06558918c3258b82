package csr_test

import (
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/testkit/csrtest"
)

var testCall = call.Plain("test", nil)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAcrossRowsVisitsEachRowOnce(t *testing.T) {
	p, _ := csrtest.Compress(csrtest.Random(900, 400, 1), 400)
	visits := make([]int, p.Rows())
	check(t, csr.AcrossRows(testCall, p.Pointers, 1, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			visits[row]++
		}
	}))
	if slices.Min(visits) != 1 || slices.Max(visits) != 1 {
		t.Errorf("rows were visited %d to %d times", slices.Min(visits), slices.Max(visits))
	}
}

func TestPack(t *testing.T) {
	pointers := []int32{9, 2, 0, 1}
	got, err := csr.Pack(testCall, pointers, []int32{0, 3, 4}, []int32{1, 2, 3, 4, 5, 6})
	check(t, err)
	if !slices.Equal(pointers, []int32{0, 2, 2, 3}) || !slices.Equal(got, []int32{1, 2, 5}) {
		t.Errorf("got pointers %v and indices %v", pointers, got)
	}
}

func TestBetween(t *testing.T) {
	dense := csrtest.Random(20, 30, 2)
	p, values := csrtest.Compress(dense, 30)
	r := csr.Reader{Pointers: csr.Ints{Narrow: p.Pointers}, Indices: csr.Ints{Narrow: p.Indices}}
	for row := range p.Rows() {
		_, want := csrtest.Compress(dense[row*30:][row:row+7], 7)
		if from, to := r.Between(row, row, row+7); !slices.Equal(values[from:to], want) {
			t.Errorf("row %d: got %v, want %v", row, values[from:to], want)
		}
	}
}

func TestFlipBlock(t *testing.T) {
	got := make([]uint32, 6)
	if csr.FlipBlock(got, []uint32{1, 2, 3, 4, 5, 6}, [2]int{2, 3}, 1); !slices.Equal(got, []uint32{1, 4, 2, 5, 3, 6}) {
		t.Errorf("got %v", got)
	}
}
