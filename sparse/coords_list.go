package sparse

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// One task of a pass over a coordinate list touches about this many numbers.
const coordGrain = 1 << 16

// grainOf returns how many items of a given size make one such task.
func grainOf(size int) int { return max(1, coordGrain/max(1, size)) }

// A coordList holds count indices of rank coordinates each, one after another.
// They are in wide if that is not nil, and else in narrow.
type coordList struct {
	rank, count int
	narrow      []int32
	wide        []int64
}

// adoptCoords returns the list that aliases flat.
func adoptCoords[I Index](rank, count int, flat []I) coordList {
	l := coordList{rank: rank, count: count}
	switch flat := any(flat).(type) {
	case []int32:
		l.narrow = flat
	case []int64:
		if l.wide = flat; flat == nil {
			l.wide = []int64{}
		}
	}
	return l
}

// rawCoords returns a list whose coordinates are yet to be written.
func rawCoords(c call.Call, rank, count int, wide bool) (coordList, error) {
	l := coordList{rank: rank, count: count}
	n, err := c.Bytes(count, rank)
	if err != nil {
		return l, err
	}
	if wide {
		l.wide, err = call.Raw[int64](c, n)
	} else {
		l.narrow, err = call.Raw[int32](c, n)
	}
	return l, err
}

// needsWide reports whether an index of this shape can pass 32 bits.
func needsWide(shape []int) bool {
	return slices.ContainsFunc(shape, func(length int) bool { return length > math.MaxInt32 })
}

func passes32Bits[I Integer](x I) bool { return I(int32(x)) != x }

func (l *coordList) isWide() bool { return l.wide != nil }

func (l *coordList) indexType() element.Type {
	if l.isWide() {
		return element.Int64
	}
	return element.Int32
}

func (l *coordList) at(entry, axis int) int {
	if l.isWide() {
		return int(l.wide[entry*l.rank+axis])
	}
	return int(l.narrow[entry*l.rank+axis])
}

func (l *coordList) set(entry, axis, x int) {
	if l.isWide() {
		l.wide[entry*l.rank+axis] = int64(x)
	} else {
		l.narrow[entry*l.rank+axis] = int32(x)
	}
}

// index appends the coordinates of one entry to dst.
func (l *coordList) index(dst []int, entry int) []int {
	for axis := range l.rank {
		dst = append(dst, l.at(entry, axis))
	}
	return dst
}

// offset returns the sum of an entry's leading coordinates times their strides.
func (l *coordList) offset(entry int, strides []int) int {
	sum := 0
	for axis, stride := range strides {
		sum += stride * l.at(entry, axis)
	}
	return sum
}

// axesUpTo returns 0, 1, ..., n-1.
func axesUpTo(n int) []int {
	axes := make([]int, n)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// gather returns the given axes of the given entries, or of all for nil.
func (l *coordList) gather(c call.Call, entries, axes []int, wide bool) (coordList, error) {
	count := l.count
	if entries != nil {
		count = len(entries)
	}
	out, err := rawCoords(c, len(axes), count, wide)
	if err != nil {
		return out, err
	}
	return out, c.Ranges(count, grainOf(len(axes)), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			entry := entryAt(entries, i)
			for to, from := range axes {
				out.set(i, to, l.at(entry, from))
			}
		}
	})
}

// entryAt reads a list of entries in which nil stands for 0, 1, 2, ....
func entryAt(entries []int, i int) int {
	if entries == nil {
		return i
	}
	return entries[i]
}

func (l *coordList) clone(c call.Call, wide bool) (coordList, error) {
	return l.gather(c, nil, axesUpTo(l.rank), wide)
}

// checkRange names the first index that lies outside shape.
func (l *coordList) checkRange(c call.Call, shape []int) error {
	grain := grainOf(l.rank)
	return c.Try((l.count+grain-1)/grain, func(_, task int) error {
		lo, hi := task*grain, min(l.count, (task+1)*grain)
		var entry int
		if l.isWide() {
			entry = lo + countInRange(l.wide[lo*l.rank:hi*l.rank], shape, hi-lo)
		} else {
			entry = lo + countInRange(l.narrow[lo*l.rank:hi*l.rank], shape, hi-lo)
		}
		if entry == hi {
			return nil
		}
		return outOfRange(l.index(nil, entry), entry, shape)
	})
}

func outOfRange(index []int, entry int, shape []int) error {
	return fault.Errorf(fault.Invalid, "index %v of entry %d is out of range for shape %v", index, entry, shape)
}

// countInRange returns how many of count indices come before the first that is outside shape.
func countInRange[I Index](flat []I, shape []int, count int) int {
	for axis, length := range shape {
		for i := axis; i < count*len(shape); i += len(shape) {
			if uint64(flat[i]) >= uint64(length) {
				count = i / len(shape)
			}
		}
	}
	return count
}
