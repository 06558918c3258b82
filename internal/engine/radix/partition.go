package radix

import "github.com/lacuna-sparse/lacuna/internal/run/call"

// One task reads at least this many items, and this many for each bucket, which
// keeps the table of counts small and the runs that it writes long.
const leastPart, leastRun = 1 << 16, 128

// A Partition moves items into buckets, in parallel and keeping their order
// within each bucket. The caller supplies both loops, so the items can be anything.
type Partition struct {
	// Starts has the number of items before each bucket, and then their total.
	Starts []int

	part int   // the items of one task
	next []int // for each task and bucket, where the task's next item goes
}

// Count plans the partition of n items. For ranges of them, count must add one
// to the counter of each item's bucket.
func Count(c call.Call, n, buckets int, count func(lo, hi int, counts []int)) (*Partition, error) {
	p := &Partition{Starts: make([]int, buckets+1), part: max(leastPart, leastRun*buckets)}
	p.Starts[buckets] = n
	var err error
	if p.next, err = call.Make[int](c, (n+p.part-1)/p.part*buckets); err != nil {
		return nil, err
	}
	if err := p.Place(c, count); err != nil {
		return nil, err
	}
	sum := 0
	for bucket := range buckets {
		p.Starts[bucket] = sum
		for i := bucket; i < len(p.next); i += buckets {
			p.next[i], sum = sum, sum+p.next[i]
		}
	}
	return p, nil
}

// Largest returns the number of items in the fullest bucket.
func (p *Partition) Largest() int {
	largest := 0
	for bucket, end := range p.Starts[1:] {
		largest = max(largest, end-p.Starts[bucket])
	}
	return largest
}

// Place carries the partition out, once. For ranges of the items, place must
// move each in turn to next[bucket] and add one to that.
func (p *Partition) Place(c call.Call, place func(lo, hi int, next []int)) error {
	buckets := len(p.Starts) - 1
	return c.Ranges(p.Starts[buckets], p.part, func(_, lo, hi int) {
		place(lo, hi, p.next[lo/p.part*buckets:][:buckets])
	})
}
