package neon

import (
	"fmt"
	"strings"
)

// The vector instructions that Go's assembler lacks, each with its encoding for the
// registers 0 and the narrowest lanes. They are written as a WORD, with GNU's
// spelling in a comment, which the test of this package assembles and compares.
var (
	VFADD    = floats("fadd", 0x4e20d400)
	VFSUB    = floats("fsub", 0x4ea0d400)
	VFMUL    = floats("fmul", 0x6e20dc00)
	VFDIV    = floats("fdiv", 0x6e20fc00)
	VFABS    = floats("fabs", 0x4ea0f800)
	VFABD    = floats("fabd", 0x6ea0d400)
	VFSQRT   = floats("fsqrt", 0x6ea1f800)
	VFADDP   = floats("faddp", 0x6e20d400)
	VFMAX    = floats("fmax", 0x4e20f400)   // NaN wins
	VFMIN    = floats("fmin", 0x4ea0f400)   // NaN wins
	VFMAXNM  = floats("fmaxnm", 0x4e20c400) // NaN loses
	VFMINNM  = floats("fminnm", 0x4ea0c400) // NaN loses
	VFMAXNMP = floats("fmaxnmp", 0x6e20c400)
	VFCMEQ   = floats("fcmeq", 0x4e20e400)
	VFCMGT   = floats("fcmgt", 0x6ea0e400)
	VFCMGE   = floats("fcmge", 0x6e20e400)
	VCMGT    = integers("cmgt", 0x4e203400)
	VCMHS    = integers("cmhs", 0x6e203c00)
	VUQADD   = integers("uqadd", 0x6e200c00)
	VUMAXP   = integers("umaxp", 0x6e20a400)
	VUMAXV   = across("umaxv", 0x6e30a800)
	VUMINV   = across("uminv", 0x6e31a800)
	VSSHL    = integers("sshl", 0x4e204400)
	VSCVTF   = floats("scvtf", 0x4e21d800)
	VBIC     = fixed("bic", 0x4e601c00, "16b 16b 16b")
	VUMULL   = fixed("umull", 0x2e20c000, "8h 8b 8b")
	VUMULL2  = fixed("umull2", 0x6e20c000, "8h 16b 16b")
	VUADALP  = fixed("uadalp", 0x6e606800, "4s 8h")
	VFCVTL   = fixed("fcvtl", 0x0e617800, "2d 2s")
	VFCVTL2  = fixed("fcvtl2", 0x4e617800, "2d 4s")
	VFCVTN   = fixed("fcvtn", 0x0e616800, "2s 2d")
	VFCVTN2  = fixed("fcvtn2", 0x4e616800, "4s 2d")
	VFMLALow = byLowestLane("fmla", 0x4f801000)
	VFMULLow = byLowestLane("fmul", 0x4f809000)
)

const sizeField = 22

// word writes an instruction on the registers ([m,] n, d). The formats spell them in GNU's order, from d.
func word(name string, code uint32, registers []V, formats ...string) {
	operands := make([]string, len(registers))
	for i := range operands {
		number := uint32(registers[len(registers)-1-i])
		code |= number << []int{0, 5, 16}[i]
		operands[i] = fmt.Sprintf(formats[i], number)
	}
	fmt.Fprintf(&assembly, "\tWORD $0x%08x // %s %s\n", code, name, strings.Join(operands, ", "))
}

func (s Shape) gnuLetter() string { return strings.ToLower(s.letter()) }

func (s Shape) gnu() string { return fmt.Sprintf("v%%d.%d%s", s.Lanes(), s.gnuLetter()) }

func (s Shape) floatSize() uint32 { return uint32(s/D2) << sizeField }

func (s Shape) integerSize() uint32 { return uint32(Log2(s.Size())) << sizeField }

func floats(name string, code uint32) func(Shape, ...V) {
	return func(s Shape, v ...V) { word(name, code|s.floatSize(), v, s.gnu(), s.gnu(), s.gnu()) }
}

func integers(name string, code uint32) func(Shape, ...V) {
	return func(s Shape, v ...V) { word(name, code|s.integerSize(), v, s.gnu(), s.gnu(), s.gnu()) }
}

// across is for an instruction that leaves one number in the lowest lane, and clears the others.
func across(name string, code uint32) func(Shape, ...V) {
	return func(s Shape, v ...V) { word(name, code|s.integerSize(), v, s.gnuLetter()+"%d", s.gnu()) }
}

// byLowestLane is for a product of a vector with the lowest lane of the first operand.
func byLowestLane(name string, code uint32) func(Shape, ...V) {
	return func(s Shape, v ...V) {
		word(name, code|s.floatSize(), v, s.gnu(), s.gnu(), "v%d."+s.gnuLetter()+"[0]")
	}
}

// fixed is for an instruction that is used with one set of shapes.
func fixed(name string, code uint32, shapes string) func(...V) {
	var formats []string
	for shape := range strings.FieldsSeq(shapes) {
		formats = append(formats, "v%d."+shape)
	}
	return func(v ...V) { word(name, code, v, formats...) }
}
