//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// The levels of x86-64. Where wider vectors gain nothing, AVX512 runs the kernel of AVX2.
const (
	AVX2   Level = iota + 1 // with FMA and BMI2
	AVX512                  // F, BW, DQ and VL
)

var levels = [...]levelFacts{Go: {"go", 0}, AVX2: {"avx2", 32}, AVX512: {"avx512", 64}}

// Supported returns the highest level that this build and processor can run.
func Supported() Level {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return Go
	case x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL:
		return AVX512
	}
	return AVX2
}
