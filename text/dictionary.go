package text

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A dictionary numbers terms in the order of their first use. Unlike a map, it
// allocates nothing for a term, and finds a short one by comparing one word.
type dictionary struct {
	slots []slot // open addressing; a power of two, at most half full
	text  []byte // the terms, end to end
	ends  []int
}

type slot struct {
	key    uint64 // 0 if the slot is free
	number int32
}

const (
	keyBytes = 8
	hashed   = 1 << 63 // marks the key of a term too long to be its own
)

// Random seeds keep crafted strings from colliding. No result depends on them.
var (
	seed       = maphash.MakeSeed()
	multiplier = rand.Uint64() | 1
)

// mix makes the high bits of a word depend on all of them.
func mix(word uint64) uint64 {
	high, low := bits.Mul64(word, multiplier)
	return (high ^ low) * 0x9e3779b97f4a7c15
}

// keyOf returns a short term's bytes and length, or a long term's hash.
func keyOf(term []byte) uint64 {
	if len(term) >= keyBytes {
		return maphash.Bytes(seed, term) | hashed
	}
	var word uint64
	if cap(term) >= keyBytes {
		word = binary.LittleEndian.Uint64(term[:keyBytes]) & (1<<(8*len(term)) - 1)
	} else {
		for i, char := range term {
			word |= uint64(char) << (8 * i)
		}
	}
	return word | uint64(len(term)+1)<<56
}

func (d *dictionary) len() int { return len(d.ends) }

func (d *dictionary) term(number int) []byte {
	if number == 0 {
		return d.text[:d.ends[0]]
	}
	return d.text[d.ends[number-1]:d.ends[number]]
}

// slotOf returns the slot that has a term, or else the one that would.
func (d *dictionary) slotOf(key uint64, term []byte) *slot {
	for i := mix(key) >> 32; ; i++ {
		s := &d.slots[i&uint64(len(d.slots)-1)]
		if s.key == 0 || s.key == key && (key < hashed || bytes.Equal(term, d.term(int(s.number)))) {
			return s
		}
	}
}

// find returns a term's number, if it has one.
func (d *dictionary) find(term []byte) (number int, ok bool) {
	if len(d.slots) == 0 {
		return 0, false
	}
	s := d.slotOf(keyOf(term), term)
	return int(s.number), s.key != 0
}

// add returns a term's number, which for a new term is the former len.
func (d *dictionary) add(c *call.Call, term []byte) (number int, err error) {
	if 2*d.len() >= len(d.slots) {
		if err := d.grow(*c); err != nil {
			return 0, err
		}
	}
	key := keyOf(term)
	s := d.slotOf(key, term)
	if s.key == 0 {
		if d.text, err = call.Grow(*c, d.text, len(term)+keyBytes); err != nil {
			return 0, err
		}
		*s = slot{key, int32(d.len())}
		d.text = append(d.text, term...)
		d.ends = append(d.ends, len(d.text))
	}
	return int(s.number), nil
}

func (d *dictionary) grow(c call.Call) error {
	const fewestSlots = 64
	if d.len() > math.MaxInt32/2 {
		return c.Errorf(fault.TooLarge, "the vocabulary is too large: it has over %d terms", math.MaxInt32/2)
	}
	slots, err := call.Make[slot](c, max(fewestSlots, 2*len(d.slots)))
	if err != nil {
		return err
	}
	if d.ends, err = call.Grow(c, d.ends, len(slots)/2-d.len()); err != nil {
		return err
	}
	d.slots, slots = slots, d.slots
	for _, s := range slots {
		if s.key != 0 {
			*d.slotOf(s.key, d.term(int(s.number))) = s
		}
	}
	return nil
}

func (d *dictionary) reset() {
	clear(d.slots)
	d.text, d.ends = d.text[:0], d.ends[:0]
}
