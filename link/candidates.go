package link

import (
	"cmp"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// neighbours is the number of candidates that each record brings.
const neighbours = 10

// A reach says how candidates are sought.
type reach struct {
	gramLength int
	floor      float32 // the least cosine
	// An n-gram that more records have is left out of a row, unless that would leave too few.
	common uint32
	// The bytes of text in one index. More take several, which bounds the memory.
	shardBytes int
}

// reach goes by the number of pairs. The more there are, the more two records must have
// in common to stand out, and the longer an n-gram must be to be rare. Blocks do not
// widen it, so that they only take work away.
func (r *records) reach() reach {
	pairs := r.left * (r.len() - r.left)
	if r.single {
		pairs = r.left * r.left
	}
	const shardBytes, shortRecord = 1 << 24, 24
	switch {
	case pairs <= 1e9:
		return reach{3, 0.1, math.MaxUint32, shardBytes}
	case pairs <= 2e10:
		return reach{4, 0.2, uint32(r.len() / 200), shardBytes}
	case r.bytes(0, r.len()) < shortRecord*r.len(): // One error would spoil half of its 5-grams.
		return reach{4, 0.3, uint32(r.len() / 1000), shardBytes}
	}
	return reach{5, 0.3, uint32(r.len() / 1000), shardBytes}
}

// A finder finds each record's nearest in the other table, by the cosine of the TF-IDF
// weighted n-grams of all its fields together.
type finder struct {
	c call.Call
	*records
	reach
	grams *gramCensus
	meter *call.Meter
}

// A hit is a record and its cosine with a query. Unused ones are zero.
type hit struct {
	record int32
	cosine float32
}

// findCandidates returns the pairs in which either record is among the other's nearest,
// in the order of their left and then their right records.
func findCandidates(c call.Call, r *records, how reach) (_ []pair, err error) {
	f := finder{c: c, records: r, reach: how}
	if f.grams, err = r.countGrams(c, how.gramLength, true); err != nil {
		return nil, err
	}
	all, err := call.Raw[int32](c, r.len())
	if err != nil {
		return nil, err
	}
	for record := range all {
		all[record] = int32(record)
	}
	left, right := all[:r.left], all[r.left:]
	if r.single {
		right = left
	}
	f.meter = c.Meter(len(left) * len(f.shards(right)))
	keys, full, err := f.appendPairs(nil, left, right)
	if err != nil {
		return nil, err
	}
	// A left record whose list has room is paired with all that are near enough.
	if f.meter = nil; !r.single && len(full) > 0 {
		if keys, _, err = f.appendPairs(keys, right, full); err != nil {
			return nil, err
		}
	}
	slices.Sort(keys)
	if keys = slices.Compact(keys); len(keys) > math.MaxInt32/2 {
		return nil, c.Errorf(fault.TooLarge, "the tables are too large: they have %d candidate pairs", len(keys))
	}
	pairs, err := call.Make[pair](c, len(keys))
	for i := range pairs {
		pairs[i].left, pairs[i].right = int32(keys[i]>>32), int32(keys[i])
	}
	return pairs, err
}

// appendPairs appends a key for each query and each of its nearest targets. It also
// returns the queries that may have more.
func (f *finder) appendPairs(keys []uint64, queries, targets []int32) (_ []uint64, full []int32, err error) {
	lists, err := call.Make[[neighbours]hit](f.c, len(queries))
	if err != nil {
		return nil, nil, err
	}
	for _, shard := range f.shards(targets) {
		if err := f.search(lists, queries, shard); err != nil {
			return nil, nil, err
		}
	}
	for i, query := range queries {
		if keys, err = call.Grow(f.c, keys, neighbours); err != nil {
			return nil, nil, err
		}
		for _, h := range lists[i] {
			if h.cosine > 0 && f.blocks[h.record] == f.blocks[query] {
				keys = append(keys, uint64(min(query, h.record))<<32|uint64(max(query, h.record)))
			}
		}
		if lists[i][neighbours-1].cosine > 0 {
			full = append(full, query)
		}
	}
	return keys, full, nil
}

// shards cuts some records into runs that are about equally large.
func (f *finder) shards(records []int32) (shards [][]int32) {
	total := 0
	for _, record := range records {
		total += len(f.texts[record])
	}
	count, sum, start := (total+f.shardBytes-1)/f.shardBytes, 0, 0
	for i, record := range records {
		if sum += len(f.texts[record]); sum*count >= total*(len(shards)+1) {
			shards, start = append(shards, records[start:i+1]), i+1
		}
	}
	return shards
}

// search merges each query's nearest of a shard into its list.
func (f *finder) search(lists [][neighbours]hit, queries, shard []int32) error {
	ctx := f.c.Context()
	rows, err := f.matrix(shard)
	if err != nil {
		return err
	}
	index, err := distance.NewIndex(ctx, rows, distance.Dot, f.c.Resources()...)
	if err != nil {
		return err
	}
	defer index.Free()
	k, opts := neighbours, append(f.c.Resources(), distance.Radius(float64(f.floor)))
	if f.single {
		k++ // A record finds itself.
	}
	const batch = 1 << 15
	for first := 0; first < len(queries); first += batch {
		some := queries[first:min(first+batch, len(queries))]
		if rows, err = f.matrix(some); err != nil {
			return err
		}
		found, err := index.Nearest(ctx, rows, k, opts...)
		if err != nil {
			return err
		}
		for i, list := range found {
			for _, n := range list {
				if shard[n.Row] != some[i] {
					insert(&lists[first+i], hit{shard[n.Row], n.Distance})
				}
			}
		}
		f.meter.Add(len(some))
	}
	return nil
}

func insert(list *[neighbours]hit, h hit) {
	if at := slices.IndexFunc(list[:], func(old hit) bool { return cmp.Less(old.cosine, h.cosine) }); at >= 0 {
		copy(list[at+1:], list[at:])
		list[at] = h
	}
}

// A rowMaker is scratch space.
type rowMaker struct {
	spelling
	hashes         []uint64
	counts, sorted []uint32
}

// appendColumns appends the columns of a record's row, and returns the row's length. The
// n-grams that no other record has add to that, but need no column.
func (m *rowMaker) appendColumns(columns []int32, f *finder, record int32) (_ []int32, length float32) {
	m.hashes, m.counts = f.grams.list(m.hashes[:0], record, &m.spelling), m.counts[:0]
	for i, hash := range m.hashes {
		m.hashes[i] = uint64(f.grams.slot(hash))
	}
	slices.Sort(m.hashes)
	slots, common := slices.Compact(m.hashes), 0
	for _, slot := range slots {
		m.counts = append(m.counts, f.grams.counts[slot])
	}
	for _, count := range m.counts {
		if count > f.common {
			common++
		}
	}
	const enough = 20 // for a typing error to spoil only a part
	limit, squares := f.common, float32(0)
	if kept := min(max(len(slots)/2, enough), len(slots)); len(slots)-common < kept {
		m.sorted = append(m.sorted[:0], m.counts...)
		slices.Sort(m.sorted)
		limit = m.sorted[kept-1]
	}
	for i, count := range m.counts {
		if count <= limit {
			if squares += f.grams.rarity(count) * f.grams.rarity(count); count > 1 {
				columns = append(columns, int32(slots[i]))
			}
		}
	}
	return columns, float32(math.Sqrt(float64(squares)))
}

// matrix returns the rows of some records, scaled to length 1.
func (f *finder) matrix(records []int32) (*sparse.Compressed[float32], error) {
	pointers, err := call.Make[int32](f.c, len(records)+1)
	if err != nil {
		return nil, err
	}
	parts := make([][]int32, (len(records)+grain-1)/grain)
	lengths := make([]float32, len(records))
	if err := f.c.Ranges(len(records), grain, func(_, lo, hi int) {
		var (
			row     rowMaker
			columns []int32
		)
		for i := lo; i < hi; i++ {
			before := len(columns)
			columns, lengths[i] = row.appendColumns(columns, f, records[i])
			pointers[i+1] = int32(len(columns) - before)
		}
		parts[lo/grain] = columns
	}); err != nil {
		return nil, err
	}
	for i := range records {
		if pointers[i+1] += pointers[i]; pointers[i+1] < 0 {
			return nil, f.c.Errorf(fault.TooLarge, "the rows are too large: %d of them have over 2^31 n-grams", i+1)
		}
	}
	columns, err := call.Raw[int32](f.c, int(pointers[len(records)]))
	if err != nil {
		return nil, err
	}
	values, err := call.Raw[float32](f.c, len(columns))
	if err != nil {
		return nil, err
	}
	if err := f.c.Ranges(len(records), grain, func(_, lo, hi int) {
		copy(columns[pointers[lo]:], parts[lo/grain])
		for i := lo; i < hi; i++ {
			for e := pointers[i]; e < pointers[i+1]; e++ {
				values[e] = f.grams.rarity(f.grams.counts[columns[e]]) / lengths[i]
			}
		}
	}); err != nil {
		return nil, err
	}
	return sparse.UnsafeCompressed(sparse.CSR, []int{len(records), len(f.grams.counts)}, pointers, columns, values, f.c.Resources()...)
}
