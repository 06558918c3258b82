package search

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A prefixIndex serves [Worker.allPairs]. It holds amplitudes, scaled as
// [metric.LeastCosine] says, so that no row is longer than 1.
//
// Columns are ranked from rare to frequent. A row's suffix at a column is its
// entries from that rank on. A posting has the suffix's length and largest
// amplitude, and a signature of its other columns. Lists are sorted by that length,
// longest first, and lie end to end in blocks.
type prefixIndex struct {
	extent metric.Extent
	// Postings with a shorter suffix than the floor are left out, so it serves
	// thresholds from there up. Few queries have much of their length in the columns
	// from the rank firstCommon on, so those have a floor that may be higher.
	floor, commonFloor float64
	firstCommon        int32

	ranks []int32 // by column number
	// From this rank on, columns are so frequent that each has a plane to itself.
	firstFrequent int32
	starts        []int // by rank: of its list, and then the end of the last
	blocks        []prefix.Block
	// A posting's Squares is squareUnit / length², and its Sizes is sizeUnit / the
	// largest amplitude, each rounded down and at most 255.
	squareUnit, sizeUnit float64
	heads                []uint8 // the Squares of each chunk's first posting

	// Only the last of equal rows has postings and a sketch. That holds their number.
	duplicates duplicates
	sketches   []prefix.Line
	refs       []prefix.Ref // by row: where its sketch is or would be
	weightless []int32      // the numbers of the regular rows without weights
}

// A column is common if it has one of so many rows, and at least so many.
const commonShare, leastCommonCount, leastCommonFloor = 64, 2048, 0.45

// holds reports whether a suffix of some squared length gets a posting.
func (x *prefixIndex) holds(rank int32, squares float64) bool {
	return squares >= x.commonFloor*x.commonFloor || squares >= x.floor*x.floor && rank < x.firstCommon
}

// slot returns a column's slot in sketches, which gives its plane in signatures.
func (x *prefixIndex) slot(rank int32) uint16 {
	shared := uint64(prefix.Planes - (int32(len(x.ranks)) - x.firstFrequent))
	hash := uint64(uint32(rank)*0x9e3779b9) * shared // Fibonacci hashing spreads neighbours evenly.
	slot := uint16(hash>>32) + uint16(hash>>29)%(prefix.Slots/prefix.Planes)*prefix.Planes
	if own := rank - x.firstFrequent; own >= 0 {
		slot = uint16(shared) + uint16(own)
	}
	return slot
}

// A rankedRow is the entries of a row that have weights, from rare to frequent.
type rankedRow struct {
	ranks      []int32
	slots      []uint16
	amplitudes []float64

	order              prefix.Order
	unsortedRanks      []int32
	unsortedAmplitudes []float64
}

// sort takes the entries from the unsorted arrays, and scales them.
func (r *rankedRow) sort(x *prefixIndex, scale float64) {
	n, keys, unsorted := 0, r.unsortedRanks, r.unsortedAmplitudes[:len(r.unsortedRanks)]
	for i, amplitude := range unsorted {
		if keys[n], unsorted[n] = keys[i], amplitude; amplitude > 0 {
			n++
		}
	}
	r.ranks, r.slots, r.amplitudes = resize(r.ranks, n), resize(r.slots, n), resize(r.amplitudes, n)
	ranks, slots, amplitudes := r.ranks, r.slots[:n], r.amplitudes[:n]
	for i, position := range r.order.Positions(keys[:n]) {
		ranks[position], slots[position], amplitudes[position] = keys[i], x.slot(keys[i]), unsorted[i]*scale
	}
}

// prefixBuilder makes a prefix index by counting sort, over parts of the rows.
type prefixBuilder[T Float] struct {
	*prefixIndex
	c        call.Call
	t        *Table[T]
	parts    []prefixPart[T]
	postings []prefix.Posting
}

type prefixPart[T Float] struct {
	lo, hi    int
	positions []int // by rank: the part's postings, and then where its next one goes
	rankedRow
	weights    []T
	weightless []int32
	// Sums over its rows.
	rows, squares, peaks float64
}

func newPrefixIndex[T Float](c call.Call, t *Table[T], floor float64) (_ *prefixIndex, err error) {
	b := prefixBuilder[T]{prefixIndex: &prefixIndex{extent: t.extent(), floor: floor, commonFloor: max(floor, leastCommonFloor)}, c: c, t: t}
	if b.duplicates, err = findDuplicates(c, &t.Matrix); err != nil {
		return nil, err
	}
	for _, step := range []func() error{b.rankColumns, b.layOutSketches, b.count, b.layOut, b.fill, b.sortLists, b.slice} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return b.prefixIndex, nil
}

func (b *prefixBuilder[T]) rankColumns() error {
	infos := b.t.infos[:b.t.columns.count]
	words, err := call.Raw[uint64](b.c, 2*len(infos))
	if err != nil {
		return err
	}
	if b.ranks, err = call.Raw[int32](b.c, len(infos)); err != nil {
		return err
	}
	for number, info := range infos {
		words[number] = uint64(info.count)<<32 | uint64(number)
	}
	b.firstFrequent, b.firstCommon = int32(len(infos)), int32(len(infos))
	for rank, word := range radix.Serial(words[:len(infos)], words[len(infos):], 32, 63) {
		b.ranks[uint32(word)] = int32(rank)
		if int(word>>32) > max(leastCommonCount, b.t.Rows()/commonShare) {
			b.firstCommon--
		}
		if int(word>>32) > len(b.t.Values)/prefix.Planes && len(infos)-rank <= prefix.Planes/2 {
			b.firstFrequent--
		}
	}
	return nil
}

func (b *prefixBuilder[T]) layOutSketches() (err error) {
	if b.refs, err = call.Raw[prefix.Ref](b.c, b.t.Rows()); err != nil {
		return err
	}
	free := 0
	for row := range b.refs {
		lo, hi := b.t.Span(row)
		lines := prefix.Lines(hi - lo)
		if !b.duplicates.isLast(row) {
			lines = 0
		}
		b.refs[row], free = prefix.RefTo(free, lines), free+lines
	}
	if free > prefix.MostLines {
		return b.c.Errorf(fault.TooLarge, "the table is too large for a prefix index")
	}
	words, err := call.Raw[uint64](b.c, free*prefix.LineWords)
	b.sketches = prefix.AsLines(words)
	return err
}

// load puts a row into p.rankedRow. Rows that get no postings come out empty.
func (b *prefixBuilder[T]) load(p *prefixPart[T], row int) {
	t := b.t
	lo, hi := t.Span(row)
	if !b.duplicates.isLast(row) {
		hi = lo
	}
	n := hi - lo
	p.weights, p.unsortedAmplitudes, p.unsortedRanks = resize(p.weights, n), resize(p.unsortedAmplitudes, n), resize(p.unsortedRanks, n)
	norm, _ := metric.Weigh(t.metric, t.Values[lo:hi], p.weights)
	metric.Amplitudes(t.metric, p.weights, p.unsortedAmplitudes)
	if ranks := p.unsortedRanks; t.columns.occupied == nil && t.Columns.Wide == nil {
		for i, column := range t.Columns.Narrow[lo:][:len(ranks)] {
			ranks[i] = b.ranks[column]
		}
	} else {
		for i := range ranks {
			number, _ := t.columns.number(t.Columns.At(lo + i))
			ranks[i] = b.ranks[number]
		}
	}
	p.sort(b.prefixIndex, 1/t.lengthOf(norm, b.extent))
}

// lengthOf returns what a prefix index divides the amplitudes of a row by.
func (t *Table[T]) lengthOf(norm T, rows metric.Extent) float64 {
	if t.metric.NormIsLength() {
		return math.Sqrt(2 * float64(norm))
	}
	return rows.MostLength
}

// count also draws the sketches.
func (b *prefixBuilder[T]) count() (err error) {
	t := b.t
	b.parts = make([]prefixPart[T], t.partsFor(b.c, len(b.ranks)))
	return b.c.Try(len(b.parts), func(_, part int) (err error) {
		p := &b.parts[part]
		p.lo, p.hi = t.cut(part, len(b.parts)), t.cut(part+1, len(b.parts))
		if p.positions, err = call.Make[int](b.c, len(b.ranks)); err != nil {
			return err
		}
		for row := p.lo; row < p.hi && (row%1024 != 0 || b.c.Err() == nil); row++ {
			b.load(p, row)
			squares, peak := 0.0, uint64(0)
			for i, amplitude := range slices.Backward(p.amplitudes) {
				if squares += amplitude * amplitude; b.holds(p.ranks[i], squares) {
					p.positions[p.ranks[i]]++
				}
				peak = max(peak, math.Float64bits(amplitude))
			}
			if lo, hi := t.Span(row); len(p.ranks) > 0 {
				sketch := b.sketches[b.refs[row]/2:][:prefix.Lines(hi-lo)]
				prefix.Draw(sketch, b.duplicates.numberOf(row), p.slots, p.amplitudes, math.Float64frombits(peak))
				p.rows, p.squares, p.peaks = p.rows+1, p.squares+squares, p.peaks+math.Float64frombits(peak)
			} else if t.metric.NormIsLength() && !t.metric.HasBlanks() && b.duplicates.isLast(row) && !t.isIrregular(row) {
				p.weightless = append(p.weightless, b.duplicates.numberOf(row))
			}
		}
		return nil
	})
}

func (b *prefixBuilder[T]) layOut() (err error) {
	if b.starts, err = call.Raw[int](b.c, len(b.ranks)+1); err != nil {
		return err
	}
	size := 0
	for rank := range b.ranks {
		b.starts[rank] = size
		for i := range b.parts {
			positions := b.parts[i].positions
			positions[rank], size = size, size+positions[rank]
		}
	}
	b.starts[len(b.ranks)] = size
	var rows, squares, peaks float64
	for i := range b.parts {
		p := &b.parts[i]
		rows, squares, peaks, b.weightless = rows+p.rows, squares+p.squares, peaks+p.peaks, append(b.weightless, p.weightless...)
	}
	// Typical needs should be large, to be precise, and few should be cut off at 255.
	b.squareUnit, b.sizeUnit = max(56*squares/max(rows, 1), 255*b.floor*b.floor), 110*peaks/max(rows, 1)

	blocks := (size + prefix.BlockSize - 1) / prefix.BlockSize
	// The index only saves time, so it must leave room for what the search needs.
	if err := b.c.Afford(prefix.Words(blocks)+prefix.Words(blocks)/2, 8); err != nil {
		return err
	}
	words, err := call.Raw[uint64](b.c, prefix.Words(blocks))
	b.postings, b.blocks = prefix.Views(words)
	if err == nil {
		clear(b.postings[size:])
	}
	return err
}

func (b *prefixBuilder[T]) fill() error {
	return b.c.For(len(b.parts), func(_, part int) {
		p := &b.parts[part]
		var positions [prefetch.Batch]int
		var waiting [prefetch.Batch]prefix.Posting
		n := 0
		flush := func() {
			prefetch.At(b.postings, positions[:n])
			for i, position := range positions[:n] {
				b.postings[position] = waiting[i]
			}
			n = 0
		}
		for row := p.lo; row < p.hi && (row%1024 != 0 || b.c.Err() == nil); row++ {
			b.load(p, row)
			var signature prefix.Signature
			squares, peak := 0.0, uint64(0)
			for i, amplitude := range slices.Backward(p.amplitudes) {
				peak = max(peak, math.Float64bits(amplitude))
				if squares += amplitude * amplitude; b.holds(p.ranks[i], squares) {
					rank := p.ranks[i]
					waiting[n].Set(signature, b.refs[row], needOf(b.squareUnit/squares), needOf(b.sizeUnit/math.Float64frombits(peak)))
					positions[n] = p.positions[rank]
					p.positions[rank]++
					if n++; n == len(positions) {
						flush()
					}
				}
				signature = signature.With(p.slots[i])
			}
		}
		flush()
	})
}

// needOf rounds down, to at most 255. NaN gives that too.
func needOf(x float64) uint8 {
	const bitsOf255 = 0x406fe << 44 // Bits order as positive numbers do, and need no branch.
	return uint8(math.Float64frombits(min(math.Float64bits(x), bitsOf255)))
}

// isSorted reports whether the list of the postings from lo up to hi is sorted by
// Squares. One within a single chunk is only ever tested whole.
func isSorted(lo, hi int) bool { return lo < hi && lo/prefix.ChunkSize < (hi-1)/prefix.ChunkSize }

func (b *prefixBuilder[T]) sortLists() error {
	const postingsPerTask = 1 << 15
	size := b.starts[len(b.ranks)]
	spares := make([][]prefix.Posting, b.c.Threads())
	return b.c.Try((size+postingsPerTask-1)/postingsPerTask, func(worker, task int) (err error) {
		rank, _ := slices.BinarySearch(b.starts, task*postingsPerTask)
		for ; rank < len(b.ranks) && b.starts[rank] < (task+1)*postingsPerTask; rank++ {
			lo, hi := b.starts[rank], b.starts[rank+1]
			if !isSorted(lo, hi) {
				continue
			}
			if spares[worker], err = call.Grow(b.c, spares[worker][:0], hi-lo); err != nil {
				return err
			}
			list := spares[worker][:hi-lo]
			copy(list, b.postings[lo:hi])
			var positions [256]int
			for i := range list {
				positions[list[i].Squares()]++
			}
			for need, count := range &positions {
				positions[need], lo = lo, lo+count
			}
			for i := range list {
				position := &positions[list[i].Squares()]
				b.postings[*position] = list[i]
				*position++
			}
		}
		return nil
	})
}

func (b *prefixBuilder[T]) slice() (err error) {
	const chunks = prefix.BlockSize / prefix.ChunkSize
	if b.heads, err = call.Raw[uint8](b.c, chunks*len(b.blocks)); err != nil {
		return err
	}
	return b.c.Ranges(len(b.blocks), 64, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			b.blocks[i].Slice()
			for chunk := range chunks {
				b.heads[chunks*i+chunk] = b.blocks[i].Squares[chunk*prefix.ChunkSize]
			}
		}
	})
}
