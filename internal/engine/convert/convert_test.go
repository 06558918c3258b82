package convert

import (
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/testkit/csrtest"
)

var testCall = call.Plain("test", nil)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFromDense(t *testing.T) {
	const rows, columns = 70, 1500
	dense := csrtest.Random(rows, columns, 1)
	find := NewFinder(memory.As[int32](dense), 1)
	starts, err := find.Count(testCall, rows, columns)
	check(t, err)
	p, values := csr.NewPattern(columns, nil, make([]int32, starts[rows])), make([]uint32, starts[rows])
	for _, start := range starts {
		p.Pointers = append(p.Pointers, int32(start))
	}
	check(t, FromDense(testCall, find, starts, columns, p.Indices, values, dense, 1))
	csrtest.Check(t, p, values, dense)
}

func TestBlocksKeepTheMatrix(t *testing.T) {
	const rows, columns = 60, 90
	dense := csrtest.Random(rows, columns, 2)
	expect := func(p csr.Pattern[int32], values []uint32, block [2]int) {
		t.Helper()
		got := make([]uint32, len(dense))
		check(t, ToDense(testCall, got, values, p, block, 1, columns, 1))
		if !slices.Equal(got, dense) {
			t.Errorf("the matrix differs in blocks of %v", block)
		}
	}
	p, values := csrtest.Compress(dense, columns)
	for _, block := range [][2]int{{2, 3}, {1, 5}, {4, 1}} {
		blocks, err := JoinPattern(testCall, p, block)
		check(t, err)
		joined := slices.Repeat([]uint32{7}, len(blocks.Indices)*block[0]*block[1])
		check(t, JoinValues(testCall, joined, values, blocks, p, block, 1))
		expect(blocks, joined, block)

		cells, err := SplitPattern(testCall, blocks, block)
		check(t, err)
		split := make([]uint32, len(joined))
		check(t, SplitValues(testCall, split, joined, blocks.Pointers, block, 1))
		expect(cells, split, [2]int{1, 1})
	}
}
