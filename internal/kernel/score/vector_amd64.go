//go:build !purego

package score

import "unsafe"

func address[E any](p *E) *byte { return (*byte)(unsafe.Pointer(p)) }

func start[E any](s []E) *byte { return address(unsafe.SliceData(s)) }

func addPanelsVector[T Float](op Op, sums, panels []T, entries []Entry[T], spans []int32, w Walk) {
	if sizeOf[T]() == 4 {
		addPanels32(int(op), start(sums), start(panels), start(entries), start(spans), address(&w))
	} else {
		addPanels64(int(op), start(sums), start(panels), start(entries), start(spans), address(&w))
	}
}

func scanVector[T Float](sums, x, y []T, f Filter[T], hits []Entry[T]) int {
	// Arrays whose factor is 0 are not read.
	if f.X == 0 {
		f.X, f.Y, x = f.Y, 0, y
	}
	arrays := 0
	if f.Y != 0 {
		arrays = 2
	} else if f.X != 0 {
		arrays = 1
	}
	if sizeOf[T]() == 4 {
		return scan32(arrays, len(sums), start(sums), start(x), start(y), address(&f), start(hits))
	}
	return scan64(arrays, len(sums), start(sums), start(x), start(y), address(&f), start(hits))
}

func finishVector[T Float](out, sums, x []T, r *Rule[T], hits []Entry[T]) int {
	if sizeOf[T]() == 4 {
		return finish32(int(r.Form), len(sums), start(out), start(sums), start(x), address(r), start(hits))
	}
	return finish64(int(r.Form), len(sums), start(out), start(sums), start(x), address(r), start(hits))
}
