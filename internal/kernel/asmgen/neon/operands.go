package neon

import (
	"fmt"
	"math/bits"
	"strings"
)

// An R is a general register.
type R int

// A V is a vector register. To a scalar instruction it is its lowest lane.
type V int

// ZR reads as zero.
const ZR = "ZR"

// R18 is the platform's, R27 the assembler's and R28 the goroutine's. The frame pointer,
// the link register and the stack pointer follow.
const reserved = 1<<18 | 0b11111<<27

type registers struct{ general, vector uint32 }

var taken registers

// take marks the first n adjacent free registers of a set, and returns the lowest.
func take(set *uint32, n int) int {
	for first := 0; first+n <= 32; first++ {
		if run := uint32(1<<n-1) << first; *set&run == 0 {
			*set |= run
			return first
		}
	}
	panic("out of registers")
}

// NewR returns a free general register.
func NewR() R { return R(take(&taken.general, 1)) }

// NewV returns a free vector register.
func NewV() V { return V(take(&taken.vector, 1)) }

// NewVs returns n free vector registers. They are adjacent, as a list of registers must be.
func NewVs(n int) []V {
	first, all := take(&taken.vector, n), make([]V, n)
	for i := range all {
		all[i] = V(first + i)
	}
	return all
}

// Scope frees the registers that body takes. So do the loops and branches.
func Scope(body func()) {
	before := taken
	body()
	taken = before
}

func (r R) String() string { return fmt.Sprint("R", int(r)) }

func (v V) String() string { return fmt.Sprint("F", int(v)) }

func (v V) whole() string { return fmt.Sprint("V", int(v)) }

// Log2 returns the shift that multiplies by a power of two.
func Log2(size int) int { return bits.TrailingZeros(uint(size)) }

// Times is the register multiplied by a power of two.
func (r R) Times(size int) string {
	if size == 1 {
		return r.String()
	}
	return fmt.Sprintf("%v<<%d", r, Log2(size))
}

// At addresses the memory so many bytes after r.
func (r R) At(offset int) string {
	if offset == 0 {
		return fmt.Sprintf("(%v)", r)
	}
	return fmt.Sprintf("%d(%v)", offset, r)
}

// Index addresses element i of the array at r. The size is that of the access, or 1.
func (r R) Index(i R, size int) string { return fmt.Sprintf("(%v)(%s)", r, i.Times(size)) }

// A Post is an address whose register advances after the access.
type Post string

// Next addresses the memory at r, and then advances r.
func (r R) Next(bytes int) Post { return Post(r.At(bytes)) }

// Pair is the two registers of a paired load or store.
func Pair(first, second any) string { return fmt.Sprintf("(%v, %v)", first, second) }

// A Shape divides a vector into lanes. Its value is the bytes in one.
type Shape int

// The shapes, by Go's names.
const (
	B16 Shape = 1 << iota
	H8
	S4
	D2
)

// VectorBytes is the size of a vector.
const VectorBytes = 16

// Floats are the shapes of float32 and float64.
var Floats = []Shape{S4, D2}

// Size returns the bytes in a lane.
func (s Shape) Size() int { return int(s) }

// Lanes returns the lanes in a vector.
func (s Shape) Lanes() int { return VectorBytes / s.Size() }

// Bits returns the bits in a lane, which end the name of a routine.
func (s Shape) Bits() string { return fmt.Sprint(8 * s.Size()) }

// Float returns the Go type of a lane.
func (s Shape) Float() string { return "float" + s.Bits() }

func (s Shape) letter() string { return string("BHSD"[Log2(s.Size())]) }

func (s Shape) of(v V) string { return fmt.Sprintf("%s.%s%d", v.whole(), s.letter(), s.Lanes()) }

// Lane is one lane of a vector.
func (s Shape) Lane(v V, i int) string { return fmt.Sprintf("%s.%s[%d]", v.whole(), s.letter(), i) }

func (s Shape) list(vectors []V) string {
	names := make([]string, len(vectors))
	for i, v := range vectors {
		names[i] = s.of(v)
	}
	return "[" + strings.Join(names, ", ") + "]"
}
