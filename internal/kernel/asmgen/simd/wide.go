package simd

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// All is Floats, and then the same types on AVX-512.
var All = []Float{Floats[0], Floats[1], Floats[0].wide(), Floats[1].wide()}

// IsWide reports whether vectors are those of AVX-512.
func (f Float) IsWide() bool { return f.Bytes() == 64 }

// wide moves a type to AVX-512. Compare still gives a vector, so that code off
// the hot path needs no second form.
func (f Float) wide() Float {
	compare, spread := f.Compare, build.VPMOVM2D
	if f.Size == 8 {
		spread = build.VPMOVM2Q
	}
	f.Bits, f.Lanes = f.Bits+"Wide", 2*f.Lanes
	f.Blend, f.MaskMove, f.SignBits = nil, nil, nil
	f.Compare = func(ops ...op) {
		k := build.K()
		compare(ops[0], ops[1], ops[2], k)
		spread(k, ops[3])
	}
	return f
}

// compareToMask is Compare into a mask register.
func (f Float) compareToMask(predicate, b, a op) reg.OpmaskVirtual {
	k := build.K()
	if f.Size == 4 {
		build.VCMPPS(predicate, b, a, k)
	} else {
		build.VCMPPD(predicate, b, a, k)
	}
	return k
}

// Test returns a bit for each lane in which Compare holds.
func (f Float) Test(predicate, b, a op) reg.GPVirtual {
	bits := build.GP64()
	if f.IsWide() {
		build.KMOVW(f.compareToMask(predicate, b, a), bits.As32())
		return bits
	}
	holds := f.Vector()
	f.Compare(predicate, b, a, holds)
	f.SignBits(holds, bits.As32())
	return bits
}

// AddWhere adds term to total in the lanes in which Compare holds.
func (f Float) AddWhere(predicate, b, a, term, total op) {
	if f.IsWide() {
		f.Add(term, total, f.compareToMask(predicate, b, a), total)
		return
	}
	kept := f.Vector()
	f.Compare(predicate, b, a, kept)
	f.And(term, kept, kept)
	f.Add(kept, total, total)
}

// A Mask selects some lanes: a vector on AVX2, and a mask register on AVX-512.
type Mask = reg.Register

// LoadMask makes a mask of the vector of all-ones and zeros at an address.
func (f Float) LoadMask(from operand.Mem) Mask {
	v := f.Vector()
	f.Move(from, v)
	if !f.IsWide() {
		return v
	}
	k := build.K()
	if f.Size == 4 {
		build.VPMOVD2M(v, k)
	} else {
		build.VPMOVQ2M(v, k)
	}
	return k
}

// LoadMasked reads only the selected lanes, and sets the others to 0.
func (f Float) LoadMasked(from op, mask Mask, dst op) {
	switch {
	case !f.IsWide():
		f.MaskMove(from, mask, dst)
	case f.Size == 4:
		build.VMOVUPS_Z(from, mask, dst)
	default:
		build.VMOVUPD_Z(from, mask, dst)
	}
}

// Halve adds the upper half of a wide vector to the lower, and returns that.
func (f Float) Halve(v reg.VecVirtual) reg.Register {
	if f.IsWide() {
		upper := build.YMM()
		build.VEXTRACTF64X4(operand.U8(1), v, upper)
		f.Add(upper, v.AsY(), v.AsY())
	}
	return v.AsY()
}
