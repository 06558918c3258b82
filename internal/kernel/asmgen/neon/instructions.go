package neon

// The instructions on general registers, and the loads and stores of whole vectors.
var (
	ADD    = plain("ADD")
	SUB    = plain("SUB")
	SUBS   = plain("SUBS")
	CMP    = plain("CMP")
	MUL    = plain("MUL")
	MADD   = plain("MADD")
	MSUB   = plain("MSUB")
	CSEL   = plain("CSEL")
	AND    = plain("AND")
	ANDS   = plain("ANDS")
	ORR    = plain("ORR")
	LSL    = plain("LSL")
	LSR    = plain("LSR")
	UBFX   = plain("UBFX")
	RBIT   = plain("RBIT")
	CLZ    = plain("CLZ")
	CINC   = plain("CINC")
	MOVD   = plain("MOVD")
	MOVW   = plain("MOVW")
	MOVWU  = plain("MOVWU")
	MOVHU  = plain("MOVHU")
	MOVBU  = plain("MOVBU")
	LDP    = plain("LDP")
	LDPW   = plain("LDPW")
	STP    = plain("STP")
	STPW   = plain("STPW")
	FMOVQ  = plain("FMOVQ")
	FLDPQ  = plain("FLDPQ")
	FSTPQ  = plain("FSTPQ")
	FCVTDS = plain("FCVTDS")
	PRFM   = plain("PRFM")
	B      = plain("B")
	CBZ    = plain("CBZ")
	TBZ    = plain("TBZ")
	BEQ    = plain("BEQ")
	BNE    = plain("BNE")
	BLT    = plain("BLT")
	BLE    = plain("BLE")
	BGT    = plain("BGT")
	BGE    = plain("BGE")
	BLO    = plain("BLO")
	BLS    = plain("BLS")
)

// The instructions on the lowest lane, of S4 or D2. They clear the other lanes.
var (
	FMOV  = scalar("FMOV")
	FLDP  = scalar("FLDP")
	SCVTF = scalar("SCVTF")
	FADD  = scalar("FADD")
	FSUB  = scalar("FSUB")
	FMIN  = scalar("FMIN")
	FMADD = scalar("FMADD")
)

// The vector instructions that Go's assembler knows. encoded.go has the others.
var (
	VFMLA  = vector("VFMLA")
	VFMLS  = vector("VFMLS")
	VADD   = vector("VADD")
	VSUB   = vector("VSUB")
	VADDP  = vector("VADDP")
	VUMIN  = vector("VUMIN")
	VUMAX  = vector("VUMAX")
	VCMEQ  = vector("VCMEQ")
	VCMTST = vector("VCMTST")
	VSHL   = vector("VSHL")
	VUSHR  = vector("VUSHR")
	VSLI   = vector("VSLI")
	VZIP1  = vector("VZIP1")
	VZIP2  = vector("VZIP2")
	VUZP1  = vector("VUZP1")
	VUZP2  = vector("VUZP2")
	VTRN1  = vector("VTRN1")
	VTRN2  = vector("VTRN2")
	VDUP   = vector("VDUP")
	VLD1R  = vector("VLD1R")
	VLD2   = vector("VLD2")
	VLD4   = vector("VLD4")
	VST4   = vector("VST4")
	VST1   = vector("VST1")
	VMOV   = bytewise("VMOV")
	VMOVI  = bytewise("VMOVI")
	VAND   = bytewise("VAND")
	VORR   = bytewise("VORR")
	VBIT   = bytewise("VBIT")
	VBIF   = bytewise("VBIF")
	VBSL   = bytewise("VBSL")
	VCNT   = bytewise("VCNT")
	VEXT   = bytewise("VEXT")
	VTBL   = bytewise("VTBL")
)

func plain(name string) func(...any) {
	return func(operands ...any) { emit(name, operands...) }
}

func scalar(name string) func(Shape, ...any) {
	return func(s Shape, operands ...any) { emit(name+s.letter(), operands...) }
}

// vector gives the shape to each V among the operands, and to each list of them.
func vector(name string) func(Shape, ...any) {
	return func(s Shape, operands ...any) {
		for i, operand := range operands {
			switch operand := operand.(type) {
			case V:
				operands[i] = s.of(operand)
			case []V:
				operands[i] = s.list(operand)
			}
		}
		emit(name, operands...)
	}
}

func bytewise(name string) func(...any) {
	return func(operands ...any) { vector(name)(B16, operands...) }
}
