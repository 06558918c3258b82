// Package postings is the loops over posting lists that are kept by windows of 2^16
// documents, each as a sorted array or as a bitmap, with a byte for each count.
package postings

import (
	"encoding/binary"
	"math/bits"
)

// The documents in a window, and the words in its bitmap.
const (
	Window = 1 << 16
	Words  = Window / 64
)

// A Bitmap has a bit for each document of a window. It need not be aligned. It is a slice, and so are
// Ranks, since the check of a pointer to an array would load its first cache line.
type Bitmap []byte

// BitmapBytes is the length of a Bitmap.
const BitmapBytes = 8 * Words

// Word returns the bits of 64 documents.
func (b Bitmap) Word(i int) uint64 { return binary.LittleEndian.Uint64(b[8*i : 8*i+8]) }

// Ranks holds, for each word of a bitmap, the number of bits before it.
type Ranks []uint16

// Rank fills in a bitmap's ranks, and returns its number of bits.
func Rank(ranks Ranks, b Bitmap) (total int) {
	for i := range ranks {
		ranks[i] = uint16(total)
		total += bits.OnesCount64(b.Word(i))
	}
	return total
}

// Extremes returns the least and the greatest of some counts.
func Extremes(counts []byte) (least, most byte) {
	least, most, done := extremesVector(counts)
	for _, count := range counts[done:] {
		least, most = min(least, count), max(most, count)
	}
	return least, most
}

// IsRising reports whether each document is above the one before it.
func IsRising(docs []uint16) bool {
	done, ok := risingVector(docs)
	for i := done + 1; i < len(docs) && ok; i++ {
		ok = docs[i-1] < docs[i]
	}
	return ok
}

// Narrow keeps, in a mask for the words from first on, the documents of a bitmap whose
// count is at least least. There must be a count for each bit: assembly checks no bounds.
func Narrow(mask []uint64, first int, b Bitmap, ranks Ranks, counts []byte, least byte) {
	if least <= 1 {
		for i := range mask {
			mask[i] &= b.Word(first + i)
		}
		return
	}
	for i := narrowVector(mask, first, b, ranks, counts, least); i < len(mask); i++ {
		word, kept := b.Word(first+i), uint64(0)
		for rest := word & mask[i]; rest != 0; rest &= rest - 1 {
			if bit := rest & -rest; counts[int(ranks[first+i])+bits.OnesCount64(word&(bit-1))] >= least {
				kept |= bit
			}
		}
		mask[i] = kept
	}
}
