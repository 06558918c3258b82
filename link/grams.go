package link

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A spelling is a cleaned value without its spaces, which are kept as positions. So
// "van Dyke" has every n-gram of "Vandyke", and most of those of "Dyke van".
type spelling struct {
	padded []rune // with one space a side
	breaks []int  // where in padded the second and later words begin
}

func (s *spelling) set(value string) {
	s.padded, s.breaks = append(s.padded[:0], ' '), s.breaks[:0]
	for _, char := range value {
		if char == ' ' {
			s.breaks = append(s.breaks, len(s.padded))
		} else {
			s.padded = append(s.padded, char)
		}
	}
	s.padded = append(s.padded, ' ')
}

func (s *spelling) letters() []rune { return s.padded[1 : len(s.padded)-1] }

// appendGrams appends a hash of each n-gram, and of those that end or begin a word.
func (s *spelling) appendGrams(hashes []uint64, n int, seed uint64) []uint64 {
	for i := range max(1, len(s.padded)-n+1) {
		hashes = append(hashes, mix(absorb(seed, s.padded[i:min(i+n, len(s.padded))]...)))
	}
	for _, at := range s.breaks {
		before, after := s.padded[max(0, at-n+1):at], s.padded[at:min(at+n-1, len(s.padded))]
		hashes = append(hashes, mix(absorb(absorb(seed, before...), ' ')), mix(absorb(absorb(seed, ' '), after...)))
	}
	return hashes
}

func absorb(hash uint64, chars ...rune) uint64 {
	for _, char := range chars {
		hash = (hash + uint64(char)) * 0x9e3779b97f4a7c15
	}
	return hash
}

// mix is the last step of SplitMix64 (Steele, Lea and Flood, 2014).
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// A census counts the records that have each hash. Hashes that share a slot are counted
// together, which makes a few rare ones look less so.
type census struct {
	counts []uint32
	shift  int
}

// A lister appends the hashes of a record, with a spelling for scratch space.
type lister func(hashes []uint64, record int32, s *spelling) []uint64

// newCensus counts about so many hashes in all.
func newCensus(c call.Call, records, hashes int, list lister) (_ census, err error) {
	const leastBits, mostBits = 12, 23
	width := min(max(bits.Len(uint(8*hashes)), leastBits), mostBits)
	n := census{shift: 64 - width}
	if n.counts, err = call.Make[uint32](c, 1<<width); err != nil {
		return n, err
	}
	return n, c.Ranges(records, grain, func(_, lo, hi int) {
		var (
			s      spelling
			hashes []uint64
		)
		for record := lo; record < hi; record++ {
			hashes = list(hashes[:0], int32(record), &s)
			slices.Sort(hashes)
			for _, hash := range slices.Compact(hashes) {
				atomic.AddUint32(&n.counts[n.slot(hash)], 1)
			}
		}
	})
}

// grain is the records or pairs that are worth a task.
const grain = 1024

func (n census) slot(hash uint64) int32 { return int32(hash >> n.shift) }

// A gramCensus is the census of the records' n-grams, whatever their fields.
type gramCensus struct {
	census
	list     lister
	rarities []float32 // by count, for the small ones
	records  int
}

// countGrams counts n-grams of length n. With byBlock, records of different blocks share none.
func (r *records) countGrams(c call.Call, n int, byBlock bool) (_ *gramCensus, err error) {
	g := &gramCensus{records: r.len(), list: func(hashes []uint64, record int32, s *spelling) []uint64 {
		seed := uint64(0)
		if byBlock {
			seed = mix(uint64(r.blocks[record]))
		}
		for _, value := range r.values(record) {
			s.set(value)
			hashes = s.appendGrams(hashes, n, seed)
		}
		return hashes
	}}
	rarities := make([]float32, min(r.len()+1, 1<<14))
	for count := range rarities {
		rarities[count] = g.rarity(uint32(count))
	}
	g.rarities = rarities
	g.census, err = newCensus(c, r.len(), r.bytes(0, r.len()), g.list)
	return g, err
}

// rarity is the inverse document frequency of an n-gram that so many records have. Up
// to two count alike, or the n-grams that a pair shares would weigh less for that.
func (g *gramCensus) rarity(count uint32) float32 {
	if int(count) < len(g.rarities) {
		return g.rarities[count]
	}
	return float32(math.Log(1 + float64(g.records)/float64(max(count, 2))))
}

// bytes returns the length of some records' texts, which is near their number of n-grams.
func (r *records) bytes(lo, hi int) (sum int) {
	for _, text := range r.texts[lo:hi] {
		sum += len(text)
	}
	return sum
}
