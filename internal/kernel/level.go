// Package kernel chooses the instruction set for the leaf loops in its
// subpackages. Each of those loops is written in generic Go, and has a twin in
// generated assembly where that pays.
package kernel

import "os"

// A Level is an instruction set of this architecture. Each includes those before it.
// Only the files of one architecture name its levels; all others ask [Vectorized] and [VectorBytes].
type Level int

// Go is the level without assembly, which every architecture has.
const Go Level = 0

// Levels is how many this architecture has.
const Levels = Level(len(levels))

type levelFacts struct {
	name        string // in LACUNA_ISA
	vectorBytes int
}

func (l Level) String() string { return levels[l].name }

// Vectorized reports whether the level in use has assembly.
func Vectorized() bool { return current > Go }

// VectorBytes returns the size of a vector at the level in use, or 0 for none.
func VectorBytes() int { return levels[current].vectorBytes }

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
