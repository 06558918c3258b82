package main

import (
	"slices"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// eachLoaded pairs some vectors with those in memory at p.
func eachLoaded(p R, vectors []V, do func(loaded, own V)) {
	Scope(func() {
		loaded, offset := NewVs(min(4, len(vectors))), 0
		for group := range slices.Chunk(vectors, len(loaded)) {
			Load(p, offset, loaded[:len(group)]...)
			for i, own := range group {
				do(loaded[i], own)
			}
			offset += len(group) * VectorBytes
		}
	})
}

// addTo adds some vectors, which it spoils, to those in memory.
func addTo(f Shape, sums R, totals []V) {
	eachLoaded(sums, totals, func(sum, total V) { VFADD(f, sum, total, total) })
	Store(sums, 0, totals...)
}

// spaced returns n registers: first, and then each a step beyond the one before.
func spaced(first, step R, n int) []R {
	all := []R{first}
	for i := 1; i < n; i++ {
		all = append(all, NewR())
		ADD(step, all[i-1], all[i])
	}
	return all
}

// sweep emits the loops over n elements: by so many vectors, and then one by one. The body gets a
// function that loads the next ones of an array into new vectors. A single element has zeros beside it.
func sweep(f Shape, n R, vectors int, body func(next func(array R) []V)) {
	Steps("vectors", n, vectors*f.Lanes(), func() {
		body(func(array R) []V {
			loaded := NewVs(vectors)
			LoadNext(array, loaded...)
			return loaded
		})
	})
	Steps("single", n, 1, func() {
		body(func(array R) []V {
			loaded := NewVs(1)
			FMOV(f, array.Next(f.Size()), loaded[0])
			return loaded
		})
	})
}

// storeSwept stores what the body of a sweep has made of some elements.
func storeSwept(f Shape, array R, vectors []V) {
	if len(vectors) == 1 {
		FMOV(f, vectors[0], array.Next(f.Size()))
	} else {
		StoreNext(array, vectors...)
	}
}

// total leaves the sum of all lanes of some vectors in each lane of the first.
func total(f Shape, vectors []V) V {
	sum := Tree(vectors, func(first, second V) { VFADD(f, second, first, first) })
	Fold(f, VFADDP, sum)
	return sum
}
