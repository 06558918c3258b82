package text

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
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

func (all *corpus) classify(from, to int) (*classes, error) {
	classOf, err := call.Make[int](all.c, to-from)
	if err != nil {
		return nil, err
	}
	k, byHash := classes{classOf: classOf}, map[uint64]int{}
	for i := range classOf {
		if columns, _ := all.row(from + i); len(columns) == 0 {
			classOf[i] = -1
			continue
		}
		hash := all.hash(from + i)
		class, seen := byHash[hash]
		for seen && !all.equal(from+i, k.firsts[class]) {
			hash++
			class, seen = byHash[hash]
		}
		if !seen {
			if err := k.makeRoom(all.c); err != nil {
				return nil, err
			}
			class, byHash[hash] = k.len(), k.len()
			k.firsts = append(k.firsts, from+i)
		}
		classOf[i] = class
	}
	k.starts, k.members, err = bucket(all.c, classOf, k.len())
	return &k, err
}

// makeRoom makes room for one more class, and for its share of the map that finds it.
func (k *classes) makeRoom(c call.Call) (err error) {
	const run, mapBytes = 256, 256 // well above the average, since a map doubles in a burst
	if k.len()%run == run-1 {
		err = c.Afford(run, mapBytes)
	}
	if err == nil {
		k.firsts, err = call.Grow(c, k.firsts, 1)
	}
	return err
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
