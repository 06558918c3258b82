package text

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// A corpus is the rows of the strings that are compared.
type corpus struct {
	c                 call.Call
	matrix            *sparse.Compressed[float32]
	pointers, columns []int32
	values            []float32
}

func newCorpus(c call.Call, texts []string, opts []lacuna.Option) (_ *corpus, err error) {
	all := &corpus{c: c}
	if _, all.matrix, err = fit[float32](c, texts, false, append(silent(opts), TFIDF(), DropUnknown())); err != nil {
		return nil, err
	}
	if all.pointers, all.columns, err = sparse.UnsafeIndices[int32](all.matrix.Pattern()); err != nil {
		return nil, c.Errorf(fault.TooLarge, "the lists are too large: they have %d n-grams", all.matrix.NNZ())
	}
	all.values, err = all.matrix.UnsafeValues()
	return all, c.Wrap(err)
}

// silent returns a copy of opts for a step whose progress is not reported.
func silent(opts []lacuna.Option) []lacuna.Option {
	return append(opts[:len(opts):len(opts)], lacuna.Progress(nil))
}

func (all *corpus) row(i int) (columns []int32, values []float32) {
	from, to := all.pointers[i], all.pointers[i+1]
	return all.columns[from:to], all.values[from:to]
}

// limits returns the call's threads and memory limit, as options for its steps.
func (all *corpus) limits() []lacuna.Option {
	return []lacuna.Option{lacuna.Threads(all.c.Threads()), lacuna.MemoryLimit(all.c.Limit())}
}

func (all *corpus) searching() []lacuna.Option { return append(all.limits(), distance.Overlapping()) }

func (all *corpus) gather(rows []int) (*sparse.Compressed[float32], error) {
	return all.matrix.GatherRows(all.c.Context(), rows, all.limits()...)
}

func (all *corpus) index(rows []int) (*distance.Index[float32], error) {
	data, err := all.gather(rows)
	if err != nil {
		return nil, err
	}
	return distance.NewIndex(all.c.Context(), data, distance.Cosine, all.limits()...)
}

// classes sorts a run of rows into classes of equal ones, in the order of their
// first rows. A search takes one row for each, so that repeats cost it nothing.
// Empty rows match nothing, and are in no class.
type classes struct {
	starts  []int // of each class in members, and then their end
	members []int // counted from the run's start, in order within a class
	firsts  []int // each class's first row in the corpus
}

func (k *classes) len() int               { return len(k.firsts) }
func (k *classes) rowsOf(class int) []int { return k.members[k.starts[class]:k.starts[class+1]] }

func (all *corpus) classify(from, to int) (*classes, error) {
	classOf, err := call.Make[int](all.c, to-from)
	if err != nil {
		return nil, err
	}
	k, byHash := classes{}, map[uint64]int{}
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
			class, byHash[hash] = k.len(), k.len()
			k.firsts = append(k.firsts, from+i)
		}
		classOf[i] = class
	}
	k.starts, k.members, err = bucket(all.c, classOf, k.len())
	return &k, err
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
