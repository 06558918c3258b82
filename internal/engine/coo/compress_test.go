package coo

import (
	"slices"
	"testing"
)

func TestABatchCompressesAndExpands(t *testing.T) {
	const members, rows = 2 * 3, 4
	for _, count := range []int{3, 150} { // The first leaves members empty.
		s := draw(count, 2, 3, rows, 5)
		distinct, _ := coalesce(s.indices, s.values)
		sorted := must(s.GroupBy(c, AxesUpTo(4))).Distinct
		var pointers, indices [members][]int32
		check(Compress(c, &sorted, s.shape, 2, 3, make([]int32, members*(rows+1)), func(member int, p, i []int32) {
			pointers[member], indices[member] = p, i
		}))
		var read [][]int
		expanded := must(Raw(c, 4, len(distinct), false))
		for member, own := range pointers {
			m := Member{Batch: s.shape[:2], Number: member, Start: len(read), Block: [2]int{1, 1}, RowAxis: 2, ColumnAxis: 3}
			Expand(&expanded, &m, own, indices[member], 0, 1)
			for row := range rows {
				for _, column := range indices[member][own[row]:own[row+1]] {
					read = append(read, []int{member / 3, member % 3, row, int(column)})
				}
			}
		}
		if !slices.EqualFunc(read, distinct, slices.Equal) || !holds(expanded, distinct) {
			t.Errorf("%d entries: the members or their expansion are wrong", count)
		}
	}
}

func TestBlocksExpandCellByCell(t *testing.T) {
	pointers, indices := []int32{0, 2, 2, 3}, []int32{0, 3, 1}
	for rowAxis := range 2 {
		var want [][]int
		for _, block := range [][2]int{{0, 0}, {0, 3}, {2, 1}} {
			for cell := range 6 {
				index := []int{2*block[0] + cell/3, 3*block[1] + cell%3}
				want = append(want, []int{index[rowAxis], index[1-rowAxis]})
			}
		}
		l := must(Raw(c, 2, len(want), false))
		for part := range 3 {
			Expand(&l, &Member{Block: [2]int{2, 3}, RowAxis: rowAxis, ColumnAxis: 1 - rowAxis}, pointers, indices, part, 3)
		}
		if !holds(l, want) {
			t.Errorf("rows along axis %d: got the coordinates %v", rowAxis, l.Narrow)
		}
	}
}
