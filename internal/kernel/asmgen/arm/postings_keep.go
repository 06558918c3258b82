package main

import . "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"

const (
	stepSums       = 8
	keepParameters = "docs *uint16, sums *float32, n int, need float32, lanes *uint64"
)

func keep() {
	Routine("keep", "("+keepParameters+") int", "is Keep for a positive multiple of eight sums.")
	sums := Int("sums")
	compress(Int("docs"), newPicker(), func(into []V) { LoadNext(sums, into...) })
}

func selectByCounts() {
	Routine("selectByCounts", "("+keepParameters+", from *uint16, counts *byte, worth *float32) int",
		"is Select for a positive multiple of eight sums.")
	counts, worth, one, last, p := Int("counts"), NewVs(2), EveryByte(1), EveryByte(7), newPicker()
	Load(Int("worth"), 0, worth...)
	compress(Int("from"), p, func(into []V) {
		positions := NewV()
		FMOV(D2, counts.Next(stepSums), positions)
		VSUB(B16, one, positions, positions)
		VUMIN(B16, last, positions, positions)
		p.pickSums(positions, worth, into)
	})
}

// A picker turns eight positions into those of the bytes of so many documents, and of sums.
// Each of its vectors always has 0 and 1 in the lowest bits of a pair of bytes.
type picker struct {
	ofDocs V
	ofSums [2]V
}

func newPicker() picker {
	parity := func() V { return Constant(B16, func(lane int) uint64 { return uint64(lane % 2) }) }
	return picker{parity(), [2]V{parity(), parity()}}
}

// pickSums moves the sums at some positions, which it spoils, to other vectors. It also sets ofDocs.
func (p picker) pickSums(positions V, from, to []V) {
	double := func(zip func(Shape, ...any), from, to V) {
		zip(B16, from, from, positions)
		VSLI(B16, 1, positions, to)
	}
	double(VZIP1, positions, p.ofDocs)
	for i, zip := range []func(Shape, ...any){VZIP1, VZIP2} {
		double(zip, p.ofDocs, p.ofSums[i])
		VTBL(p.ofSums[i], from, to[i])
	}
}

// compress ends a routine with the loop that stores the documents of from, and the sums that
// load gives them, where those are at least need.
func compress(from R, p picker, load func(into []V)) {
	docs, sums, lanes, need, kept := Int("docs"), Int("sums"), Int("lanes"), NewV(), Copy(ZR)
	FMOV(S4, Parameter("need"), need)
	Spread(S4, need)
	// Their sum has the set of lanes in its low byte, and their number above that.
	marks := Constant(H8, func(lane int) uint64 { return 1<<8 | 1<<lane })
	Repeat("step", Int("n"), stepSums, func() {
		own, picked, ownDocs, positions, set, at := NewVs(2), NewVs(2), NewV(), NewV(), NewR(), NewR()
		load(own)
		FMOVQ(from.Next(VectorBytes), ownDocs)
		for i, sum := range own {
			VFCMGE(S4, need, sum, picked[i])
		}
		VUZP1(H8, picked[1], picked[0], positions)
		VAND(marks, positions, positions)
		AddLanes(H8, positions)
		FMOV(S4, positions, set)
		AND(255, set, at)
		FMOV(D2, lanes.Index(at, 8), positions)
		p.pickSums(positions, own, picked)
		VTBL(p.ofDocs, []V{ownDocs}, ownDocs)
		ADD(kept.Times(4), sums, at)
		Store(at, 0, picked...)
		ADD(kept.Times(2), docs, at)
		Store(at, 0, ownDocs)
		LSR(8, set)
		ADD(set, kept)
	})
	Return(kept)
}
