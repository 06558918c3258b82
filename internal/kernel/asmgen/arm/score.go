package main

import . "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"

// A tile of sums takes half the registers.
const (
	tileBytes   = 256
	tileVectors = tileBytes / VectorBytes
)

func score() {
	for _, f := range Floats {
		scatter(f)
		addPanels(f)
		addFull(f)
		scan(f)
		leastKeys(f)
		finish(f)
		sortTile(f)
		terms(formatOf(f))
		addTerms(formatOf(f))
	}
}

// fields spreads the first n fields of the struct of floats at a parameter.
func fields(f Shape, parameter string, n int) []V {
	next, vectors := Int(parameter), make([]V, n)
	for i := range vectors {
		vectors[i] = Splat(f, next.Next(f.Size()))
	}
	return vectors
}

// hitList is the output of scan and finish: an array of Entry.
type hitList struct {
	f           Shape
	start, next R
	bitOfByte   V
}

func newHitList(f Shape) hitList { return hitList{f, Int("hits"), Int("hits"), BitOfByte()} }

// add appends the lanes that are set in some masks. Those are of the rows from row on, whose sums are at sums.
func (h hitList) add(masks []V, sums, row R) {
	bits, load, store := LaneBits(h.f, masks, h.bitOfByte), MOVD, STP
	if h.f == S4 {
		load, store = MOVWU, STPW
	}
	If(bits, func() {
		EachBit("hit", bits, func(at R) {
			sum := NewR()
			load(sums.Index(at, h.f.Size()), sum)
			ADD(row, at)
			store(Pair(at, sum), h.next.Next(2*h.f.Size()))
		})
	})
}

func (h hitList) returnCount() {
	SUB(h.start, h.next)
	LSR(Log2(2*h.f.Size()), h.next)
	Return(h.next)
}
