// Package prefix holds the leaf loops of prefix filtering: the test of many
// postings against their signatures, that of rows against their sketches, and the
// order of a row's columns.
//
// Signatures are bit-sliced, as in Goodwin and others, "BitFunnel: Revisiting
// Signatures for Search" (SIGIR 2017): one cache line holds the same bit of a whole
// block of postings, so a query reads only the bits of its own columns.
package prefix

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// The sizes of the layout.
const (
	Planes    = 128 // bits in a signature
	BlockSize = 512 // postings in a block
	ChunkSize = 128 // postings that are tested together
)

// A Signature has a bit for each plane.
type Signature struct{ low, high uint64 }

// With returns the signature with the plane of a slot.
func (s Signature) With(slot uint16) Signature {
	bit, isHigh := uint64(1)<<(slot%64), -uint64(slot/64%2)
	return Signature{s.low | bit&^isHigh, s.high | bit&isHigh}
}

// A Block is BlockSize postings. Each has a signature, its row's sketch, and the two sums
// that a query must reach to pass it. Assembly relies on this layout.
type Block struct {
	Planes         [Planes][BlockSize / 64]uint64
	Squares, Sizes [BlockSize]uint8
	Refs           [BlockSize]Ref
}

// A Posting is one posting in one piece, as it is while lists are filled and sorted.
type Posting [unsafe.Sizeof(Block{}) / BlockSize]byte

// Set fills a posting.
func (p *Posting) Set(s Signature, ref Ref, squares, sizes uint8) {
	binary.LittleEndian.PutUint64(p[0:], s.low)
	binary.LittleEndian.PutUint64(p[8:], s.high)
	binary.LittleEndian.PutUint32(p[16:], ref)
	p[20], p[21] = squares, sizes
}

// Squares returns the first of the posting's sums.
func (p *Posting) Squares() uint8 { return p[20] }

// Words returns how many words hold so many blocks.
func Words(blocks int) int { return blocks * int(unsafe.Sizeof(Block{})/8) }

// Views returns the same words as postings and as blocks. A block is valid once
// its postings were set and [Block.Slice] was called.
func Views(words []uint64) ([]Posting, []Block) {
	start, blocks := unsafe.Pointer(unsafe.SliceData(words)), len(words)/Words(1)
	if blocks == 0 {
		return nil, nil
	}
	return unsafe.Slice((*Posting)(start), blocks*BlockSize), unsafe.Slice((*Block)(start), blocks)
}

// Slice turns the postings that lie in the block's memory into the block.
func (b *Block) Slice() {
	postings := *(*[BlockSize]Posting)(unsafe.Pointer(b))
	for word := range BlockSize / 64 {
		var low, high [64]uint64
		for i := range 64 {
			at := 64*word + i
			p := &postings[at]
			low[i], high[i] = binary.LittleEndian.Uint64(p[0:]), binary.LittleEndian.Uint64(p[8:])
			b.Refs[at], b.Squares[at], b.Sizes[at] = binary.LittleEndian.Uint32(p[16:]), p[20], p[21]
		}
		transpose(&low)
		transpose(&high)
		for plane := range 64 {
			b.Planes[plane][word], b.Planes[64+plane][word] = low[plane], high[plane]
		}
	}
}

// transpose mirrors a square of bits by swapping the corners of ever smaller squares.
func transpose(m *[64]uint64) {
	if kernel.Vectorized() {
		transposeVector(m)
		return
	}
	for half, mask := uint(32), uint64(1<<32-1); half > 0; half, mask = half/2, mask^mask<<(half/2) {
		for i := uint(0); i < 64; i = (i + half + 1) &^ half {
			differ := (m[i]>>half ^ m[i+half]) & mask
			m[i], m[i+half] = m[i]^differ<<half, m[i+half]^differ
		}
	}
}

// A Probe is one column of a query: its plane, and what it adds to the two sums
// of a posting that has that bit. Assembly relies on this layout.
type Probe struct{ offset, square, size uint32 }

// NewProbe returns a probe. Its weights stand in every byte, ready to be broadcast.
func NewProbe(slot uint16, square, size uint8) Probe {
	const everyByte = 0x01010101
	return Probe{uint32(slot%Planes) * BlockSize / 8, uint32(square) * everyByte, uint32(size) * everyByte}
}

// A Mask has a bit for each posting of a block.
type Mask [BlockSize / 64]uint64

// Test sets the bits of the postings, in the chunks from lo up to hi, whose
// Squares and Sizes are both reached. The first probe counts for every posting,
// and each other one where the posting has its bit. Other chunks of passed stay as
// they are. There must be a probe, and 0 ≤ lo < hi ≤ BlockSize/ChunkSize.
// Meanwhile it fetches the same planes of the next block, and its needs from a chunk on.
func (b *Block) Test(passed *Mask, lo, hi int, probes []Probe, next *Block, nextLo int) {
	if kernel.Vectorized() {
		b.testVector(passed, lo, hi, probes, next, nextLo)
		return
	}
	both := func(p Probe) uint64 { return uint64(uint8(p.square))<<32 | uint64(uint8(p.size)) }
	for word := lo * ChunkSize / 64; word < hi*ChunkSize/64; word++ {
		var sums [64]uint64
		for _, p := range probes[1:] {
			for set := b.Planes[p.offset/(BlockSize/8)][word]; set != 0; set &= set - 1 {
				sums[bits.TrailingZeros64(set)&63] += both(p)
			}
		}
		passed[word] = 0
		for i, sum := range &sums {
			sum += both(probes[0])
			if at := 64*word + i; sum>>32 >= uint64(b.Squares[at]) && uint32(sum) >= uint32(b.Sizes[at]) {
				passed[word] |= 1 << i
			}
		}
	}
}
