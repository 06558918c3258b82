package search

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefix"
	"github.com/lacuna-sparse/lacuna/internal/metric"
	"github.com/lacuna-sparse/lacuna/internal/radix"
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
	// Postings with a shorter suffix than this are left out, so it serves
	// thresholds from here up.
	floor float64

	ranks  []int32 // by column number
	planes []uint8 // by rank: the column's bit in a signature
	starts []int   // by rank: of its list, and then the end of the last
	blocks []prefix.Block
	// A posting's Squares is squareUnit / length², and its Sizes is sizeUnit / the
	// largest amplitude, each rounded down and at most 255.
	squareUnit, sizeUnit float64
	heads                []uint8 // the Squares of each chunk's first posting

	sketches []sketchEntry // one for each entry of the matrix
	// Only the first of equal rows has postings, in which its number is complemented.
	duplicates duplicates
	weightless []int // the first of each kind of regular row without weights
}

// A sketchEntry is the low bits of a column's rank, above a bound on the amplitude
// there: a float with three bits of exponent and three of fraction.
type sketchEntry = uint16

const (
	sketchLevels = 1 << 6
	sketchSlots  = 1 << 16 / sketchLevels
	// The bits of the least level as a float64, and the step to the next.
	leastLevel, levelStep = (1023 - 7) << 52, 1 << (52 - 3)
)

var levels = func() (all [sketchLevels]float64) {
	for i := range all {
		all[i] = math.Float64frombits(leastLevel + uint64(i)*levelStep)
	}
	return all
}()

// newSketchEntry takes an amplitude of at most the greatest level, which is 1.875.
func newSketchEntry(rank int32, amplitude float64) sketchEntry {
	level := (max(math.Float64bits(amplitude), leastLevel) - leastLevel + levelStep - 1) / levelStep
	return sketchEntry(rank)*sketchLevels + sketchEntry(level)
}

// A rankedRow is the entries of a row that have weights, from rare to frequent.
type rankedRow struct {
	ranks      []int32
	amplitudes []float64

	order         prefix.Order
	unsortedRanks []int32
	unsorted      []float64
}

// sort takes the entries from unsortedRanks and unsorted, and scales them.
func (r *rankedRow) sort(scale float64) {
	n := 0
	for i, rank := range r.unsortedRanks {
		if r.unsortedRanks[n], r.unsorted[n] = rank, r.unsorted[i]; rank >= 0 && r.unsorted[i] > 0 {
			n++
		}
	}
	r.ranks, r.amplitudes = resize(r.ranks, n), resize(r.amplitudes, n)
	for i, place := range r.order.Places(r.unsortedRanks[:n]) {
		r.ranks[place], r.amplitudes[place] = r.unsortedRanks[i], r.unsorted[i]*scale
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
	lo, hi int
	places []int // by rank: the part's postings, and then where its next one goes
	rankedRow
	weights    []T
	weightless []int
	// Sums over its rows.
	rows, squares, peaks float64
}

func newPrefixIndex[T Float](c call.Call, t *Table[T], floor float64) (_ *prefixIndex, err error) {
	b := prefixBuilder[T]{prefixIndex: &prefixIndex{extent: t.extent(), floor: floor}, c: c, t: t}
	if b.duplicates, err = findDuplicates(c, &t.Matrix); err != nil {
		return nil, err
	}
	for _, step := range []func() error{b.rankColumns, b.count, b.layOut, b.fill, b.sortLists, b.slice} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return b.prefixIndex, nil
}

func (b *prefixBuilder[T]) rankColumns() error {
	counts := b.t.counts[:b.t.columns.count]
	words, err := call.Raw[uint64](b.c, 2*len(counts))
	if err != nil {
		return err
	}
	if b.ranks, err = call.Raw[int32](b.c, len(counts)); err != nil {
		return err
	}
	if b.planes, err = call.Raw[uint8](b.c, len(counts)); err != nil {
		return err
	}
	for number, count := range counts {
		words[number] = uint64(count)<<32 | uint64(number)
	}
	// Planes get equal shares of the entries, so a frequent column has one to itself.
	var loads [prefix.Planes]int
	plane, share := 0, len(b.t.Values)/prefix.Planes
	for rank, word := range slices.Backward(radix.Serial(words[:len(counts)], words[len(counts):], 32, 63)) {
		for loads[plane] > share {
			plane = (plane + 1) % prefix.Planes
		}
		b.ranks[uint32(word)], b.planes[rank] = int32(rank), uint8(plane)
		loads[plane] += int(word >> 32)
		plane = (plane + 1) % prefix.Planes
	}
	return nil
}

// load puts a row into p.rankedRow. Rows that get no postings come out empty.
func (b *prefixBuilder[T]) load(p *prefixPart[T], row int) {
	t, r := b.t, b.t.row(row)
	if !b.duplicates.isFirst(row) {
		r.values = nil
	}
	n := len(r.values)
	p.weights, p.unsorted, p.unsortedRanks = resize(p.weights, n), resize(p.unsorted, n), resize(p.unsortedRanks, n)
	term, _ := metric.Weigh(t.metric, r.values, p.weights)
	metric.Amplitudes(t.metric, p.weights, p.unsorted)
	for i := range p.unsortedRanks {
		number, _ := t.columns.number(r.columns.At(i))
		p.unsortedRanks[i] = b.ranks[number]
	}
	length := b.extent.MostLength
	if t.metric.TermIsLength() {
		length = math.Sqrt(2 * float64(term))
	}
	p.sort(1 / length)
}

// count also draws the sketches.
func (b *prefixBuilder[T]) count() (err error) {
	t := b.t
	if b.sketches, err = call.Raw[sketchEntry](b.c, len(t.Values)); err != nil {
		return err
	}
	b.parts = make([]prefixPart[T], t.partsFor(b.c, len(b.ranks)))
	return b.c.Try(len(b.parts), func(_, part int) (err error) {
		p := &b.parts[part]
		p.lo, p.hi = t.cut(part, len(b.parts)), t.cut(part+1, len(b.parts))
		if p.places, err = call.Make[int](b.c, len(b.ranks)); err != nil {
			return err
		}
		for row := p.lo; row < p.hi && (row%1024 != 0 || b.c.Err() == nil); row++ {
			b.load(p, row)
			lo, hi := t.Span(row)
			sketch, squares, peak := b.sketches[lo:hi], 0.0, 0.0
			clear(sketch[len(p.ranks):])
			for i, amplitude := range slices.Backward(p.amplitudes) {
				sketch[i] = newSketchEntry(p.ranks[i], amplitude)
				if squares += amplitude * amplitude; squares >= b.floor*b.floor {
					p.places[p.ranks[i]]++
				}
				if amplitude > peak {
					peak = amplitude
				}
			}
			if len(p.ranks) > 0 {
				p.rows, p.squares, p.peaks = p.rows+1, p.squares+squares, p.peaks+peak
			} else if t.metric.TermIsLength() && !t.metric.HasBlanks() && b.duplicates.isFirst(row) && !t.isIrregular(row) {
				p.weightless = append(p.weightless, row)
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
			places := b.parts[i].places
			places[rank], size = size, size+places[rank]
		}
	}
	b.starts[len(b.ranks)] = size
	var rows, squares, peaks float64
	for i := range b.parts {
		p := &b.parts[i]
		rows, squares, peaks, b.weightless = rows+p.rows, squares+p.squares, peaks+p.peaks, append(b.weightless, p.weightless...)
	}
	// Typical needs should be large, to be precise, and few should be cut off at 255.
	b.squareUnit, b.sizeUnit = max(40*squares/max(rows, 1), 255*b.floor*b.floor), 80*peaks/max(rows, 1)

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
		var places [prefetch.Batch]int
		var waiting [prefetch.Batch]prefix.Posting
		n := 0
		flush := func() {
			prefetch.Places(b.postings, places[:n])
			for i, place := range places[:n] {
				b.postings[place] = waiting[i]
			}
			n = 0
		}
		for row := p.lo; row < p.hi && (row%1024 != 0 || b.c.Err() == nil); row++ {
			b.load(p, row)
			number := int32(row)
			if b.duplicates.next(row) > 0 {
				number = ^number
			}
			var signature prefix.Signature
			squares, peak := 0.0, 0.0
			for i, amplitude := range slices.Backward(p.amplitudes) {
				rank := p.ranks[i]
				peak = max(peak, amplitude)
				if squares += amplitude * amplitude; squares >= b.floor*b.floor {
					waiting[n].Set(signature, number, needOf(b.squareUnit/squares), needOf(b.sizeUnit/peak))
					places[n] = p.places[rank]
					p.places[rank]++
					if n++; n == len(places) {
						flush()
					}
				}
				plane := b.planes[rank]
				signature[plane/64%2] |= 1 << (plane % 64)
			}
		}
		flush()
	})
}

func needOf(x float64) uint8 {
	if x < 255 {
		return uint8(x)
	}
	return 255
}

// sortLists sorts by Squares the lists that cross from one chunk into another. The
// others are only ever tested whole.
func (b *prefixBuilder[T]) sortLists() error {
	const postingsPerTask = 1 << 15
	size := b.starts[len(b.ranks)]
	spares := make([][]prefix.Posting, b.c.Threads())
	return b.c.Try((size+postingsPerTask-1)/postingsPerTask, func(worker, task int) (err error) {
		rank, _ := slices.BinarySearch(b.starts, task*postingsPerTask)
		for ; rank < len(b.ranks) && b.starts[rank] < (task+1)*postingsPerTask; rank++ {
			lo, hi := b.starts[rank], b.starts[rank+1]
			if lo == hi || lo/prefix.ChunkSize == (hi-1)/prefix.ChunkSize {
				continue
			}
			if spares[worker], err = call.Grow(b.c, spares[worker][:0], hi-lo); err != nil {
				return err
			}
			list := append(spares[worker], b.postings[lo:hi]...)
			var places [256]int
			for i := range list {
				places[list[i].Squares()]++
			}
			for need, count := range &places {
				places[need], lo = lo, lo+count
			}
			for i := range list {
				place := &places[list[i].Squares()]
				b.postings[*place] = list[i]
				*place++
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
