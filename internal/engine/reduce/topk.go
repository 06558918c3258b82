package reduce

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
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

// EachColumn calls do with the numbers of each occupied column's entries. It groups them
// by a sort, which takes no memory for the other columns.
func EachColumn(c call.Call, r *csr.Reader, do func(entries []int)) error {
	columns := coo.List{Rank: 1, Count: r.Indices.Len(), Narrow: r.Indices.Narrow, Wide: r.Indices.Wide}
	order, err := columns.Order(c, []int{0})
	if err != nil {
		return err
	}
	var entries []int
	for i := range columns.Count {
		at := coo.EntryAt(order, i)
		if entries = append(entries, at); i+1 == columns.Count || r.Indices.At(coo.EntryAt(order, i+1)) != r.Indices.At(at) {
			do(entries)
			entries = entries[:0]
		}
	}
	return c.Err()
}
