//go:build !purego

package score

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

func addPanelsVector[T Float](op Op, sums, panels []T, entries []Entry[T], spans []int32, w Walk) {
	if sizeOf[T]() == 4 {
		addPanels32(int(op), start(sums), start(panels), start(entries), start(spans), address(&w))
	} else {
		addPanels64(int(op), start(sums), start(panels), start(entries), start(spans), address(&w))
	}
}

func addFullVector[T Float](sums, panel []T, entries []Entry[T], columns, stride, fours int) {
	if sizeOf[T]() == 4 {
		addFull32(start(sums), start(panel), start(entries), columns, stride, fours)
	} else {
		addFull64(start(sums), start(panel), start(entries), columns, stride, fours)
	}
}

func scanVector[T Float](sums, x, y []T, f Filter[T], hits []Entry[T]) int {
	arrays, x := f.readArrays(x, y)
	if sizeOf[T]() == 4 {
		return scan32(arrays, len(sums), start(sums), start(x), start(y), address(&f), start(hits))
	}
	return scan64(arrays, len(sums), start(sums), start(x), start(y), address(&f), start(hits))
}

func leastKeysVector[T Float](out, sums, x []T, r *Rule[T]) {
	if arrays := element.OneIf(r.X != 0); sizeOf[T]() == 4 {
		leastKeys32(arrays, len(sums), start(out), start(sums), start(x), address(r))
	} else {
		leastKeys64(arrays, len(sums), start(out), start(sums), start(x), address(r))
	}
}

func finishVector[T Float](out, sums, x []T, r *Rule[T], hits []Entry[T]) int {
	if sizeOf[T]() == 4 {
		return finish32(int(r.Form), len(sums), start(out), start(sums), start(x), address(r), start(hits))
	}
	return finish64(int(r.Form), len(sums), start(out), start(sums), start(x), address(r), start(hits))
}

// leastAboveVector sorts, since with so few lanes that is a quarter of the work of comparing all pairs.
func leastAboveVector[T Float](keys []T, k int) T {
	if sizeOf[T]() == 4 {
		sortTile32(start(keys))
	} else {
		sortTile64(start(keys))
	}
	const vectors = 16
	ranked := func(i int) T { return keys[i%vectors*(len(keys)/vectors)+i/vectors] }
	for i := k; i < len(keys); i++ {
		if i == 0 || ranked(i) > ranked(i-1) {
			return ranked(i)
		}
	}
	return T(math.Inf(1))
}
