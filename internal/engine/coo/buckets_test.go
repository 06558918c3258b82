package coo

import (
	"slices"
	"testing"
)

func TestBucketsWith32BitKeys(t *testing.T) {
	// The last shape's keys pass 32 bits, and fit only because the bucket holds their top.
	for _, s := range []*sample{draw(200, 5, 7), draw(Grain+99, 700, 300), draw(9000, 1, 1<<20), draw(9000, 40, 1<<30)} {
		for rowAxis := range 2 {
			if s.shape[rowAxis] > 1<<20 {
				continue
			}
			var oriented [][]int
			for _, index := range s.indices {
				oriented = append(oriented, []int{index[rowAxis], index[1-rowAxis]})
			}
			distinct, sums := coalesce(oriented, s.values)
			plan := must(PlanBuckets(c, &s.List, s.shape, rowAxis))
			if plan == nil || !plan.HasNarrowKeys() {
				t.Fatalf("shape %v by axis %d: there is no plan with narrow keys", s.shape, rowAxis)
			}
			values := make([]float64, s.Count)
			pointers, indices, err := SortBuckets[int32](c, plan, values, s.values)
			check(err)
			var got [][]int
			for row := range s.shape[rowAxis] {
				for _, column := range indices[pointers[row]:pointers[row+1]] {
					got = append(got, []int{row, int(column)})
				}
			}
			if !slices.EqualFunc(got, distinct, slices.Equal) || !slices.Equal(values[:len(indices)], sums) {
				t.Errorf("shape %v by axis %d: the rows or their sums are wrong", s.shape, rowAxis)
			}
		}
	}
}
