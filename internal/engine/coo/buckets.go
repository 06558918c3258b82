package coo

import (
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Compressing a shuffled matrix is bound by memory, so each entry crosses it
// only twice. Its key is its row above its column. One pass deals the entries
// into buckets by the key's high bits, straight into the result's arrays, where
// the key's low bits borrow the slot of the column. A second pass sorts each
// bucket in the cache, sums its repeats and writes it back.
const (
	// Buckets get between this many entries and twice as many, on average: with
	// their scratch space they then fit the second-level cache.
	bucketEntries = 1 << 12
	// More buckets than this would make the first pass miss that cache.
	mostBuckets = 1 << 10
	// To keep keys to 32 bits, buckets may be this small and this many.
	leastNarrowEntries, mostNarrowBuckets = 1 << 9, 1 << 12
	// A matrix with a fuller bucket is left to the general sort, which can put
	// all threads on one crowded spot.
	fullestBucket = 1 << 21
)

// Buckets says how the entries of a matrix are dealt into buckets.
type Buckets struct {
	*radix.Partition
	list          *List
	Rows, Columns int
	weights       [2]uint64 // of the two coordinates in a key
	columnBits    int       // the bits of a key below its row
	lowBits       int       // the bits of a key below its bucket
}

// PlanBuckets counts a matrix's entries by bucket, with its rows along rowAxis. It returns
// nil where the keys are too long or too crowded for this method.
func PlanBuckets(c call.Call, l *List, shape []int, rowAxis int) (*Buckets, error) {
	p := &Buckets{list: l, Rows: shape[rowAxis], Columns: shape[1-rowAxis]}
	p.columnBits = bits.Len(uint(p.Columns - 1))
	if bits.Len(uint(p.Rows))+p.columnBits > 62 {
		return nil, nil
	}
	p.weights[rowAxis], p.weights[1-rowAxis] = 1<<p.columnBits, 1
	lastKey := (p.Rows-1)<<p.columnBits | (p.Columns - 1)
	p.lowBits = bits.Len(uint(lastKey / min(mostBuckets, 1+max(l.Count, p.Rows)/bucketEntries)))
	if lastKey>>32 < min(mostNarrowBuckets, l.Count/leastNarrowEntries) {
		p.lowBits = min(p.lowBits, 32)
	}
	var err error
	p.Partition, err = radix.Count(c, l.Count, lastKey>>p.lowBits+1, func(lo, hi int, counts []int) {
		if l.IsWide() {
			countBuckets(p, l.Wide[2*lo:2*hi], counts)
		} else {
			countBuckets(p, l.Narrow[2*lo:2*hi], counts)
		}
	})
	if err != nil || p.Largest() > fullestBucket || p.lowBits+bits.Len(uint(p.Largest())) > 64 {
		return nil, err
	}
	return p, nil
}

// HasNarrowKeys reports whether SortBuckets can do with 32 bits.
func (p *Buckets) HasNarrowKeys() bool { return p.lowBits <= 32 }

func countBuckets[I element.Index](p *Buckets, coords []I, counts []int) {
	first, second, shift := p.weights[0], p.weights[1], p.lowBits&63
	for i := 1; i < len(coords); i += 2 {
		counts[(uint64(coords[i-1])*first+uint64(coords[i])*second)>>shift]++
	}
}

func dealEntries[T element.Any, I, K element.Index](p *Buckets, keys []K, dst []T, coords []I, src []T, next []int) {
	first, second, shift := p.weights[0], p.weights[1], p.lowBits&63
	dst = dst[:len(keys)]
	for i, v := range src {
		key := uint64(coords[2*i])*first + uint64(coords[2*i+1])*second
		at := next[key>>shift]
		next[key>>shift] = at + 1
		keys[at], dst[at] = K(key), v
	}
}

// WastesMemory reports whether repeats left so much of an array unused that it
// is worth a copy.
func WastesMemory(used, allocated int) bool { return used < allocated-allocated/4 }

// SortBuckets carries out a plan, once, for the entries whose values are src. It returns the
// compressed rows, and writes their values at the start of values, which is as long as src.
func SortBuckets[K element.Index, T element.Any](c call.Call, p *Buckets, values, src []T) ([]K, []K, error) {
	pointers, err := call.Raw[K](c, p.Rows+1)
	if err != nil {
		return nil, nil, err
	}
	keys, err := call.Raw[K](c, len(values))
	if err != nil {
		return nil, nil, err
	}
	err = p.Place(c, func(lo, hi int, next []int) {
		if l := p.list; l.IsWide() {
			dealEntries(p, keys, values, l.Wide[2*lo:2*hi], src[lo:hi], next)
		} else {
			dealEntries(p, keys, values, l.Narrow[2*lo:2*hi], src[lo:hi], next)
		}
	})
	if err != nil {
		return nil, nil, err
	}

	kept := make([]int, len(p.Starts)-1)
	scratch := make([]bucketScratch[T], c.Threads())
	err = c.Try(len(kept), func(worker, bucket int) error {
		lo, hi := p.Starts[bucket], p.Starts[bucket+1]
		s := &scratch[worker]
		if err := s.reserve(c, hi-lo, p.Largest); err != nil {
			return err
		}
		kept[bucket] = finishBucket(p, s, bucket, rowEnds(p, pointers, bucket), keys[lo:hi], values[lo:hi])
		return nil
	})
	if err != nil {
		return nil, nil, err
	}

	// Close the gaps that repeats have left.
	pointers[0] = 0
	nnz := 0
	for bucket, n := range kept {
		if lo := p.Starts[bucket]; lo != nnz {
			copy(keys[nnz:], keys[lo:lo+n])
			copy(values[nnz:], values[lo:lo+n])
			ends := rowEnds(p, pointers, bucket)
			for i := range ends {
				ends[i] -= K(lo - nnz)
			}
		}
		nnz += n
		if p.splitsRows() {
			pointers[bucket>>(p.columnBits-p.lowBits)+1] = K(nnz)
		}
	}
	if WastesMemory(nnz, len(keys)) {
		indices, err := call.Raw[K](c, nnz)
		copy(indices, keys)
		return pointers, indices, err
	}
	return pointers, keys[:nnz:nnz], nil
}

// splitsRows reports whether a bucket holds only part of a row.
func (p *Buckets) splitsRows() bool { return p.lowBits < p.columnBits }

// rowEnds returns the pointers to the ends of a bucket's rows. A bucket that
// holds only part of a row gets a dummy.
func rowEnds[K element.Index](p *Buckets, pointers []K, bucket int) []K {
	if p.splitsRows() {
		return make([]K, 1)
	}
	rows := 1 << (p.lowBits - p.columnBits)
	return pointers[1+bucket*rows : 1+min(p.Rows, (bucket+1)*rows)]
}

// bucketScratch is one worker's room for a bucket.
type bucketScratch[T element.Any] struct {
	words  []uint64 // two for each entry
	values []T
}

func (s *bucketScratch[T]) reserve(c call.Call, n int, largest func() int) (err error) {
	if n <= len(s.values) {
		return nil
	}
	n = min(2*n, largest())
	if s.words, err = call.Raw[uint64](c, 2*n); err == nil {
		s.values, err = call.Raw[T](c, n)
	}
	return err
}

// finishBucket sorts a bucket, sums its repeats, turns its keys into columns and
// writes the ends of its rows. It returns the number of entries that remain.
func finishBucket[T element.Any, K element.Index](
	p *Buckets, s *bucketScratch[T], bucket int, ends, keys []K, values []T,
) int {
	slotBits := bits.Len(uint(len(keys))) & 63
	words := sortKeys(p, s.words, keys, slotBits)
	saved := s.values[:copy(s.values, values)]
	clear(ends)

	start, columnBits := p.Starts[bucket], p.columnBits&63
	slotMask, columnMask := uint64(1)<<slotBits-1, uint64(1)<<columnBits-1
	high := uint64(bucket) << p.lowBits & columnMask
	n, last := 0, ^uint64(0)
	for _, w := range words {
		key, v := w>>slotBits, saved[w&slotMask]
		if key == last {
			values[n-1] += v
			continue
		}
		keys[n], values[n], last = K(key&columnMask|high), v, key
		n++
		ends[key>>columnBits] = K(n)
	}
	end := K(0)
	for row, e := range ends {
		end = max(end, e)
		ends[row] = K(start) + end
	}
	return n
}

// sortKeys returns the low bits of the keys in order, each above its old slot.
func sortKeys[K element.Index](p *Buckets, scratch []uint64, keys []K, slotBits int) []uint64 {
	words, lowMask := scratch[:len(keys)], uint64(1)<<p.lowBits-1
	for i, key := range keys {
		words[i] = uint64(key)&lowMask<<(slotBits&63) | uint64(i)
	}
	// Entries that come sorted the other way, as in most files, only need their
	// rows sorted.
	sortedBits := min(p.columnBits, p.lowBits)
	mask := uint64(1)<<(sortedBits+slotBits) - 1
	for i := 1; i < len(words) && sortedBits > 0; i++ {
		if words[i-1]&mask > words[i]&mask {
			sortedBits = 0
		}
	}
	return radix.Serial(words, scratch[len(keys):2*len(keys)], slotBits+sortedBits, slotBits+p.lowBits)
}
