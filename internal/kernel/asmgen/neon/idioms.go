package neon

import (
	"encoding/binary"
	"math"
	"slices"
)

// CacheLine is the shortest among Arm's processors.
const CacheLine = 64

// Prefetch starts to read the lines of so many bytes at p into the first cache.
func Prefetch(p R, offset, bytes int) {
	for at := 0; at < bytes; at += CacheLine {
		PRFM(p.At(offset+at), "PLDL1KEEP")
	}
}

// Load reads consecutive vectors, two at a time, from so many bytes after p.
func Load(p R, offset int, vectors ...V) {
	for pair := range slices.Chunk(vectors, 2) {
		if len(pair) == 2 {
			FLDPQ(p.At(offset), Pair(pair[0], pair[1]))
		} else {
			FMOVQ(p.At(offset), pair[0])
		}
		offset += 2 * VectorBytes
	}
}

// Store is the reverse of Load.
func Store(p R, offset int, vectors ...V) {
	for pair := range slices.Chunk(vectors, 2) {
		if len(pair) == 2 {
			FSTPQ(Pair(pair[0], pair[1]), p.At(offset))
		} else {
			FMOVQ(pair[0], p.At(offset))
		}
		offset += 2 * VectorBytes
	}
}

// LoadNext reads two or more vectors at p, and moves p past them.
func LoadNext(p R, vectors ...V) {
	Load(p, 2*VectorBytes, vectors[2:]...)
	FLDPQ(p.Next(len(vectors)*VectorBytes), Pair(vectors[0], vectors[1]))
}

// StoreNext is the reverse of LoadNext.
func StoreNext(p R, vectors ...V) {
	Store(p, 2*VectorBytes, vectors[2:]...)
	FSTPQ(Pair(vectors[0], vectors[1]), p.Next(len(vectors)*VectorBytes))
}

// Copy returns a new register with the value of another, or of a constant.
func Copy(from any) R {
	r := NewR()
	MOVD(from, r)
	return r
}

// Zeros returns n new vectors of zeros.
func Zeros(n int) []V {
	all := NewVs(n)
	for _, v := range all {
		VMOVI(0, v)
	}
	return all
}

// Constant returns a new vector with the given bits in each lane.
func Constant(s Shape, bitsOf func(lane int) uint64) V {
	var all []byte
	for lane := range s.Lanes() {
		all = append(all, binary.LittleEndian.AppendUint64(nil, bitsOf(lane))[:s.Size()]...)
	}
	v := NewV()
	emit("VMOVQ", binary.LittleEndian.Uint64(all), binary.LittleEndian.Uint64(all[8:]), v.whole())
	return v
}

// EveryByte returns a new vector with one value in each byte.
func EveryByte(value int) V {
	v := NewV()
	VMOVI(value, v)
	return v
}

// Number returns a new vector with a float in every lane.
func Number(f Shape, x float64) V { return Constant(f, func(int) uint64 { return f.bitsOf(x) }) }

func (s Shape) bitsOf(x float64) uint64 {
	if s == S4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// Splat returns a new vector with the element at an address in every lane.
func Splat(s Shape, from any) V {
	v := NewVs(1)
	VLD1R(s, from, v)
	return v[0]
}

// Spread copies the lowest lane of a vector to all.
func Spread(s Shape, v V) { VDUP(s, s.Lane(v, 0), v) }

// Fold combines the lanes of v into each of them, by a pairwise instruction.
func Fold(s Shape, pairwise func(Shape, ...V), v V) {
	for range Log2(s.Lanes()) {
		pairwise(s, v, v, v)
	}
}

// Tree combines a power of two of vectors into the first, neighbours first.
func Tree(vectors []V, combine func(first, second V)) V {
	for gap := 1; gap < len(vectors); gap *= 2 {
		for i := 0; i < len(vectors); i += 2 * gap {
			combine(vectors[i], vectors[i+gap])
		}
	}
	return vectors[0]
}

// AddLanes leaves the sum of some integer lanes in the lowest, and clears the others.
func AddLanes(s Shape, v V) { emit("VADDV", s.of(v), v.whole()) }

// AnyLane returns a register that is not 0 if the mask is not. It spoils the mask.
func AnyLane(mask V) R {
	some := NewR()
	VUMAXP(S4, mask, mask, mask)
	FMOV(D2, mask, some)
	return some
}

// BitOfByte returns a new vector whose byte i has the bit i%8.
func BitOfByte() V { return Constant(B16, func(lane int) uint64 { return 1 << (lane % 8) }) }

// LaneBits returns a bit for each lane of some masks, which it spoils. NEON has no
// instruction for that: each lane becomes a byte, which keeps its own bit, and eight bytes are added.
func LaneBits(s Shape, masks []V, bitOfByte V) R {
	var narrowed []V
	for group := range slices.Chunk(masks, min(s.Size(), len(masks))) {
		v := Tree(group, func(first, second V) { VUZP1(B16, second, first, first) })
		for lanes := len(group); lanes < s.Size(); lanes *= 2 {
			VUZP1(B16, v, v, v)
		}
		VAND(bitOfByte, v, v)
		narrowed = append(narrowed, v)
	}
	all := Tree(narrowed, func(first, second V) { VADDP(B16, second, first, first) })
	for added := len(narrowed); added < 8; added *= 2 {
		VADDP(B16, all, all, all)
	}
	bits := NewR()
	FMOV(D2, all, bits)
	if lanes := len(masks) * s.Lanes(); lanes < 64 {
		AND(uint64(1)<<lanes-1, bits)
	}
	return bits
}

// LowestBit returns the position of the lowest bit that is set.
func LowestBit(bits R) R {
	position := NewR()
	RBIT(bits, position)
	CLZ(position, position)
	return position
}

// EachBit emits a loop over the positions of the bits of a register that is not 0.
func EachBit(name string, bits R, body func(position R)) {
	Do(name, BNE, func() {
		position := LowestBit(bits)
		body(position)
		SUB(1, bits, position)
		ANDS(position, bits)
	})
}
