package gpu

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

var _ backend.DenseKernels = (*Device)(nil)

const (
	mostAxes   = 6  // kMostAxes
	turnTile   = 32 // kTile
	leastTurn  = 8  // Shorter axes would leave a tile mostly empty.
	widestWord = 16
)

// A word is a size in bytes, as the type of a kernel that only moves bits.
type word int

func (w word) String() string { return "word" + strconv.Itoa(int(w)) }

type axis struct{ length, dst, src int }

// axisList is Axes in dense.cu.
type axisList struct {
	rank int
	at   [mostAxes]axis
}

// A movement is the elements of two arrays of one shape, by the fewest axes and
// with the fastest of dst first.
type movement struct {
	dst, src         backend.Address
	dstSize, srcSize int
	axes             []axis
}

func newMovement(dst, src *backend.Array) movement {
	axes := make([]axis, 0, len(dst.Shape))
	for i, length := range dst.Shape {
		if length > 1 {
			axes = append(axes, axis{length, dst.Strides[i], src.Strides[i]})
		}
	}
	slices.SortFunc(axes, func(a, b axis) int { return cmp.Compare(a.dst, b.dst) })
	merged := []axis{{1, 1, 1}}
	for _, a := range axes {
		switch last := &merged[len(merged)-1]; {
		case last.length == 1:
			*last = a
		case a.dst == last.dst*last.length && a.src == last.src*last.length:
			last.length *= a.length
		default:
			merged = append(merged, a)
		}
	}
	return movement{dst.Address(), src.Address(), dst.Type.Size(), src.Type.Size(), merged}
}

// widen joins neighbouring elements of one size into words, while all stay aligned.
func (m *movement) widen() word {
	for first := &m.axes[0]; m.dstSize < widestWord && first.dst == 1 && first.src == 1; {
		odd := first.length | int(m.dst|m.src)/m.dstSize
		for _, a := range m.axes[1:] {
			odd |= a.dst | a.src
		}
		if odd%2 != 0 {
			break
		}
		first.length /= 2
		for i := 1; i < len(m.axes); i++ {
			m.axes[i].dst /= 2
			m.axes[i].src /= 2
		}
		m.dstSize, m.srcSize = 2*m.dstSize, 2*m.srcSize
	}
	return word(m.dstSize)
}

// turns reports whether src runs fastest along another axis than dst, and makes that axis the second.
func (m *movement) turns() bool {
	i := slices.IndexFunc(m.axes, func(a axis) bool { return a.src == 1 })
	if i < 1 || min(m.axes[0].length, m.axes[i].length) < leastTurn {
		return false
	}
	m.axes[1], m.axes[i] = m.axes[i], m.axes[1]
	return true
}

// each calls do for parts of n elements whose axes a kernel can take.
func (m movement) each(do func(dst, src backend.Address, axes axisList, n int)) {
	if len(m.axes) <= mostAxes {
		list, n := axisList{rank: len(m.axes)}, 1
		for i, a := range m.axes {
			list.at[i], n = a, n*a.length
		}
		do(m.dst, m.src, list, n)
		return
	}
	last := len(m.axes) - 1
	outer := m.axes[last]
	for i := range outer.length {
		dst, src := backend.Address(i*outer.dst*m.dstSize), backend.Address(i*outer.src*m.srcSize)
		movement{m.dst + dst, m.src + src, m.dstSize, m.srcSize, m.axes[:last]}.each(do)
	}
}

// FillDense implements backend.DenseKernels.
func (d *Device) FillDense(ctx context.Context, dst *backend.Array, value []byte) error {
	return d.run(call.New(ctx, "cuda", nil), func(q *queue) { q.fill(newMovement(dst, dst), value) })
}

// zero clears n elements.
func (q *queue) zero(t element.Type, at backend.Address, n int) {
	q.fill(movement{at, at, t.Size(), t.Size(), []axis{{n, 1, 1}}}, make([]byte, t.Size()))
}

func (q *queue) fill(m movement, value []byte) {
	w := m.widen()
	var bits any
	switch value = bytes.Repeat(value, int(w)/len(value)); w {
	case 4:
		bits = [4]byte(value)
	case 8:
		bits = [8]byte(value)
	default:
		bits = [widestWord]byte(value)
	}
	m.each(func(dst, _ backend.Address, axes axisList, n int) {
		q.launch(kernelFor("dense", "fill", w), q.over(n), dst, bits, axes, n)
	})
}

// CopyDense implements backend.DenseKernels.
func (d *Device) CopyDense(ctx context.Context, dst, src *backend.Array) error {
	return d.run(call.New(ctx, "cuda", nil), func(q *queue) { q.copy(dst, src) })
}

func (q *queue) copy(dst, src *backend.Array) {
	m, k := newMovement(dst, src), kernelFor("dense", "cast", dst.Type, src.Type)
	if dst.Type == src.Type {
		if m.turns() {
			q.turn(m)
			return
		}
		k = kernelFor("dense", "copy", m.widen())
	}
	m.each(func(dst, src backend.Address, axes axisList, n int) { q.launch(k, q.over(n), dst, src, axes, n) })
}

func (q *queue) turn(m movement) {
	x, y := m.axes[0].length, m.axes[1].length
	m.each(func(dst, src backend.Address, axes axisList, n int) {
		tiles := n / (x * y) * ceilDiv(x, turnTile) * ceilDiv(y, turnTile)
		q.launch(kernelFor("dense", "turn", word(m.dstSize)), q.over(tiles*blockThreads), dst, src, axes, tiles)
	})
}
