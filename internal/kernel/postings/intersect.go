package postings

import "math/bits"

// A Match is the positions of one document in two lists.
type Match struct{ A, B uint16 }

// Intersect returns the documents that two rising lists share, in order. The room must
// be longer than a.
func Intersect(room []Match, a, b []uint16) []Match {
	const vectorRatio, mergeRatio = 48, 6 // up to which each way beats looking up
	_ = room[len(a)]
	n, i, j := 0, 0, 0
	if len(a)*vectorRatio > len(b) {
		n, i, j = intersectVector(room, a, b)
	}
	switch {
	case len(b)-j > mergeRatio*(len(a)-i):
		for ; i < len(a) && j < len(b); i++ {
			if j += seek(b[j:], a[i]); j < len(b) && b[j] == a[i] {
				room[n], n = Match{uint16(i), uint16(j)}, n+1
			}
		}
	case len(a)-i > mergeRatio*(len(b)-j):
		for ; i < len(a) && j < len(b); j++ {
			if i += seek(a[i:], b[j]); i < len(a) && a[i] == b[j] {
				room[n], n = Match{uint16(i), uint16(j)}, n+1
			}
		}
	default:
		for i < len(a) && j < len(b) { // Which list is next cannot be predicted, so nothing branches on it.
			room[n] = Match{uint16(i), uint16(j)}
			gap := int(a[i]) - int(b[j])
			takeA, takeB := 1+-gap>>63, 1+gap>>63
			i, j, n = i+takeA, j+takeB, n+takeA&takeB
		}
	}
	return room[:n]
}

// seek returns the position of the first document from doc on, in a list that is not empty.
// Documents lie about evenly up to the window's end, so it gallops from a guess, and as a
// rule touches a cache line or two.
func seek(list []uint16, doc uint16) int {
	if doc <= list[0] {
		return 0
	}
	guess := int(uint32(doc-list[0]) * uint32(len(list)) / (Window - uint32(list[0])))
	lo, hi := guess, guess // list[lo] < doc ≤ list[hi], once they have moved
	for step := 16; list[lo] >= doc; step *= 2 {
		lo, hi = max(0, lo-step), lo
	}
	for step := 16; hi < len(list) && list[hi] < doc; step *= 2 {
		lo, hi = hi, min(len(list), hi+step)
	}
	for size := hi - lo; size > 1; size -= size / 2 {
		lo += size / 2 & ((int(list[lo+size/2]) - int(doc)) >> 63)
	}
	return lo + 1
}

// LookUp is [Intersect] with the documents of a bitmap.
func LookUp(room []Match, a []uint16, b Bitmap, ranks Ranks) []Match {
	n, b, ranks := 0, b[:BitmapBytes], ranks[:Words]
	for i, doc := range a {
		room[n].A = uint16(i)
		n += int(uint32(b[doc>>3]) >> (doc & 7) & 1)
	}
	for i, m := range room[:n] {
		doc := a[m.A]
		room[i].B = ranks[doc>>6] + uint16(bits.OnesCount64(b.Word(int(doc>>6))&(1<<(doc&63)-1)))
	}
	return room[:n]
}
