package entries

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A store is an array of words that takes four bytes for each while it can.
type store struct {
	narrow []uint32
	wide   []uint64
	isWide bool
}

func (s *store) at(i int) uint64 {
	if s.isWide {
		return s.wide[i]
	}
	return uint64(s.narrow[i])
}

func (s *store) set(i int, word uint64) {
	if s.isWide {
		s.wide[i] = word
	} else {
		s.narrow[i] = uint32(word)
	}
}

// resize gives the store room for so many words, and keeps the first used.
func (s *store) resize(c call.Call, used, room int, wide bool) (err error) {
	old := *s
	if *s = (store{isWide: wide}); !wide {
		s.narrow, err = call.Raw[uint32](c, room)
		copy(s.narrow, old.narrow[:used])
		return err
	}
	if s.wide, err = call.Raw[uint64](c, room); err != nil {
		return err
	}
	if old.isWide {
		copy(s.wide, old.wide[:used])
	} else {
		put(s, 0, old.narrow[:used])
	}
	return nil
}

// put writes words from position i on, and returns the union of their bits.
func put[W int | uint32 | uint64](s *store, i int, words []W) (union W) {
	if s.isWide {
		return convert(s.wide[i:], words)
	}
	return convert(s.narrow[i:], words)
}

func convert[U, W int | uint32 | uint64](dst []U, src []W) (union W) {
	dst = dst[:len(src)]
	for i, word := range src {
		dst[i] = U(word)
		union |= word
	}
	return union
}

// A List holds entries in the arrays that their tensor will have.
type List struct {
	c             call.Call
	rank, parts   int
	dtype         element.Type
	coords, words store
	count, room   int
	expected      int  // how many entries are likely to come in all, or 0
	untyped       bool // The text of its values will be read as float64.
}

// NewList returns an empty list of entries that have rank coordinates.
func NewList(c call.Call, rank int, t element.Type) *List {
	size := partOf(t).Size()
	return &List{c: c, rank: rank, parts: t.Size() / size, dtype: t, words: store{isWide: size == 8}}
}

// Len returns the number of entries.
func (l *List) Len() int { return l.count }

// Coord returns one coordinate of an entry.
func (l *List) Coord(entry, axis int) int { return int(l.coords.at(entry*l.rank + axis)) }

// SetCoord gives an entry a coordinate that is below Len or below its old one.
func (l *List) SetCoord(entry, axis, index int) { l.coords.set(entry*l.rank+axis, uint64(index)) }

// Expect says how many entries a header promises. The list grows towards that
// number, but only as entries come.
func (l *List) Expect(count int) { l.expected = count }

// Estimate expects the rest of a file of size bytes to be like the chunk that
// gave the batch. The size may be unknown.
func (l *List) Estimate(size int, chunk []byte, b *Batch) {
	const margin = 1.1
	if size > 0 && l.expected < l.count+len(b.Words) {
		l.expected = int(margin * float64(size) * float64(len(b.Words)) / float64(len(chunk)))
	}
}

// Reserve makes room for so many entries in all.
func (l *List) Reserve(room int) error {
	if room <= l.room {
		return nil
	}
	l.room = room
	if err := l.coords.resize(l.c, l.count*l.rank, room*l.rank, l.coords.isWide); err != nil {
		return err
	}
	return l.words.resize(l.c, l.count*l.parts, room*l.parts, l.words.isWide)
}

// Add appends a batch.
func (l *List) Add(b *Batch) error {
	need := l.count + len(b.Words)/l.parts
	if need > l.room {
		// Steps that end just at the expected size leave little garbage behind.
		room := l.expected
		for room/growth >= need {
			room /= growth
		}
		if room < need {
			room = max(need, l.room+l.room/2)
		}
		if err := l.Reserve(room); err != nil {
			return err
		}
	}
	if put(&l.coords, l.count*l.rank, b.Coords) > math.MaxInt32 && !l.coords.isWide {
		if err := l.widen(); err != nil {
			return err
		}
		put(&l.coords, l.count*l.rank, b.Coords)
	}
	put(&l.words, l.count*l.parts, b.Words)
	l.count = need
	return nil
}

const growth = 4

func (l *List) widen() error {
	if l.coords.isWide {
		return nil
	}
	return l.coords.resize(l.c, l.count*l.rank, l.room*l.rank, true)
}

// Extent returns the least shape that holds the entries.
func (l *List) Extent() []int {
	shape := make([]int, l.rank)
	for axis := range shape {
		length := 0
		for entry := range l.count {
			length = max(length, l.Coord(entry, axis)+1)
		}
		shape[axis] = length
	}
	return shape
}

// GuessBase takes coordinates to count from 1 unless one is 0. It returns that
// base, and makes them count from 0.
func (l *List) GuessBase() int {
	for i := range l.count * l.rank {
		if l.coords.at(i) == 0 {
			return 0
		}
	}
	for i := range l.count * l.rank {
		l.coords.set(i, l.coords.at(i)-1)
	}
	return 1
}
