//go:build !purego

package score

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

func addPanelsVector[T Float](op Op, sums, panels []T, entries []Entry[T], spans []int32, w Walk) {
	switch single, wide := sizeOf[T]() == 4, kernel.Current() >= kernel.AVX512; {
	case single && wide:
		addPanels32Wide(int(op), start(sums), start(panels), start(entries), start(spans), address(&w))
	case single:
		addPanels32(int(op), start(sums), start(panels), start(entries), start(spans), address(&w))
	case wide:
		addPanels64Wide(int(op), start(sums), start(panels), start(entries), start(spans), address(&w))
	default:
		addPanels64(int(op), start(sums), start(panels), start(entries), start(spans), address(&w))
	}
}

func scanVector[T Float](sums, x, y []T, f Filter[T], hits []Entry[T]) int {
	arrays, x := f.readArrays(x, y)
	switch single, wide := sizeOf[T]() == 4, kernel.Current() >= kernel.AVX512; {
	case single && wide:
		return scan32Wide(arrays, len(sums), start(sums), start(x), start(y), address(&f), start(hits))
	case single:
		return scan32(arrays, len(sums), start(sums), start(x), start(y), address(&f), start(hits))
	case wide:
		return scan64Wide(arrays, len(sums), start(sums), start(x), start(y), address(&f), start(hits))
	default:
		return scan64(arrays, len(sums), start(sums), start(x), start(y), address(&f), start(hits))
	}
}

func leastKeysVector[T Float](out, sums, x []T, r *Rule[T]) {
	arrays := element.OneIf(r.X != 0)
	switch single, wide := sizeOf[T]() == 4, kernel.Current() >= kernel.AVX512; {
	case single && wide:
		leastKeys32Wide(arrays, len(sums), start(out), start(sums), start(x), address(r))
	case single:
		leastKeys32(arrays, len(sums), start(out), start(sums), start(x), address(r))
	case wide:
		leastKeys64Wide(arrays, len(sums), start(out), start(sums), start(x), address(r))
	default:
		leastKeys64(arrays, len(sums), start(out), start(sums), start(x), address(r))
	}
}

func leastAboveVector[T Float](keys []T, k int) (found T) {
	if sizeOf[T]() == 4 {
		leastAbove32(address(&found), start(keys), k)
	} else {
		leastAbove64(address(&found), start(keys), k)
	}
	return found
}

func finishVector[T Float](out, sums, x []T, r *Rule[T], hits []Entry[T]) int {
	switch single, wide := sizeOf[T]() == 4, kernel.Current() >= kernel.AVX512; {
	case single && wide:
		return finish32Wide(int(r.Form), len(sums), start(out), start(sums), start(x), address(r), start(hits))
	case single:
		return finish32(int(r.Form), len(sums), start(out), start(sums), start(x), address(r), start(hits))
	case wide:
		return finish64Wide(int(r.Form), len(sums), start(out), start(sums), start(x), address(r), start(hits))
	default:
		return finish64(int(r.Form), len(sums), start(out), start(sums), start(x), address(r), start(hits))
	}
}

func addFullVector[T Float](sums, panel []T, entries []Entry[T], columns, stride, fours int) {
	switch single, wide := sizeOf[T]() == 4, kernel.Current() >= kernel.AVX512; {
	case single && wide:
		addFull32Wide(start(sums), start(panel), start(entries), columns, stride, fours)
	case single:
		addFull32(start(sums), start(panel), start(entries), columns, stride, fours)
	case wide:
		addFull64Wide(start(sums), start(panel), start(entries), columns, stride, fours)
	default:
		addFull64(start(sums), start(panel), start(entries), columns, stride, fours)
	}
}
