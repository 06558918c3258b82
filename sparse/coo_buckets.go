package sparse

import (
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Compressing a shuffled matrix is bound by memory, so each entry crosses it
// only twice. Its key is its line above its index. One pass deals the entries
// into buckets by the key's high bits, straight into the result's arrays, where
// the key's low bits borrow the place of the index. A second pass sorts each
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

// A bucketPlan says how the entries of a matrix are dealt into buckets.
type bucketPlan struct {
	*radix.Partition
	lines, width int
	weights      [2]uint64 // of the row and the column in a key
	indexBits    int       // the bits of a key below its line
	lowBits      int       // the bits of a key below its bucket
}

// planBuckets counts a matrix's entries by bucket. It returns nil where the
// keys are too long or too crowded for this method.
func planBuckets(c call.Call, s *cooStructure, layout Layout) (*bucketPlan, error) {
	l := &s.coords
	p := &bucketPlan{}
	p.lines, p.width = layout.orient(s.shape[0], s.shape[1])
	p.indexBits = bits.Len(uint(p.width - 1))
	if bits.Len(uint(p.lines))+p.indexBits > 62 {
		return nil, nil
	}
	row, column := layout.orient(1<<p.indexBits, 1)
	p.weights = [2]uint64{uint64(row), uint64(column)}
	lastKey := (p.lines-1)<<p.indexBits | (p.width - 1)
	p.lowBits = bits.Len(uint(lastKey / min(mostBuckets, 1+max(l.count, p.lines)/bucketEntries)))
	if lastKey>>32 < min(mostNarrowBuckets, l.count/leastNarrowEntries) {
		p.lowBits = min(p.lowBits, 32)
	}
	var err error
	p.Partition, err = radix.Count(c, l.count, lastKey>>p.lowBits+1, func(lo, hi int, counts []int) {
		if l.isWide() {
			countBuckets(p, l.wide[2*lo:2*hi], counts)
		} else {
			countBuckets(p, l.narrow[2*lo:2*hi], counts)
		}
	})
	if err != nil || p.Largest() > fullestBucket || p.lowBits+bits.Len(uint(p.Largest())) > 64 {
		return nil, err
	}
	return p, nil
}

func countBuckets[I Index](p *bucketPlan, coords []I, counts []int) {
	row, column, shift := p.weights[0], p.weights[1], p.lowBits&63
	for i := 1; i < len(coords); i += 2 {
		counts[(uint64(coords[i-1])*row+uint64(coords[i])*column)>>shift]++
	}
}

func dealEntries[T tensor.Element, I, K Index](p *bucketPlan, keys []K, dst []T, coords []I, src []T, next []int) {
	row, column, shift := p.weights[0], p.weights[1], p.lowBits&63
	dst = dst[:len(keys)]
	for i, v := range src {
		key := uint64(coords[2*i])*row + uint64(coords[2*i+1])*column
		at := next[key>>shift]
		next[key>>shift] = at + 1
		keys[at], dst[at] = K(key), v
	}
}

// compressBuckets carries out a plan for a held matrix.
func (e *erasedCOO) compressBuckets(c call.Call, p *bucketPlan, layout Layout, index element.Type) (*erased, error) {
	var pattern *Pattern
	dealt, err := makeCOO(c, e.device(), e.values.Type, e.cooStructure, func(values *backend.Array) (err error) {
		pattern, err = bucketSorts[e.values.Type](c, p, e, values, index)
		return err
	})
	if err != nil {
		return nil, err
	}
	kept := backend.RowMajor(dealt.values.Buffer, e.values.Type, 0, []int{pattern.nnz})
	out := &erased{matrixStructure(layout, pattern), kept}
	if !wastesMemory(pattern.nnz, e.coords.count) {
		return out, nil
	}
	defer dealt.values.Buffer.Free()
	return out.copyTo(c, e.device())
}

var bucketSorts = [...]func(call.Call, *bucketPlan, *erasedCOO, *backend.Array, element.Type) (*Pattern, error){
	element.Float32: sortValues[float32], element.Float64: sortValues[float64],
	element.Int32: sortValues[int32], element.Int64: sortValues[int64],
	element.Complex64: sortValues[complex64], element.Complex128: sortValues[complex128],
}

// sortValues is sortBuckets with the narrowest keys that will do.
func sortValues[T tensor.Element](
	c call.Call, p *bucketPlan, e *erasedCOO, values *backend.Array, index element.Type,
) (*Pattern, error) {
	if index == element.Int32 && p.lowBits <= 32 {
		return sortBuckets[T, int32](c, p, e, backend.Host[T](values))
	}
	pattern, err := sortBuckets[T, int64](c, p, e, backend.Host[T](values))
	if err != nil || index == element.Int64 {
		return pattern, err
	}
	pointers, indices := arrays[int64](pattern)
	return convertPattern[int32](c, p.width, pointers, indices)
}

// wastesMemory reports whether repeats left so much of an array unused that it
// is worth a copy.
func wastesMemory(used, allocated int) bool { return used < allocated-allocated/4 }

// sortBuckets returns the pattern of e, and writes its values at the start of values.
func sortBuckets[T tensor.Element, K Index](c call.Call, p *bucketPlan, e *erasedCOO, values []T) (*Pattern, error) {
	pointers, err := call.Raw[K](c, p.lines+1)
	if err != nil {
		return nil, err
	}
	keys, err := call.Raw[K](c, len(values))
	if err != nil {
		return nil, err
	}
	src := backend.Host[T](&e.values)
	err = p.Place(c, func(lo, hi int, next []int) {
		if l := &e.coords; l.isWide() {
			dealEntries(p, keys, values, l.wide[2*lo:2*hi], src[lo:hi], next)
		} else {
			dealEntries(p, keys, values, l.narrow[2*lo:2*hi], src[lo:hi], next)
		}
	})
	if err != nil {
		return nil, err
	}

	kept := make([]int, len(p.Starts)-1)
	scratch := make([]bucketScratch[T], c.Threads())
	err = c.Try(len(kept), func(worker, bucket int) error {
		lo, hi := p.Starts[bucket], p.Starts[bucket+1]
		s := &scratch[worker]
		if err := s.reserve(c, hi-lo, p.Largest); err != nil {
			return err
		}
		kept[bucket] = finishBucket(p, s, bucket, lineEnds(p, pointers, bucket), keys[lo:hi], values[lo:hi])
		return nil
	})
	if err != nil {
		return nil, err
	}

	// Close the gaps that repeats have left.
	pointers[0] = 0
	nnz := 0
	for bucket, n := range kept {
		if lo := p.Starts[bucket]; lo != nnz {
			copy(keys[nnz:], keys[lo:lo+n])
			copy(values[nnz:], values[lo:lo+n])
			ends := lineEnds(p, pointers, bucket)
			for i := range ends {
				ends[i] -= K(lo - nnz)
			}
		}
		nnz += n
		if p.splitsLines() {
			pointers[bucket>>(p.indexBits-p.lowBits)+1] = K(nnz)
		}
	}
	if wastesMemory(nnz, len(keys)) {
		keys, err = convertIndices[K](c, keys[:nnz])
		return adoptPattern(p.width, pointers, keys), err
	}
	return adoptPattern(p.width, pointers, keys[:nnz:nnz]), nil
}

// splitsLines reports whether a bucket holds only part of a line.
func (p *bucketPlan) splitsLines() bool { return p.lowBits < p.indexBits }

// lineEnds returns the pointers to the ends of a bucket's lines. A bucket that
// holds only part of a line gets a dummy.
func lineEnds[K Index](p *bucketPlan, pointers []K, bucket int) []K {
	if p.splitsLines() {
		return make([]K, 1)
	}
	lines := 1 << (p.lowBits - p.indexBits)
	return pointers[1+bucket*lines : 1+min(p.lines, (bucket+1)*lines)]
}

// bucketScratch is one worker's room for a bucket.
type bucketScratch[T tensor.Element] struct {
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

// finishBucket sorts a bucket, sums its repeats, turns its keys into indices and
// writes the ends of its lines. It returns the number of entries that remain.
func finishBucket[T tensor.Element, K Index](
	p *bucketPlan, s *bucketScratch[T], bucket int, ends, keys []K, values []T,
) int {
	placeBits := bits.Len(uint(len(keys))) & 63
	words := sortKeys(p, s.words, keys, placeBits)
	saved := s.values[:copy(s.values, values)]
	clear(ends)

	start, indexBits := p.Starts[bucket], p.indexBits&63
	placeMask, indexMask := uint64(1)<<placeBits-1, uint64(1)<<indexBits-1
	high := uint64(bucket) << p.lowBits & indexMask
	n, last := 0, ^uint64(0)
	for _, w := range words {
		key, v := w>>placeBits, saved[w&placeMask]
		if key == last {
			values[n-1] += v
			continue
		}
		keys[n], values[n], last = K(key&indexMask|high), v, key
		n++
		ends[key>>indexBits] = K(n)
	}
	end := K(0)
	for line, e := range ends {
		end = max(end, e)
		ends[line] = K(start) + end
	}
	return n
}

// sortKeys returns the low bits of the keys in order, each above its old place.
func sortKeys[K Index](p *bucketPlan, scratch []uint64, keys []K, placeBits int) []uint64 {
	words, lowMask := scratch[:len(keys)], uint64(1)<<p.lowBits-1
	for i, key := range keys {
		words[i] = uint64(key)&lowMask<<(placeBits&63) | uint64(i)
	}
	// Entries that come sorted the other way, as in most files, only need their
	// lines sorted.
	sortedBits := min(p.indexBits, p.lowBits)
	mask := uint64(1)<<(sortedBits+placeBits) - 1
	for i := 1; i < len(words) && sortedBits > 0; i++ {
		if words[i-1]&mask > words[i]&mask {
			sortedBits = 0
		}
	}
	return radix.Serial(words, scratch[len(keys):2*len(keys)], placeBits+sortedBits, placeBits+p.lowBits)
}
