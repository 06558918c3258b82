package reduce

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// FlagLargest flags the k of the entries that have the largest values.
func FlagLargest[T element.Real](entries []int, values []T, flags []bool, k int) {
	if len(entries) > k {
		slices.SortFunc(entries, func(a, b int) int { return cmp.Or(cmp.Compare(values[b], values[a]), a-b) })
		entries = entries[:k]
	}
	for _, at := range entries {
		flags[at] = true
	}
}

// EachRow calls do with the numbers of each row's entries, on the call's threads.
func EachRow(c call.Call, r *csr.Reader, do func(entries []int)) error {
	return r.AcrossRows(c, 1, func(lo, hi int) {
		var entries []int
		for row := lo; row < hi; row++ {
			entries = entries[:0]
			for at, end := r.Span(row); at < end; at++ {
				entries = append(entries, at)
			}
			do(entries)
		}
	})
}

// EachColumn calls do with the numbers of each occupied column's entries. Order lists
// the entries by column, or is nil if they lie so already.
func EachColumn(r *csr.Reader, order []int, do func(entries []int)) {
	var entries []int
	for i := range r.NNZ() {
		at := i
		if order != nil {
			at = order[i]
		}
		if len(entries) > 0 && r.Column(at) != r.Column(entries[0]) {
			do(entries)
			entries = entries[:0]
		}
		entries = append(entries, at)
	}
	do(entries)
}
