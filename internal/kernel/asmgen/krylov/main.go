// Command krylov generates the vector updates of package kernel/krylov.
package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../krylov/krylov_amd64.s -stubs ../../krylov/stubs_amd64.go -pkg krylov

const (
	lanes  = 4 // Both types are computed in float64.
	stride = 8 // elements in one turn of a loop
)

// A routine is one loop over slices as long as the first.
type routine struct {
	name, doc             string
	slices, scalars, sums string // names, between spaces
	body                  func(step)
}

var routines = []routine{
	{"dots", "xy += x·y; yy += y·y", "x y", "", "xy yy", func(s step) {
		y := s.load("y")
		s.add("xy", s.load("x"), y)
		s.add("yy", y, y)
	}},
	{"combine", "dst = a·x + b·y; squares += dst·dst", "dst x y", "a b", "squares", func(s step) {
		sum := times(s.named["a"], s.load("x"))
		VFMADD231PD(s.named["b"], s.load("y"), sum)
		s.add("squares", sum, sum)
		s.store("dst", sum)
	}},
	{"weigh", "dst = d·x", "dst d x", "", "", func(s step) {
		s.store("dst", times(s.load("d"), s.load("x")))
	}},
	{"descend", "r -= alpha·q; rr += r·r; rz += r·d·r", "r q d", "alpha", "rr rz", func(s step) {
		r := s.load("r")
		VFNMADD231PD(s.named["alpha"], s.load("q"), r)
		s.add("rr", r, r)
		s.add("rz", r, times(s.load("d"), r))
		s.store("r", r)
	}},
	{"advance", "dst = x + alpha·p; p = d·r + beta·p", "dst x p r d", "alpha beta", "", func(s step) {
		x, p, z := s.load("x"), s.load("p"), times(s.load("d"), s.load("r"))
		VFMADD231PD(s.named["alpha"], p, x)
		VFMADD231PD(s.named["beta"], p, z)
		s.store("dst", x)
		s.store("p", z)
	}},
	{"project", "hi += vi·w", "w v0 v1 v2 v3", "", "h0 h1 h2 h3", func(s step) {
		w := s.load("w")
		for _, i := range "0123" {
			s.add("h"+string(i), s.load("v"+string(i)), w)
		}
	}},
	{"subtract", "w -= Σ hi·vi", "w v0 v1 v2 v3", "h0 h1 h2 h3", "", func(s step) {
		w := s.load("w")
		for _, i := range "0123" {
			VFNMADD231PD(s.named["h"+string(i)], s.load("v"+string(i)), w)
		}
		s.store("w", w)
	}},
}

func main() {
	simd.Begin()
	for _, f := range simd.Floats {
		for _, r := range routines {
			r.emit(f)
		}
	}
	Generate()
}

// A step is the work on one vector of each slice.
type step struct {
	simd.Float
	named map[string]Register // the starts of the slices, and the scalars
	sums  map[string]VecVirtual
	at    Register
	ahead int // elements beyond at
}

func (s step) address(slice string) Mem { return s.At(s.named[slice], s.at).Offset(s.ahead * s.Size) }

func (s step) load(slice string) VecVirtual {
	v := YMM()
	if s.Size == 4 {
		VCVTPS2PD(s.address(slice), v)
	} else {
		VMOVUPD(s.address(slice), v)
	}
	return v
}

func (s step) store(slice string, v VecVirtual) {
	if s.Size == 8 {
		VMOVUPD(v, s.address(slice))
		return
	}
	narrow := XMM()
	VCVTPD2PSY(v, narrow)
	VMOVUPS(narrow, s.address(slice))
}

func (s step) add(sum string, a, b Op) { VFMADD231PD(a, b, s.sums[sum]) }

func times(a, b Op) VecVirtual {
	v := YMM()
	VMULPD(a, b, v)
	return v
}

func (r routine) signature(f simd.Float) string {
	list := func(names, of string) string {
		if names == "" {
			return ""
		}
		return strings.ReplaceAll(names, " ", ", ") + " " + of
	}
	return fmt.Sprintf("func(%s, %s) (%s)", list(r.slices, "[]"+f.Name), list(r.scalars, "float64"), list(r.sums, "float64"))
}

func (r routine) emit(f simd.Float) {
	simd.Routine(r.name+f.Bits, r.signature(f),
		fmt.Sprintf("%s%s does, for a positive multiple of %d elements: %s.", r.name, f.Bits, stride, r.doc))
	slices, sums, named := strings.Fields(r.slices), strings.Fields(r.sums), map[string]Register{}
	for _, name := range slices {
		named[name] = simd.Slice(name)
	}
	for _, name := range strings.Fields(r.scalars) {
		named[name] = YMM()
		VBROADCASTSD(simd.Argument(name), named[name])
	}
	n, at := simd.Len(slices[0]), GP64()
	var steps [stride / lanes]step
	for i := range steps {
		steps[i] = step{f, named, map[string]VecVirtual{}, at, i * lanes}
		for _, name := range sums {
			steps[i].sums[name] = f.Zero()
		}
	}
	XORQ(at, at)
	Label("loop")
	for _, s := range steps {
		r.body(s)
	}
	ADDQ(U8(stride), at)
	CMPQ(at, n)
	JL(LabelRef("loop"))
	for _, name := range sums {
		sum, high := steps[0].sums[name], XMM()
		VADDPD(steps[1].sums[name], sum, sum)
		VEXTRACTF128(U8(1), sum, high)
		VADDPD(sum.AsX(), high, high)
		VHADDPD(high, high, high)
		VMOVSD(high, simd.Address(Return(name)))
	}
	simd.Return()
}
