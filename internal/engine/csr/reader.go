package csr

import (
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Reader reads a pattern of either index width, for work that is done once
// a row or once a run, or that is not worth an instance for each width.
type Reader struct {
	Pointers32, Indices32 []int32
	Pointers64, Indices64 []int64
}

// Span returns the entries of a row.
func (r *Reader) Span(row int) (from, to int) {
	if r.Pointers32 != nil {
		return int(r.Pointers32[row]), int(r.Pointers32[row+1])
	}
	return int(r.Pointers64[row]), int(r.Pointers64[row+1])
}

// Column returns the column of an entry.
func (r *Reader) Column(entry int) int {
	if r.Pointers32 != nil {
		return int(r.Indices32[entry])
	}
	return int(r.Indices64[entry])
}

// Between returns the entries of a row whose columns are from lo up to hi.
func (r *Reader) Between(row, lo, hi int) (from, to int) {
	start, end := r.Span(row)
	first := func(column int) int {
		return start + sort.Search(end-start, func(k int) bool { return r.Column(start+k) >= column })
	}
	return first(lo), first(hi)
}

// AcrossRows is the function of that name for either index width.
func (r *Reader) AcrossRows(c call.Call, entrySize int, do func(lo, hi int)) error {
	if r.Pointers32 != nil {
		return AcrossRows(c, r.Pointers32, entrySize, do)
	}
	return AcrossRows(c, r.Pointers64, entrySize, do)
}

// NNZ returns the number of entries.
func (r *Reader) NNZ() int { return len(r.Indices32) + len(r.Indices64) }
