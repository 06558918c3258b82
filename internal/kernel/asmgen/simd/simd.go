// Package simd lets one generator serve float32 and float64, on AVX2 and on
// AVX-512, by naming each instruction once for all four.
package simd

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op  = operand.Op
	op2 = func(src, dst op)
	op3 = func(b, a, dst op)
	opN = func(...op)
)

// Float is a floating-point type and its instructions. Operands are in Go's
// order: Sub(b, a, dst) computes a - b.
type Float struct {
	Name  string // in Go
	Bits  string // the suffix of a routine's name
	Size  int    // bytes in an element
	Lanes int    // elements in a vector

	// On whole vectors.
	Move, Broadcast, Add, Sub, Mul, Div, Min, Max, Sqrt, And, AndNot, Or, Xor opN
	MulAdd                                                                    opN // dst += a * b
	MulSub                                                                    opN // dst -= a * b
	Compare                                                                   opN
	Blend                                                                     func(mask, b, a, dst op)
	MaskMove                                                                  op3
	SignBits                                                                  op2

	// On the lowest element.
	MoveOne, AddOne, SubOne, MulOne, DivOne, MinOne, MaxOne, MulAddOne opN
}

// Floats are the two types that have assembly, on AVX2.
var Floats = []Float{
	{
		Name: "float32", Bits: "32", Size: 4, Lanes: 8,
		Move: build.VMOVUPS, Broadcast: build.VBROADCASTSS,
		Add: build.VADDPS, Sub: build.VSUBPS, Mul: build.VMULPS, Div: build.VDIVPS,
		Min: build.VMINPS, Max: build.VMAXPS, Sqrt: build.VSQRTPS,
		And: build.VANDPS, AndNot: build.VANDNPS, Or: build.VORPS, Xor: build.VXORPS,
		MulAdd: build.VFMADD231PS, MulSub: build.VFNMADD231PS, Compare: build.VCMPPS,
		Blend: build.VBLENDVPS, MaskMove: build.VMASKMOVPS, SignBits: build.VMOVMSKPS,
		MoveOne: build.VMOVSS, AddOne: build.VADDSS, SubOne: build.VSUBSS, MulOne: build.VMULSS,
		DivOne: build.VDIVSS, MinOne: build.VMINSS, MaxOne: build.VMAXSS, MulAddOne: build.VFMADD231SS,
	},
	{
		Name: "float64", Bits: "64", Size: 8, Lanes: 4,
		Move: build.VMOVUPD, Broadcast: build.VBROADCASTSD,
		Add: build.VADDPD, Sub: build.VSUBPD, Mul: build.VMULPD, Div: build.VDIVPD,
		Min: build.VMINPD, Max: build.VMAXPD, Sqrt: build.VSQRTPD,
		And: build.VANDPD, AndNot: build.VANDNPD, Or: build.VORPD, Xor: build.VXORPD,
		MulAdd: build.VFMADD231PD, MulSub: build.VFNMADD231PD, Compare: build.VCMPPD,
		Blend: build.VBLENDVPD, MaskMove: build.VMASKMOVPD, SignBits: build.VMOVMSKPD,
		MoveOne: build.VMOVSD, AddOne: build.VADDSD, SubOne: build.VSUBSD, MulOne: build.VMULSD,
		DivOne: build.VDIVSD, MinOne: build.VMINSD, MaxOne: build.VMAXSD, MulAddOne: build.VFMADD231SD,
	},
}

// Predicates of Compare(predicate, b, a, dst), which tests a against b.
const (
	Equal    = operand.U8(0x00)
	Less     = operand.U8(0x11)
	NotEqual = operand.U8(0x04) // also true for NaN
	NotLess  = operand.U8(0x15) // also true for NaN
)

// At addresses element index of the array at base.
func (f Float) At(base, index reg.Register) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: uint8(f.Size)}
}

// Bytes returns the size of a vector.
func (f Float) Bytes() int { return f.Lanes * f.Size }

// Vector returns a new register.
func (f Float) Vector() reg.VecVirtual {
	if f.IsWide() {
		return build.ZMM()
	}
	return build.YMM()
}

// Zero returns a new vector of zeros.
func (f Float) Zero() reg.VecVirtual {
	v := f.Vector()
	f.Xor(v, v, v)
	return v
}

// Load returns a new vector with the contents of another, or of memory.
func (f Float) Load(from operand.Op) reg.VecVirtual {
	v := f.Vector()
	f.Move(from, v)
	return v
}

// Splat returns a new vector with one element in every lane.
func (f Float) Splat(from operand.Op) reg.VecVirtual {
	v := f.Vector()
	f.Broadcast(from, v)
	return v
}

var constants = map[string]operand.Mem{}

// Constant returns a vector in memory with x in every lane.
func (f Float) Constant(name string, x float64) operand.Mem {
	name += f.Bits
	if _, ok := constants[name]; !ok {
		bits := math.Float64bits(x)
		if f.Size == 4 {
			bits = uint64(math.Float32bits(float32(x))) * (1<<32 + 1)
		}
		constants[name] = build.GLOBL(name, build.RODATA|build.NOPTR)
		for offset := 0; offset < f.Bytes(); offset += 8 {
			build.DATA(offset, operand.U64(bits))
		}
	}
	return constants[name]
}

// Begin starts a file of routines for amd64.
func Begin() { build.ConstraintExpr("!purego") }

// Routine starts a function that keeps none of its pointers.
func Routine(name, signature string, doc ...string) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Doc(doc...)
	build.Pragma("noescape")
}

// Routine starts this type's version of a function. In parameters, %[1]s is the type.
func (f Float) Routine(name, parameters, doc string) {
	Routine(name+f.Bits, fmt.Sprintf("func("+parameters+")", f.Name), name+f.Bits+" "+doc)
}

// Argument addresses a parameter in the frame, for one not worth a register.
func Argument(name string) operand.Mem { return Address(build.Param(name)) }

// Address returns where a scalar parameter or result lies. Load and Store would
// mix SSE instructions with AVX ones.
func Address(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// Slice loads the start of a slice parameter.
func Slice(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

// Len loads the length of a slice parameter.
func Len(name string) reg.Register { return build.Load(build.Param(name).Len(), build.GP64()) }

// Int loads an int or pointer parameter.
func Int(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// Return ends a routine that used vector registers.
func Return() {
	build.VZEROUPPER()
	build.RET()
}
