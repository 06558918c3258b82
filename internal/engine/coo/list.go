// Package coo has the algorithms on lists of coordinates: ordering, grouping and
// summing them, selecting, reshaping and contracting, and the ways to and from
// compressed rows. Values lie in plain slices beside a [List], entry after entry.
// Callers check shapes and axes. No result depends on the number of threads.
package coo

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Grain is about how many numbers one task of a pass over a list touches.
const Grain = 1 << 16

// GrainOf returns how many items of a given size make one such task.
func GrainOf(size int) int { return max(1, Grain/max(1, size)) }

// A List holds Count indices of Rank coordinates each, one after another.
// They are in Wide if that is not nil, and else in Narrow.
type List struct {
	Rank, Count int
	Narrow      []int32
	Wide        []int64
}

// Adopt returns the list that aliases flat.
func Adopt[I element.Index](rank, count int, flat []I) List {
	l := List{Rank: rank, Count: count}
	switch flat := any(flat).(type) {
	case []int32:
		l.Narrow = flat
	case []int64:
		if l.Wide = flat; flat == nil {
			l.Wide = []int64{}
		}
	}
	return l
}

// Raw returns a list whose coordinates are yet to be written.
func Raw(c call.Call, rank, count int, wide bool) (List, error) {
	l := List{Rank: rank, Count: count}
	n, err := c.Bytes(count, rank)
	if err != nil {
		return l, err
	}
	if wide {
		l.Wide, err = call.Raw[int64](c, n)
	} else {
		l.Narrow, err = call.Raw[int32](c, n)
	}
	return l, err
}

// NeedsWide reports whether an index of this shape can pass 32 bits.
func NeedsWide(shape []int) bool {
	return slices.ContainsFunc(shape, func(length int) bool { return length > math.MaxInt32 })
}

// IsWide reports whether the coordinates have 64 bits.
func (l *List) IsWide() bool { return l.Wide != nil }

// IndexType returns the type of a stored coordinate.
func (l *List) IndexType() element.Type {
	if l.IsWide() {
		return element.Int64
	}
	return element.Int32
}

// At returns the coordinate of an entry along an axis.
func (l *List) At(entry, axis int) int {
	if l.IsWide() {
		return int(l.Wide[entry*l.Rank+axis])
	}
	return int(l.Narrow[entry*l.Rank+axis])
}

// Set writes a coordinate, which must fit the list's type.
func (l *List) Set(entry, axis, x int) {
	if l.IsWide() {
		l.Wide[entry*l.Rank+axis] = int64(x)
	} else {
		l.Narrow[entry*l.Rank+axis] = int32(x)
	}
}

// Index appends the coordinates of one entry to dst.
func (l *List) Index(dst []int, entry int) []int {
	for axis := range l.Rank {
		dst = append(dst, l.At(entry, axis))
	}
	return dst
}

// Offset returns the sum of an entry's leading coordinates times their strides.
func (l *List) Offset(entry int, strides []int) int {
	sum := 0
	for axis, stride := range strides {
		sum += stride * l.At(entry, axis)
	}
	return sum
}

// AxesUpTo returns 0, 1, ..., n-1.
func AxesUpTo(n int) []int {
	axes := make([]int, n)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// CheckRange names the first index that lies outside shape.
func (l *List) CheckRange(c call.Call, shape []int) error {
	grain := GrainOf(l.Rank)
	return c.Try((l.Count+grain-1)/grain, func(_, task int) error {
		lo, hi := task*grain, min(l.Count, (task+1)*grain)
		var entry int
		if l.IsWide() {
			entry = lo + countInRange(l.Wide[lo*l.Rank:hi*l.Rank], shape, hi-lo)
		} else {
			entry = lo + countInRange(l.Narrow[lo*l.Rank:hi*l.Rank], shape, hi-lo)
		}
		if entry == hi {
			return nil
		}
		return OutOfRange(l.Index(nil, entry), entry, shape)
	})
}

// OutOfRange returns the error for an index that lies outside shape.
func OutOfRange(index []int, entry int, shape []int) error {
	return fault.Errorf(fault.Invalid, "index %v of entry %d is out of range for shape %v", index, entry, shape)
}

// countInRange returns how many of count indices come before the first that is outside shape.
func countInRange[I element.Index](flat []I, shape []int, count int) int {
	for axis, length := range shape {
		for i := axis; i < count*len(shape); i += len(shape) {
			if uint64(flat[i]) >= uint64(length) {
				count = i / len(shape)
			}
		}
	}
	return count
}
