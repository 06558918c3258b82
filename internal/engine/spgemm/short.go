package spgemm

import "github.com/lacuna-sparse/lacuna/internal/run/element"

// A row is short up to so many entries or, where those are not counted, so many products.
const shortEntries, shortProducts = 20, 36

// isShort reports whether a row is best summed in place, which spares it the cache
// misses of the accumulator. Each product then costs a search, so they must be few too.
func (p *Product[I]) isShort(row int) bool {
	return p.C.Pointers[row+1]-p.C.Pointers[row] <= shortEntries && p.a.Pointers[row+1]-p.a.Pointers[row] <= shortEntries
}

// sumShort writes a row of C by insertion, and returns its length.
func sumShort[T element.Any, I element.Index](p *Product[I], v *Values[T], row int, indices *I, sums *T) (n int) {
	factors := v.A[p.a.Pointers[row]:]
	for a, k := range p.a.row(row) {
		if from, to := p.b.Pointers[k], p.b.Pointers[k+1]; from < to {
			n = insertScaled(indices, sums, n, &p.b.Indices[from], &v.B[from], int(to-from), factors[a])
		}
	}
	return n
}

// insertScaled merges count scaled values into a sorted row of n entries, and returns its new length.
// Inlined, its loop would run out of registers.
//
//go:noinline
func insertScaled[T element.Any, I element.Index](
	indices *I, sums *T, n int, columns *I, values *T, count int, factor T,
) int {
	for e, slot := 0, 0; e < count; e, slot = e+1, slot+1 {
		j := *at(columns, e)
		for slot < n && *at(indices, slot) < j {
			slot++
		}
		if slot == n || *at(indices, slot) != j {
			for i := n; i > slot; i-- {
				*at(indices, i), *at(sums, i) = *at(indices, i-1), *at(sums, i-1)
			}
			*at(indices, slot), *at(sums, slot) = j, 0
			n++
		}
		*at(sums, slot) += factor * *at(values, e)
	}
	return n
}
