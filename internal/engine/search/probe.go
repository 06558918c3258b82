package search

import (
	"math"
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/kernel/prefix"
)

// A prober is the scratch space for probing a prefix index.
type prober struct {
	rankedRow           // the query, of length 1 at most
	suffixes  []float64 // its squared length from each entry on
	length    float64   // before it was scaled
	floor     float64   // the least threshold for which the index has all postings
	bySlot    *prefix.Query

	probes     []prefix.Probe
	pieces     []piece
	positions  []int
	candidates []prefix.Ref
	promising  []prefix.Hit
}

// atLeastFloor takes NaN too.
func (p *prober) atLeastFloor(threshold float64) float64 {
	if threshold > p.floor {
		return threshold
	}
	return p.floor
}

// A piece is the postings from lo up to hi, in one block, of the list of one of the query's entries.
type piece struct{ entry, lo, hi int }

// appendPieces appends about so many postings that may hold rows above a threshold, from
// next.lo on, and moves that past them.
func (x *prefixIndex) appendPieces(pieces []piece, p *prober, next *piece, threshold float64, postings int) []piece {
	for postings > 0 {
		if next.lo >= next.hi {
			entry := next.entry + 1
			if entry >= len(p.ranks) || p.suffixes[entry] < threshold*threshold {
				break
			}
			*next = piece{entry, x.starts[p.ranks[entry]], x.starts[p.ranks[entry]+1]}
			continue
		}
		lo := next.lo
		hi := min(next.hi, (lo/prefix.BlockSize+1)*prefix.BlockSize, (lo+postings+prefix.ChunkSize-1)&^(prefix.ChunkSize-1))
		if end := x.cutOff(lo, hi, p.suffixes[next.entry], threshold); end < hi {
			hi, next.hi = end, end
		}
		if next.lo = hi; lo < hi {
			pieces, postings = append(pieces, piece{next.entry, lo, hi}), postings-(hi-lo)
		}
	}
	return pieces
}

// cutOff returns where the postings from lo up to hi of a list become too short to
// reach a threshold with a suffix of the given squared length. Only a sorted list
// goes on past the start of a chunk.
func (x *prefixIndex) cutOff(lo, hi int, suffix, threshold float64) int {
	most := needOf(x.squareUnit * suffix / (threshold * threshold))
	for at := (lo + prefix.ChunkSize - 1) &^ (prefix.ChunkSize - 1); at < hi; at += prefix.ChunkSize {
		if x.heads[at/prefix.ChunkSize] > most && (at > lo || hi > lo+prefix.ChunkSize) {
			return at
		}
	}
	return hi
}

// postingsAfter returns how many postings are left to test at a threshold.
func (x *prefixIndex) postingsAfter(p *prober, next piece, threshold float64) (postings int) {
	threshold = p.atLeastFloor(threshold)
	postings = x.cutOff(next.lo, next.hi, p.suffixes[next.entry], threshold) - next.lo
	for entry := next.entry + 1; entry < len(p.ranks) && p.suffixes[entry] >= threshold*threshold; entry++ {
		lo, hi := x.starts[p.ranks[entry]], x.starts[p.ranks[entry]+1]
		postings += x.cutOff(lo, hi, p.suffixes[entry], threshold) - lo
	}
	return postings
}

// setProbes makes a probe of each of the prober's entries from one on. Their weights
// are rounded up, and those of 255 reach every need.
func (x *prefixIndex) setProbes(p *prober, first int, threshold float64) {
	p.probes = resize(p.probes, len(p.slots))
	probes, slots := p.probes[first:], p.slots[first:]
	perSquare, perSize := x.squareUnit/(threshold*threshold), x.sizeUnit/threshold
	for i, a := range p.amplitudes[first:] {
		probes[i] = prefix.NewProbe(slots[i], needOf(perSquare*a*a+1), needOf(perSize*a+1))
	}
}

func (x *prefixIndex) ref(posting int) prefix.Ref {
	return x.blocks[uint(posting)/prefix.BlockSize].Refs[uint(posting)%prefix.BlockSize]
}

// test sets p.candidates to the postings of p.pieces whose signatures pass, but for those
// before from and one other. It returns how many it tested.
func (x *prefixIndex) test(p *prober, from, except prefix.Ref) (tested int) {
	blockOf := func(posting int) *prefix.Block { return &x.blocks[uint(posting)/prefix.BlockSize] }
	chunkOf := func(posting int) int { return int(uint(posting) % prefix.BlockSize / prefix.ChunkSize) }
	positions := p.positions[:0]
	for i, piece := range p.pieces {
		var passed prefix.Mask
		next := p.pieces[min(i+1, len(p.pieces)-1)].lo
		blockOf(piece.lo).Test(&passed, chunkOf(piece.lo), chunkOf(piece.hi-1)+1, p.probes[piece.entry:], blockOf(next), chunkOf(next))
		positions, tested = appendPassed(positions, &passed, piece.lo, piece.hi), tested+piece.hi-piece.lo
	}
	// These loads miss the cache, and overlap since no branch depends on them.
	refs, n := resize(p.candidates, len(positions)), 0
	for _, posting := range positions {
		ref, isLater, isOther := x.ref(posting), 0, 0
		if ref >= from {
			isLater = 1
		}
		if ref != except {
			isOther = 1
		}
		refs[n] = ref
		n += isLater & isOther
	}
	p.positions, p.candidates = positions, refs[:n]
	return tested
}

// appendPassed appends the postings from lo up to hi whose bits are set.
func appendPassed(positions []int, passed *prefix.Mask, lo, hi int) []int {
	first, last := uint(lo)/64, uint(hi-1)/64
	passed[first%uint(len(passed))] &= math.MaxUint64 << (uint(lo) % 64)
	passed[last%uint(len(passed))] &= math.MaxUint64 >> (63 - uint(hi-1)%64)
	for word := first; word <= last; word++ {
		for set := passed[word%uint(len(passed))]; set != 0; set &= set - 1 {
			positions = append(positions, int(word)*64+bits.TrailingZeros64(set))
		}
	}
	return positions
}

// setSlots makes the prober's entries the query that verify takes.
func (p *prober) setSlots() {
	if p.bySlot == nil {
		p.bySlot = new(prefix.Query)
	}
	p.bySlot.Set(p.slots, p.amplitudes)
}

// verify returns those of p.candidates whose sketches may exceed a threshold.
func (x *prefixIndex) verify(p *prober, threshold float64) []prefix.Hit {
	p.promising = resize(p.promising, len(p.candidates))
	return p.bySlot.Verify(p.promising, x.sketches, p.candidates, threshold)
}
