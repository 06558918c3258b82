package text

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// classes sorts a run of rows into classes of equal ones, in the order of their
// first rows. A search takes one row for each, so that repeats cost it nothing.
// Empty rows match nothing, and are in no class.
type classes struct {
	starts  []int // of each class in members, and then their end
	members []int // counted from the run's start, in order within a class
	classOf []int // by row of the run, or -1
	firsts  []int // each class's first row in the corpus
}

func (k *classes) len() int               { return len(k.firsts) }
func (k *classes) rowsOf(class int) []int { return k.members[k.starts[class]:k.starts[class+1]] }

func (all *corpus) classify(from, to int) (_ *classes, err error) {
	firstOf, distinct, err := firstEquals(all.c, to-from,
		func(i int) uint64 { return all.hash(from + i) }, func(i, j int) bool { return all.equal(from+i, from+j) })
	if err != nil {
		return nil, err
	}
	var k classes
	if k.classOf, err = call.Make[int](all.c, to-from); err != nil {
		return nil, err
	}
	if k.firsts, err = call.Grow(all.c, k.firsts, distinct); err != nil {
		return nil, err
	}
	for i, first := range firstOf {
		if int(first) < i {
			k.classOf[i] = k.classOf[first]
		} else if columns, _ := all.row(from + i); len(columns) == 0 {
			k.classOf[i] = -1
		} else {
			k.classOf[i], k.firsts = k.len(), append(k.firsts, from+i)
		}
	}
	k.starts, k.members, err = bucket(all.c, k.classOf, k.len())
	return &k, err
}

// firstEquals returns, for each of n items, the first that equals it, and how many are the first.
// Unlike a map it takes its memory once, and so leaves the collector little.
func firstEquals(c call.Call, n int, hash func(i int) uint64, equal func(i, j int) bool) (firstOf []int32, distinct int, err error) {
	if n >= math.MaxInt32 {
		return nil, 0, c.Errorf(fault.TooLarge, "the lists are too large: they have %d rows", n)
	}
	slots, err := call.Make[int32](c, 2*n) // Open addressing; each holds an item plus 1.
	if err != nil {
		return nil, 0, err
	}
	if firstOf, err = call.Raw[int32](c, n); err != nil {
		return nil, 0, err
	}
	for i := range firstOf {
		at, _ := bits.Mul64(hash(i), uint64(len(slots)))
		for slots[at] != 0 && !equal(i, int(slots[at])-1) {
			if at++; at == uint64(len(slots)) {
				at = 0
			}
		}
		if slots[at] == 0 {
			slots[at], distinct = int32(i+1), distinct+1
		}
		firstOf[i] = slots[at] - 1
	}
	return firstOf, distinct, nil
}

func (all *corpus) hash(row int) (sum uint64) {
	columns, values := all.row(row)
	for e, column := range columns {
		sum = mix(sum ^ uint64(column)<<32 ^ uint64(math.Float32bits(values[e])))
	}
	return sum
}

func (all *corpus) equal(a, b int) bool {
	aColumns, aValues := all.row(a)
	bColumns, bValues := all.row(b)
	return slices.Equal(aColumns, bColumns) && slices.Equal(aValues, bValues)
}

// bucket lists the items of each of n buckets in order, leaving out those of -1.
func bucket(c call.Call, bucketOf []int, n int) (starts, items []int, err error) {
	if starts, err = call.Make[int](c, n+2); err != nil {
		return nil, nil, err
	}
	for _, b := range bucketOf {
		if b >= 0 {
			starts[b+2]++
		}
	}
	for b := range n {
		starts[b+2] += starts[b+1]
	}
	if items, err = call.Make[int](c, starts[n+1]); err != nil {
		return nil, nil, err
	}
	for item, b := range bucketOf {
		if b >= 0 {
			items[starts[b+1]] = item
			starts[b+1]++
		}
	}
	return starts[:n+1], items, nil
}
