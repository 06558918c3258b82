package prefix

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// A Line is one cache line of a sketch, which bounds a row's amplitudes in 16 bits
// each. Assembly relies on this layout.
type Line struct {
	// Only a sketch's first line has these.
	row          int32
	scale, lines uint16
	// Each is a slot, below a level by which to multiply the scale.
	entries [lineEntries]uint16
}

// Slots is the number of hash values of a column. Slot s has the plane s % Planes.
const Slots = 1 << 10

const (
	lineEntries   = 28
	mostLevel     = 1<<16/Slots - 1
	scaleUnit     = 1 << 21 // so that amplitudes up to 1.9 fit
	weightUnit    = 1 << 16
	longestSketch = 1024 // entries
)

// Lines returns the size of a sketch for so many entries. A very long row gets an
// empty one, which bounds nothing.
func Lines(entries int) int {
	if entries > longestSketch {
		return 1
	}
	return (entries + lineEntries - 1) / lineEntries
}

// A Ref is twice the first line of a sketch, plus 1 if it has more.
type Ref = uint32

// MostLines is how many lines Refs can address.
const MostLines = math.MaxInt32

// RefTo returns the Ref of a sketch.
func RefTo(first, lines int) Ref { return Ref(2*first + min(max(lines-1, 0), 1)) }

// Draw writes the sketch of a row with some amplitudes, of which peak is the largest.
// It is empty where they do not fit.
func Draw(sketch []Line, row int32, slots []uint16, amplitudes []float64, peak float64) {
	clear(sketch)
	lines := (len(slots) + lineEntries - 1) / lineEntries
	if sketch[0].row = row; lines > len(sketch) {
		return
	}
	sketch[0].scale, sketch[0].lines = uint16(peak*(float64(scaleUnit)/mostLevel))+1, uint16(lines)
	perLevel := scaleUnit / float64(sketch[0].scale)
	for line := range lines {
		entries, first := &sketch[line].entries, line*lineEntries
		for i, amplitude := range amplitudes[first:min(first+lineEntries, len(amplitudes))] {
			entries[i] = min(uint16(amplitude*perLevel)+1, mostLevel)*Slots + slots[first+i]
		}
	}
}

// A Query holds a vector of length at most 1 by slot. Assembly relies on this layout.
type Query struct {
	// They are rounded up. Fewer than 2^31 sum to less than 2^32, and a sketch
	// multiplies that by less than 2^32.
	weights [Slots]uint64
	// A summary that fits in vector registers. For each bucket, which is the low bits
	// of a slot, it has a bit for each of its slots in use, and the largest weight.
	used    [Slots / buckets / 8][buckets]uint8
	largest [buckets]uint8
	shift   uint64 // of those weights
	slots   []uint16
}

const buckets = 64

// Set replaces the vector.
func (q *Query) Set(slots []uint16, amplitudes []float64) {
	for _, slot := range q.slots {
		q.weights[slot%Slots] = 0
	}
	q.slots, q.used, q.largest = append(q.slots[:0], slots...), [len(q.used)][buckets]uint8{}, [buckets]uint8{}
	most := uint64(0)
	for i, slot := range slots {
		q.weights[slot%Slots] += uint64(int64(amplitudes[i]*weightUnit)) + 1
		most = max(most, q.weights[slot%Slots])
	}
	q.shift = uint64(bits.Len64(most / math.MaxUint8))
	for _, slot := range slots {
		q.used[slot/buckets/8%2][slot%buckets] |= 1 << (slot / buckets % 8)
		q.largest[slot%buckets] = max(q.largest[slot%buckets], uint8(q.weights[slot%Slots]>>(q.shift&63))+1)
	}
}

// A Hit is a row whose sketch has passed. Assembly relies on this layout.
type Hit struct {
	Product uint64
	Row     int32
}

// Bound returns a bound on the product of the row with the query.
func (h Hit) Bound() float64 { return float64(h.Product) / (scaleUnit * weightUnit) }

// Verify returns the sketches whose product with the query may exceed a positive
// threshold, in order. The array hits is at least as long as refs.
func (q *Query) Verify(hits []Hit, sketches []Line, refs []Ref, threshold float64) []Hit {
	least := uint64(min(threshold, 1<<20) * (scaleUnit * weightUnit))
	if len(refs) > 0 && kernel.Vectorized() {
		return hits[:q.verifyVector(hits[:len(refs)], sketches, refs, least)]
	}
	hits = hits[:0]
	for _, ref := range refs {
		first, sum := &sketches[ref/2], uint64(0)
		for line := range Ref(first.lines) {
			for _, entry := range &sketches[ref/2+line].entries {
				sum += q.weights[entry%Slots] * uint64(entry/Slots)
			}
		}
		if sum *= uint64(first.scale); first.lines == 0 {
			sum = math.MaxUint64
		}
		if sum > least {
			hits = append(hits, Hit{sum, first.row})
		}
	}
	return hits
}

// AsLines returns the memory of words as lines.
func AsLines(words []uint64) []Line {
	return unsafe.Slice((*Line)(unsafe.Pointer(unsafe.SliceData(words))), len(words)/LineWords)
}

// LineWords is the size of a Line.
const LineWords = 8

// Read returns the entries of the sketch at the start of some lines, from the first
// that has a given slot on. It reuses the memory of slots and amplitudes.
func Read(slots []uint16, amplitudes []float64, sketch []Line, from uint16) ([]uint16, []float64) {
	scale, most := float64(sketch[0].scale)/scaleUnit, int(sketch[0].lines)*lineEntries
	slots, amplitudes = slices.Grow(slots[:0], most)[:most], slices.Grow(amplitudes[:0], most)[:most]
	n, step := 0, 0
	for line := range sketch[0].lines {
		for _, entry := range &sketch[line].entries {
			if entry == 0 {
				break
			}
			if entry%Slots == from {
				step = 1
			}
			slots[n], amplitudes[n] = entry%Slots, float64(int(entry/Slots))*scale
			n += step
		}
	}
	return slots[:n], amplitudes[:n]
}

// Row returns the number that the sketch which begins with this line was drawn with.
func (l *Line) Row() int32 { return l.row }
