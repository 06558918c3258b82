package spgemm

import "github.com/lacuna-sparse/lacuna/internal/run/element"

const shortEntries = 20

// isShort reports whether a line is best summed in place, which spares it the cache
// misses of the accumulator. Each product then costs a search, so they must be few too.
func (p *Product[I]) isShort(line int) bool {
	return p.C.Pointers[line+1]-p.C.Pointers[line] <= shortEntries && p.a.Pointers[line+1]-p.a.Pointers[line] <= shortEntries
}

// fillShort writes a line of C by insertion.
func fillShort[T element.Any, I element.Index](p *Product[I], v *Values[T], line int) {
	start, n := p.C.Pointers[line], 0
	indices, sums, factors := &p.C.Indices[start], &v.C[start], v.A[p.a.Pointers[line]:]
	for a, k := range p.a.line(line) {
		if from, to := p.b.Pointers[k], p.b.Pointers[k+1]; from < to {
			n = insertScaled(indices, sums, n, &p.b.Indices[from], &v.B[from], int(to-from), factors[a])
		}
	}
}

// insertScaled merges count scaled values into a sorted line of n entries, and returns its new length.
// Inlined, its loop would run out of registers.
//
//go:noinline
func insertScaled[T element.Any, I element.Index](
	indices *I, sums *T, n int, places *I, values *T, count int, factor T,
) int {
	for e, slot := 0, 0; e < count; e, slot = e+1, slot+1 {
		j := *at(places, e)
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
