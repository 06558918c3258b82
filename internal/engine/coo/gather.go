package coo

import "github.com/lacuna-sparse/lacuna/internal/run/call"

// Gather returns the given axes of the given entries, or of all for nil.
func (l *List) Gather(c call.Call, entries, axes []int, wide bool) (List, error) {
	count := l.Count
	if entries != nil {
		count = len(entries)
	}
	out, err := Raw(c, len(axes), count, wide)
	if err != nil {
		return out, err
	}
	return out, c.Ranges(count, GrainOf(len(axes)), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			entry := EntryAt(entries, i)
			for to, from := range axes {
				out.Set(i, to, l.At(entry, from))
			}
		}
	})
}

// EntryAt reads a list of entries in which nil stands for 0, 1, 2, ....
func EntryAt(entries []int, i int) int {
	if entries == nil {
		return i
	}
	return entries[i]
}

// Clone returns a copy, in 64 bits if wide is set and else in 32.
func (l *List) Clone(c call.Call, wide bool) (List, error) {
	return l.Gather(c, nil, AxesUpTo(l.Rank), wide)
}

// GatherValues fills dst with the given entries of src, or with all for nil.
// An entry has size values.
func GatherValues[V any](c call.Call, dst, src []V, entries []int, size int) error {
	if entries == nil || size == 0 {
		return c.Ranges(len(dst), Grain, func(_, lo, hi int) { copy(dst[lo:hi], src[lo:hi]) })
	}
	return c.Ranges(len(entries), GrainOf(size), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			if size == 1 {
				dst[i] = src[entries[i]]
			} else {
				copy(dst[i*size:][:size], src[entries[i]*size:])
			}
		}
	})
}

// CopyShifted copies src to the entries from start on, adding shift[axis] to each coordinate.
func (l *List) CopyShifted(c call.Call, start int, src *List, shift []int) error {
	return c.Ranges(src.Count, GrainOf(l.Rank), func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			for axis := range l.Rank {
				l.Set(start+entry, axis, src.At(entry, axis)+shift[axis])
			}
		}
	})
}
