package spgemm

import (
	"math/bits"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Values are the values of a product's three matrices. An entry of A is a
// row-major block of Height × Inner, and one of B is Inner × Width.
type Values[T element.Any] struct {
	A, B, C              []T
	Height, Inner, Width int
}

func (v *Values[T]) blocked() bool { return v.Height*v.Inner*v.Width != 1 }

// worker is one thread's state in the numeric phase.
type worker[T element.Any, I element.Index] struct {
	*space[I]
	sums []T
	// These are empty, and their capacity is room for a crowded row.
	columns []I
	values  []T
}

func newWorker[T element.Any, I element.Index](c call.Call, width int) (w *worker[T, I], err error) {
	w = new(worker[T, I])
	if w.space, err = newSpace[I](c, width, true); err == nil {
		w.sums, err = call.Make[T](c, 64*len(w.bitmap))
	}
	return w, err
}

// Fill writes C's indices, after Count, and its values.
func Fill[T element.Any, I element.Index](c call.Call, p *Product[I], v Values[T], meter *call.Meter) error {
	if v.blocked() {
		// The indices come with a product of scalars, which is cheap beside that of the blocks.
		scalars := Values[T]{v.A, v.B, v.C, 1, 1, 1}
		if err := Fill(c, p, scalars, nil); err != nil {
			return err
		}
		return Refill(c, p, v, meter)
	}
	newWorker := func() (*worker[T, I], error) { return newWorker[T, I](c, p.width) }
	return eachTask(c, p.cuts, newWorker, func(w *worker[T, I], lo, hi int) error {
		for row := lo; row < hi; row++ {
			switch start, end := p.C.Pointers[row], p.C.Pointers[row+1]; {
			case p.words != nil:
				p.indicesByWords(w.space, lo, row)
				sumRow(w.sums, p, &v, row)
			case start == end:
			case p.isShort(row):
				sumShort(p, &v, row, &p.C.Indices[start], &v.C[start])
			case p.isCrowded(int(end - start)):
				if err := w.fillCrowded(c, p, &v, row); err != nil {
					return err
				}
			default:
				w.drain(&p.C.Indices[start], &v.C[start], w.sorted(w.scatter(p, &v, row)))
			}
		}
		meter.Add(hi - lo)
		return nil
	})
}

// scatter adds a row's products to the sums and marks their columns. It returns
// the number of touched words.
func (w *worker[T, I]) scatter(p *Product[I], v *Values[T], row int) (n int) {
	sums, bitmap, touched := unsafe.SliceData(w.sums), unsafe.SliceData(w.bitmap), unsafe.SliceData(w.touched)
	indices, values := unsafe.SliceData(p.b.Indices), unsafe.SliceData(v.B)
	// A struct of this size stays in memory, which leaves the registers to the inner loop.
	outer := struct {
		entry, end     int
		rows, pointers *I
		factors        *T
	}{
		int(p.a.Pointers[row]), int(p.a.Pointers[row+1]),
		unsafe.SliceData(p.a.Indices), unsafe.SliceData(p.b.Pointers), unsafe.SliceData(v.A),
	}
	for ; outer.entry < outer.end; outer.entry++ {
		k, factor, pointers := int(*at(outer.rows, outer.entry)), *at(outer.factors, outer.entry), outer.pointers
		for e, end := int(*at(pointers, k)), int(*at(pointers, k+1)); e < end; e++ {
			j := int(*at(indices, e))
			*at(sums, j) += factor * *at(values, e)
			old := *at(bitmap, j>>6)
			*at(bitmap, j>>6) = old | 1<<(j&63)
			if old == 0 {
				*at(touched, n) = I(j >> 6)
				n++
			}
		}
	}
	return n
}

// drain moves the marked sums into a row of C, leaves zeros behind, and returns their number.
func (w *worker[T, I]) drain(indices *I, values *T, words []I) (n int) {
	sums, bitmap := unsafe.SliceData(w.sums), unsafe.SliceData(w.bitmap)
	for _, word := range words {
		first, set := int(word)<<6, *at(bitmap, word)
		*at(bitmap, word) = 0
		for ; set != 0; set &= set - 1 {
			j := first + bits.TrailingZeros64(set)
			*at(indices, n), *at(values, n), *at(sums, j) = I(j), *at(sums, j), 0
			n++
		}
	}
	return n
}

// Refill writes the product's values at the entries of C, whatever its pattern.
func Refill[T element.Any, I element.Index](c call.Call, p *Product[I], v Values[T], meter *call.Meter) error {
	newWorker := func() (w *worker[T, I], err error) {
		w = new(worker[T, I])
		if v.blocked() {
			w.space, err = newSpace[I](c, p.width, false)
		} else {
			w.sums, err = call.Make[T](c, p.width)
		}
		return w, err
	}
	return eachTask(c, p.cuts, newWorker, func(w *worker[T, I], lo, hi int) error {
		for row := lo; row < hi; row++ {
			if v.blocked() {
				sumBlocks(w.stamps, p, &v, row)
			} else {
				sumRow(w.sums, p, &v, row)
			}
		}
		meter.Add(hi - lo)
		return nil
	})
}

// sumRow writes the values of a row of C. Other slots of sums gather litter, which is never read.
func sumRow[T element.Any, I element.Index](sums []T, p *Product[I], v *Values[T], row int) {
	wanted := p.C.row(row)
	if len(wanted) == 0 {
		return
	}
	first := unsafe.SliceData(sums)
	for _, j := range wanted {
		*at(first, j) = 0
	}
	factors := v.A[p.a.Pointers[row]:]
	for a, k := range p.a.row(row) {
		start, end := int(p.b.Pointers[k]), int(p.b.Pointers[k+1])
		switch n := end - start; {
		case n > searchCost*len(wanted):
			factor, values := factors[a], v.B[start:end]
			eachShared(wanted, p.b.Indices[start:end], func(j I, e int) { sums[j] += factor * values[e] })
		case n > 0:
			addScaled(first, &p.b.Indices[start], &v.B[start], n, factors[a])
		}
	}
	out := v.C[p.C.Pointers[row]:][:len(wanted)]
	for e, j := range wanted {
		out[e] = *at(first, j)
	}
}

// addScaled adds n scaled values to the sums at their indices.
func addScaled[T element.Any, I element.Index](sums *T, indices *I, values *T, n int, factor T) {
	e := 0
	for ; e < n-2; e += 3 {
		j, x := (*[3]I)(unsafe.Pointer(at(indices, e))), (*[3]T)(unsafe.Pointer(at(values, e)))
		*at(sums, j[0]) += factor * x[0]
		*at(sums, j[1]) += factor * x[1]
		*at(sums, j[2]) += factor * x[2]
	}
	for ; e < n; e++ {
		*at(sums, *at(indices, e)) += factor * *at(values, e)
	}
}

// sumBlocks is sumRow for blocks, which it adds in place. For each column, slots
// has one more than the last entry of C that was seen there.
func sumBlocks[T element.Any, I element.Index](slots []I, p *Product[I], v *Values[T], row int) {
	start, end := int(p.C.Pointers[row]), int(p.C.Pointers[row+1])
	if start == end {
		return
	}
	aSize, bSize, cSize := v.Height*v.Inner, v.Inner*v.Width, v.Height*v.Width
	clear(v.C[start*cSize : end*cSize])
	for e, j := range p.C.row(row) {
		slots[j] = I(start + e + 1)
	}
	for a := int(p.a.Pointers[row]); a < int(p.a.Pointers[row+1]); a++ {
		k := p.a.Indices[a]
		for b := int(p.b.Pointers[k]); b < int(p.b.Pointers[k+1]); b++ {
			if e := int(slots[p.b.Indices[b]]) - 1; start <= e && e < end {
				addBlockProduct(v.C[e*cSize:][:cSize], v.A[a*aSize:][:aSize], v.B[b*bSize:][:bSize], v.Inner, v.Width)
			}
		}
	}
}

func addBlockProduct[T element.Any](c, a, b []T, inner, width int) {
	for ; len(c) > 0; c, a = c[width:], a[inner:] {
		for k, factor := range a[:inner] {
			for j, x := range b[k*width:][:width] {
				c[j] += factor * x
			}
		}
	}
}
