package transpose

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// The loops in this file check no bounds: their indices come from a pattern, which is
// valid by construction.

// word is a value of 4, 8 or 16 bytes that is moved and never computed with.
type word interface{ uint32 | uint64 | complex128 }

// slot is &base[i] for an array that is known to be long enough.
func slot[T any](base *T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(base), uintptr(i)*unsafe.Sizeof(*base)))
}

// count adds one to counts[j] for each j in indices.
func count[I element.Index](counts, indices []I) {
	base, from, k := unsafe.SliceData(counts), unsafe.SliceData(indices), 0
	for ; k+4 <= len(indices); k += 4 {
		*slot(base, int(*slot(from, k)))++
		*slot(base, int(*slot(from, k+1)))++
		*slot(base, int(*slot(from, k+2)))++
		*slot(base, int(*slot(from, k+3)))++
	}
	for _, j := range indices[k:] {
		counts[j]++
	}
}

// gatherWords sets dst[k] to src[order[k]].
func gatherWords[I element.Index, V word](dst, src []V, order []I) {
	base := unsafe.SliceData(src)
	dst = dst[:len(order)]
	for k, from := range order {
		dst[k] = *slot(base, int(from))
	}
}

// A scatterer moves entries to their positions in the transpose.
type scatterer[I element.Index, V word] struct {
	Pointers, Indices []I
	Values            []V
	Next              []I // for each row of the transpose, where its next entry goes
	NewIndices        []I
	NewValues         []V
}

// Rows moves all entries of the rows from lo up to hi. It finds a batch of
// positions, has them fetched, and only then writes.
//
//go:noinline
func (p *scatterer[I, V]) Rows(lo, hi int) {
	var (
		positions [prefetch.Batch]int
		steps     [prefetch.Batch]I // how many rows begin at each entry
	)
	next, newIndices, newValues := unsafe.SliceData(p.Next), unsafe.SliceData(p.NewIndices), unsafe.SliceData(p.NewValues)
	row, begun := I(lo), lo+1
	for k, end := int(p.Pointers[lo]), int(p.Pointers[hi]); k < end; k += len(positions) {
		batch := positions[:min(len(positions), end-k)]
		for i, j := range p.Indices[k:][:len(batch)] {
			cursor := slot(next, int(j))
			batch[i] = int(*cursor)
			*cursor++
		}
		prefetch.At(p.NewIndices, batch)
		prefetch.At(p.NewValues, batch)
		clear(steps[:])
		for ; int(p.Pointers[begun]) < k+len(batch); begun++ {
			steps[int(p.Pointers[begun])-k]++
		}
		for i, v := range p.Values[k:][:len(batch)] {
			row += steps[i]
			*slot(newIndices, batch[i]), *slot(newValues, batch[i]) = row, v
		}
	}
}

// Band moves the entries with an index below limit. It starts row lo+i at
// entry resume[i], and leaves there the first entry that it did not move.
//
//go:noinline
func (p *scatterer[I, V]) Band(lo int, resume []I, limit I) {
	for i, k := range resume {
		resume[i] = I(p.run(I(lo+i), int(k), int(p.Pointers[lo+i+1]), limit))
	}
}

// run is apart from Band so that its loop has every register to itself.
//
//go:noinline
func (p *scatterer[I, V]) run(row I, k, end int, limit I) int {
	indices, values, next := unsafe.SliceData(p.Indices), unsafe.SliceData(p.Values), unsafe.SliceData(p.Next)
	newIndices, newValues := unsafe.SliceData(p.NewIndices), unsafe.SliceData(p.NewValues)
	for ; k < end; k++ {
		j := *slot(indices, k)
		if j >= limit {
			break
		}
		cursor := slot(next, int(j))
		at := *cursor
		*cursor = at + 1
		*slot(newIndices, int(at)) = row
		*slot(newValues, int(at)) = *slot(values, k)
	}
	return k
}
