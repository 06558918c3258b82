package main

import (
	"math"
	"slices"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// An op emits its constants, then its work for each query weight a, then its
// work for each vector b of a panel, which it may spoil.
type op func(f Shape) func(a V) func(b, total V)

// In the order of score.Op.
var (
	opNames = []string{"product", "min", "signed_min", "canberra", "match", "squared_gap", "gap"}
	ops     = []op{simple(product), simple(minimum), signedMin, canberra, match, simple(squaredGap), simple(gap)}
)

func addPanels(f Shape) {
	Routine("addPanels"+f.Bits(), "(loop int, sums, panels, entries, spans, walk *byte)", "is AddPanels for the Op loop.")
	sums, panel, entries, spans, walk := Int("sums"), Int("panels"), Int("entries"), Int("spans"), Int("walk")
	steps, sumsStride, panelStride, spansStride, ahead, aheadStride := NewR(), NewR(), NewR(), NewR(), NewR(), NewR()
	LDP(walk.At(0), Pair(steps, sumsStride))
	LDP(walk.At(16), Pair(panelStride, spansStride))
	LDP(walk.At(32), Pair(ahead, aheadStride))
	ADD(ahead.Times(f.Size()), panel, ahead)
	Switch(Int("loop"), opNames, func(i int) {
		prepare := ops[i](f)
		Repeat("step", steps, 1, func() {
			entry, count, laterSums := NewR(), NewR(), NewR()
			PRFM(ahead.At(0), "PLDL2KEEP")
			PRFM(ahead.At(CacheLine), "PLDL2KEEP")
			ADD(sumsStride.Times(f.Size()), sums, laterSums)
			Prefetch(laterSums, 0, tileBytes)
			LDPW(spans.At(0), Pair(entry, count))
			SUBS(entry, count)
			Unless(BEQ, func() {
				totals := Zeros(tileVectors)
				ADD(entry.Times(2*f.Size()), entries, entry)
				Repeat("entry", count, 1, func() {
					column := NewR()
					MOVWU(entry.Next(f.Size()), column)
					ADD(column.Times(f.Size()), panel, column)
					eachLoaded(column, totals, prepare(Splat(f, entry.Next(f.Size()))))
				})
				addTo(f, sums, totals)
			})
			MOVD(laterSums, sums)
			ADD(panelStride.Times(f.Size()), panel)
			ADD(spansStride.Times(4), spans)
			ADD(aheadStride.Times(f.Size()), ahead)
		})
		Return()
	})
}

// addFull shares each load of a panel among four queries, as a dense product does.
func addFull(f Shape) {
	const queries, vectors = 4, 4
	Routine("addFull"+f.Bits(), "(sums, panel, entries *byte, columns, stride, fours int)",
		"is AddFull for a positive number of columns, and of fours of queries.")
	sums, panel, entries, columns, stride := Int("sums"), Int("panel"), Int("entries"), Int("columns"), Int("stride")
	entryBytes := 2 * f.Size()
	Repeat("four", Int("fours"), 1, func() {
		part := Copy(ZR)
		Do("part", BNE, func() {
			totals, column, values := Zeros(queries*vectors), NewR(), []R{NewR(), NewR(), NewR(), NewR()}
			ADD(part, panel, column)
			ADD(f.Size(), entries, values[0])
			for q, value := range values[1:] {
				ADD(columns.Times(entryBytes), values[q], value)
			}
			Repeat("column", Copy(columns), 1, func() {
				weights, a := NewVs(vectors), NewVs(queries)
				Load(column, 0, weights...)
				ADD(tileBytes, column)
				for q, value := range values {
					FMOV(f, value.Next(entryBytes), a[q])
					for v, b := range weights {
						VFMLALow(f, a[q], b, totals[q*vectors+v])
					}
				}
			})
			row := NewR()
			ADD(part, sums, row)
			for own := range slices.Chunk(totals, vectors) {
				addTo(f, row, own)
				ADD(stride.Times(f.Size()), row)
			}
			ADD(vectors*VectorBytes, part)
			CMP(tileBytes, part)
		})
		ADD(stride.Times(queries*f.Size()), sums)
		ADD(columns.Times(queries*entryBytes), entries)
	})
	Return()
}

// simple makes an op that has nothing to prepare.
func simple(add func(f Shape, a, b, total V)) op {
	return func(f Shape) func(V) func(V, V) {
		return func(a V) func(V, V) { return func(b, total V) { add(f, a, b, total) } }
	}
}

func product(f Shape, a, b, total V) { VFMLA(f, a, b, total) }

func minimum(f Shape, a, b, total V) {
	VFMIN(f, a, b, b)
	VFADD(f, b, total, total)
}

func squaredGap(f Shape, a, b, total V) {
	VFSUB(f, b, a, b)
	VFMLS(f, b, b, total)
}

func gap(f Shape, a, b, total V) {
	VFABD(f, b, a, b)
	VFSUB(f, b, total, total)
}

// signedMin clamps b between 0 and a, and multiplies that by a's sign.
func signedMin(f Shape) func(V) func(V, V) {
	zero, signBit, sign := EveryByte(0), Number(f, math.Copysign(0, -1)), Number(f, 1)
	return func(a V) func(V, V) {
		low, high := NewV(), NewV()
		VFMIN(f, zero, a, low)
		VFMAX(f, zero, a, high)
		VBIT(signBit, a, sign)
		return func(b, total V) {
			VFMAX(f, low, b, b)
			VFMIN(f, high, b, b)
			VFMLA(f, sign, b, total)
		}
	}
}

// canberra adds half of 2 - |a-b| / (|a|+|b|), which rounds as the definition does.
func canberra(f Shape) func(V) func(V, V) {
	zero, half, two := EveryByte(0), Number(f, 0.5), Number(f, 2)
	return func(a V) func(V, V) {
		size, share, absent := NewV(), NewV(), NewV()
		VFABS(f, a, size)
		return func(b, total V) {
			VFCMEQ(f, zero, b, absent)
			VFABD(f, b, a, share)
			VFABS(f, b, b)
			VFADD(f, size, b, b)
			VFDIV(f, b, share, share)
			VFSUB(f, share, two, share)
			VBIC(absent, share, share)
			VFMLA(f, half, share, total)
		}
	}
}

func match(f Shape) func(V) func(V, V) {
	zero, half, one := EveryByte(0), Number(f, 0.5), Number(f, 1)
	return func(a V) func(V, V) {
		absent := NewV()
		return func(b, total V) {
			VFCMEQ(f, zero, b, absent)
			VFCMEQ(f, a, b, b)
			VBSL(half, one, b)
			VBIC(absent, b, b)
			VFADD(f, b, total, total)
		}
	}
}
