// Command sddmm generates the dot products of package kernel/sddmm.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../sddmm/sddmm_amd64.s -stubs ../../sddmm/stubs_amd64.go -pkg sddmm

const (
	pieceVectors = 8  // registers that hold a piece of the left row
	group        = 4  // entries whose horizontal sums are taken together
	entriesAhead = 16 // how early a right row is prefetched; the kernel package knows this too
	rowsAhead    = 4  // how early a row's left operand, indices and results are prefetched
	cacheLine    = 64
)

func main() {
	simd.Begin()
	for _, f := range simd.All {
		for vectors := 1; vectors <= pieceVectors; vectors++ {
			(&routine{Float: f, vectors: vectors, masked: true}).emit(fmt.Sprintf("dots%dx%s", vectors, f.Bits))
		}
		(&routine{Float: f, vectors: pieceVectors}).emit("dotsFull" + f.Bits)
		allDots(f)
	}
	Generate()
}

// routine is the kernel for pieces of one length. If masked, the last vector may be partial.
type routine struct {
	simd.Float
	vectors int
	masked  bool

	out, indices, starts, ends, left, right, rightStride, row Register
	mask                                                      simd.Mask
	piece                                                     []VecVirtual
}

func (r *routine) emit(name string) {
	simd.Routine(name, fmt.Sprintf("func(out *%[1]s, indices, starts, ends *int32, rows int, left, right *%[1]s, "+
		"leftBytes, rightBytes, first int, mask *int32, prefetchEnd int, add bool)", r.Name),
		name+" equals dotsGo.")
	r.out, r.indices, r.starts, r.ends = simd.Int("out"), simd.Int("indices"), simd.Int("starts"), simd.Int("ends")
	r.left, r.right, r.rightStride = simd.Int("left"), simd.Int("right"), simd.Int("rightBytes")
	skipped := simd.Int("first")
	IMULQ(r.rightStride, skipped)
	SUBQ(skipped, r.right)
	if r.masked {
		r.mask = r.LoadMask(Mem{Base: simd.Int("mask")})
	}
	r.row = GP64()
	XORQ(r.row, r.row)

	Label("row")
	r.prefetchRow()
	entry, last := GP64(), GP64()
	MOVLQSX(Mem{Base: r.starts, Index: r.row, Scale: 4}, entry)
	MOVLQSX(Mem{Base: r.ends, Index: r.row, Scale: 4}, last)
	DECQ(last)
	CMPQ(entry, last)
	JG(LabelRef("next"))
	r.loadPiece()
	JMP(LabelRef("more"))

	Label("group")
	r.wholeGroup(entry)
	ADDQ(U8(group), entry)
	Label("more")
	r.prefetchEntries(entry)
	following := GP64()
	LEAQ(Mem{Base: entry, Disp: group}, following)
	CMPQ(following, last)
	JLE(LabelRef("group"))
	r.lastGroup(entry, last)

	Label("next")
	ADDQ(simd.Argument("leftBytes"), r.left)
	INCQ(r.row)
	CMPQ(r.row, simd.Argument("rows"))
	JL(LabelRef("row"))
	simd.Return()
}

func (r *routine) prefetchPiece(row Mem) {
	for offset := 0; offset < r.vectors*r.Bytes(); offset += cacheLine {
		PREFETCHT0(row.Offset(offset))
	}
}

func (r *routine) prefetchRow() {
	at := GP64()
	LEAQ(Mem{Base: r.row, Disp: rowsAhead}, at)
	CMPQ(at, simd.Argument("rows"))
	JGE(LabelRef("rowFetched"))
	MOVLQSX(Mem{Base: r.starts, Index: at, Scale: 4}, at)
	for offset := 0; offset <= 2*cacheLine; offset += cacheLine {
		PREFETCHT0(Mem{Base: r.indices, Index: at, Scale: 4, Disp: offset})
		PREFETCHT0(r.At(r.out, at).Offset(offset))
	}
	MOVQ(simd.Argument("leftBytes"), at)
	r.prefetchPiece(Mem{Base: r.left, Index: at, Scale: rowsAhead})
	Label("rowFetched")
}

func (r *routine) prefetchEntries(entry Register) {
	CMPQ(entry, simd.Argument("prefetchEnd"))
	JGE(LabelRef("entriesFetched"))
	for i := range group {
		r.prefetchPiece(r.rightRow(entry, entriesAhead+i))
	}
	Label("entriesFetched")
}

func (r *routine) loadPiece() {
	for v := range r.vectors {
		r.piece = append(r.piece, r.Vector())
		if from := (Mem{Base: r.left, Disp: v * r.Bytes()}); r.isPartial(v) {
			r.LoadMasked(from, r.mask, r.piece[v])
		} else {
			r.Move(from, r.piece[v])
		}
	}
}

func (r *routine) isPartial(v int) bool { return r.masked && v == r.vectors-1 }

// rightRow addresses the right row of entry+offset.
func (r *routine) rightRow(entry Register, offset int) Mem {
	row := GP64()
	MOVLQSX(Mem{Base: r.indices, Index: entry, Scale: 4, Disp: 4 * offset}, row)
	IMULQ(r.rightStride, row)
	ADDQ(r.right, row)
	return Mem{Base: row}
}

// products multiplies the piece by a right row. Two chains of sums halve the latency.
func (r *routine) products(row Mem) VecVirtual {
	chains := []VecVirtual{r.Vector()}
	if r.vectors >= 4 {
		chains = append(chains, r.Vector())
	}
	for v, left := range r.piece {
		var right Op = row.Offset(v * r.Bytes())
		if r.isPartial(v) {
			loaded := r.Vector()
			r.LoadMasked(right, r.mask, loaded)
			right = loaded
		}
		if v < len(chains) {
			r.Mul(right, left, chains[v])
		} else {
			r.MulAdd(right, left, chains[v%len(chains)])
		}
	}
	if len(chains) > 1 {
		r.Add(chains[1], chains[0], chains[0])
	}
	return chains[0]
}

// sums returns the horizontal sums of four vectors, by adding as it transposes them.
func (r *routine) sums(v [group]VecVirtual) Register {
	fold := func(low, high func(...Op), a, b VecVirtual) {
		upper := r.Vector()
		high(b, a, upper)
		low(b, a, a)
		r.Add(upper, a, a)
	}
	if r.Size == 8 {
		fold(VUNPCKLPD, VUNPCKHPD, v[0], v[1])
		fold(VUNPCKLPD, VUNPCKHPD, v[2], v[3])
		first, second, crossed := r.Halve(v[0]), r.Halve(v[2]), YMM()
		VPERM2F128(U8(0x21), second, first, crossed)
		VBLENDPD(U8(0xc), second, first, first)
		r.Add(crossed, first, first)
		return first
	}
	fold(VUNPCKLPS, VUNPCKHPS, v[0], v[1])
	fold(VUNPCKLPS, VUNPCKHPS, v[2], v[3])
	fold(VUNPCKLPD, VUNPCKHPD, v[0], v[2])
	upper := XMM()
	VEXTRACTF128(U8(1), r.Halve(v[0]), upper)
	r.Add(upper, v[0].AsX(), v[0].AsX())
	return v[0].AsX()
}

func (r *routine) ifAdding(label string, emit func()) {
	CMPB(simd.Argument("add"), U8(0))
	JE(LabelRef(label))
	emit()
	Label(label)
}

func (r *routine) wholeGroup(entry Register) {
	var v [group]VecVirtual
	for i := range v {
		v[i] = r.products(r.rightRow(entry, i))
	}
	sums := r.sums(v)
	r.ifAdding("store", func() { r.Add(r.At(r.out, entry), sums, sums) })
	r.Move(sums, r.At(r.out, entry))
}

// lastGroup does a row's last one to four entries with no branch on their
// number: slots past the end repeat the last entry.
func (r *routine) lastGroup(entry, last Register) {
	at := [group]Register{entry, GP64(), GP64(), last}
	for i := 1; i < group-1; i++ {
		LEAQ(Mem{Base: entry, Disp: i}, at[i])
		CMPQ(at[i], last)
		CMOVQGT(last, at[i])
	}
	var v [group]VecVirtual
	for i := range v {
		v[i] = r.products(r.rightRow(at[i], 0))
	}
	sums := r.sums(v)
	slot := func(i int) Mem { return r.At(r.out, at[i]) }
	if r.Size == 4 {
		r.ifAdding("scatter", func() {
			old := XMM()
			VMOVSS(slot(0), old)
			for i := 1; i < group; i++ {
				VINSERTPS(U8(i<<4), slot(i), old, old)
			}
			r.Add(old, sums, sums)
		})
		for i := range group {
			VEXTRACTPS(U8(i), sums, slot(i))
		}
		return
	}
	halves := []Register{v[0].AsX(), XMM()}
	VEXTRACTF128(U8(1), sums, halves[1])
	r.ifAdding("scatter", func() {
		for h, half := range halves {
			old := XMM()
			VMOVSD(slot(2*h), old)
			VMOVHPD(slot(2*h+1), old, old)
			r.Add(old, half, half)
		}
	})
	for h, half := range halves {
		VMOVSD(half, slot(2*h))
		VMOVHPD(half, slot(2*h+1))
	}
}
