package backend

import (
	"maps"
	"slices"
)

// The search for a shared element gives up after this many steps.
const intersectionSteps = 1 << 12

// Intersects is a finer Overlaps: it is false for views that interleave without
// sharing an element, such as two columns of one matrix. Where that cannot be
// settled quickly, it is true.
func (a *Array) Intersects(b *Array) bool {
	if !a.Overlaps(b) {
		return false
	}
	aStart, _ := a.extent()
	_, bEnd := b.extent()
	size := a.Type.Size()
	if a.Type != b.Type || int(bEnd-aStart)%size != 0 {
		return true
	}
	// An element is shared if steps forward from a's first element and steps
	// back from b's last add up to the distance between the two.
	steps := map[int]int{}
	for _, view := range []*Array{a, b} {
		for axis, stride := range view.Strides {
			if stride > 0 {
				steps[stride] += view.Shape[axis] - 1
			}
		}
	}
	budget := intersectionSteps
	var reaches func(strides []int, distance, most int) bool
	reaches = func(strides []int, distance, most int) bool {
		if budget--; len(strides) == 0 || budget < 0 {
			return distance == 0 || budget < 0
		}
		stride := strides[len(strides)-1]
		most -= steps[stride] * stride
		for n := min(steps[stride], distance/stride); n >= 0 && distance-n*stride <= most; n-- {
			if reaches(strides[:len(strides)-1], distance-n*stride, most) {
				return true
			}
		}
		return false
	}
	return reaches(slices.Sorted(maps.Keys(steps)), int(bEnd-aStart)/size-1, a.Span()+b.Span()-2)
}
