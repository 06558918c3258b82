// Package kernel chooses the instruction set for the leaf loops in its
// subpackages. Each of those loops is written in generic Go, and has a twin in
// generated assembly where that pays.
package kernel

import "os"

// A Level is an instruction set. Each includes those before it.
type Level int

// The levels. Where wider vectors gain nothing, AVX512 runs the kernel of AVX2.
const (
	Go     Level = iota
	AVX2         // with FMA and BMI2
	AVX512       // F, BW, DQ and VL
)

func (l Level) String() string { return [...]string{"go", "avx2", "avx512"}[l] }

var current = capped(Supported(), os.Getenv("LACUNA_ISA"))

// capped lowers a level to the one that is named, if any is.
func capped(level Level, name string) Level {
	for l := Go; l < level; l++ {
		if l.String() == name {
			return l
		}
	}
	return level
}

// Current returns the level in use.
func Current() Level { return current }

// Use sets the level, for tests. No kernel may be running.
func Use(l Level) { current = min(l, Supported()) }
