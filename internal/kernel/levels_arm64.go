//go:build !purego

package kernel

// NEON is the vectors that every arm64 processor has.
const NEON Level = 1

var levels = [...]levelFacts{Go: {"go", 0}, NEON: {"neon", 16}}

// Supported returns the highest level that this build and processor can run.
func Supported() Level { return NEON }
