package main

import . "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"

// The layouts of Block and Probe.
const (
	planes, blockSize, chunkSize = 128, 512, 128
	squaresAt                    = planes * blockSize / 8
	probeBytes                   = 12
)

func prefix() {
	test()
	verify()
	transposeBits()
	countBelow()
}

// test keeps the two sums of a chunk's postings in 16 vectors. They saturate at 255, which reaches any need.
// A chunk's bits in a plane are one vector. Bit j of its byte i belongs to byte i of sum j, so no bit is moved.
func test() {
	Routine("test", "(passed *uint64, block, next *byte, lo, hi, nextLo int, probes *uint32, n int)", "is Block.Test.")
	passed, chunk, next, lo, chunks := Int("passed"), Int("block"), Int("next"), Int("lo"), Int("hi")
	probes, others, needs, nextNeeds := Int("probes"), Int("n"), NewR(), Int("nextLo")
	SUB(1, others)
	SUB(lo, chunks)
	ADD(lo.Times(chunkSize), chunk, needs)
	ADD(squaresAt, needs)
	ADD(nextNeeds.Times(chunkSize), next, nextNeeds)
	ADD(lo.Times(VectorBytes), chunk)
	ADD(lo.Times(VectorBytes), passed)
	Repeat("chunk", chunks, 1, func() {
		Prefetch(nextNeeds, squaresAt, chunkSize)
		Prefetch(nextNeeds, squaresAt+blockSize, chunkSize)
		ADD(chunkSize, nextNeeds)
		sums, probe := [2][]V{NewVs(8), NewVs(8)}, NewR()
		ADD(4, probes, probe)
		for _, own := range sums {
			VLD1R(S4, probe.Next(4), own[:1])
			for _, sum := range own[1:] {
				VMOV(own[0], sum)
			}
		}
		Scope(func() { addProbes(sums, probe, Copy(others), chunk, next) })
		for i, own := range sums {
			Scope(func() { compareNeeds(own, needs, i*blockSize) })
		}
		reached := sums[0]
		for j, both := range reached {
			if VAND(sums[1][j], both, both); j > 0 {
				VSLI(B16, j, both, reached[0])
			}
		}
		FMOVQ(reached[0], passed.Next(VectorBytes))
		ADD(VectorBytes, chunk)
		ADD(chunkSize, needs)
	})
	Return()
}

func addProbes(sums [2][]V, probe, count, chunk, next R) {
	var bit [8]V
	for j := range bit {
		bit[j] = EveryByte(1 << j)
	}
	Steps("probe", count, 1, func() {
		offset, at, plane, has, term := NewR(), NewR(), NewV(), NewV(), NewV()
		MOVWU(probe.Next(4), offset)
		weights := [2]V{Splat(S4, probe.Next(4)), Splat(S4, probe.Next(probeBytes-8))}
		ADD(offset, next, at)
		Prefetch(at, 0, CacheLine)
		ADD(offset, chunk, at)
		Load(at, 0, plane)
		for j := range bit {
			VCMTST(B16, bit[j], plane, has)
			for i, weight := range weights {
				VAND(weight, has, term)
				VUQADD(B16, term, sums[i][j], sums[i][j])
			}
		}
	})
}

// compareNeeds turns each sum into a mask of where it reaches the need. Sum j has every eighth posting, from j on.
func compareNeeds(sums []V, needs R, offset int) {
	at, low, high, need := NewR(), NewVs(4), NewVs(4), NewV()
	ADD(offset, needs, at)
	VLD4(B16, at.Next(4*VectorBytes), low)
	VLD4(B16, at.At(0), high)
	for j, sum := range sums {
		[]func(Shape, ...any){VUZP1, VUZP2}[j/4](B16, high[j%4], low[j%4], need)
		VCMHS(B16, need, sum, sum)
	}
}

// transposeBits swaps the corners of squares of 8 bits and more as lanes, and the smaller ones under a mask.
func transposeBits() {
	Routine("transposeBits", "(m *uint64)", "is transpose.")
	m, corners := Int("m"), map[int]V{4: EveryByte(0x0f), 2: EveryByte(0x33), 1: EveryByte(0x55)}
	down, up := NewV(), NewV()
	// swap does one size of corner, in vectors whose words are so many apart.
	swap := func(rows []V, apart, half int) {
		for i := range rows {
			j := i | half/apart
			switch {
			case i == j:
			case half >= 8:
				VTRN1(Shape(half/8), rows[j], rows[i], up)
				VTRN2(Shape(half/8), rows[j], rows[i], rows[j])
				rows[i], up = up, rows[i]
			default:
				VUSHR(B16, half, rows[i], down)
				VSHL(B16, half, rows[j], up)
				VBIT(corners[half], down, rows[j])
				VBIF(corners[half], up, rows[i])
			}
		}
	}
	near, far := NewVs(4), NewVs(16)
	for first := 0; first < 4; first += 2 {
		for i, row := range far {
			Load(m, 8*(first+4*i), row)
		}
		for half := 32; half >= 4; half /= 2 {
			swap(far, 4, half)
		}
		for i, row := range far {
			Store(m, 8*(first+4*i), row)
		}
	}
	Repeat("eight", Copy(64), 8, func() {
		VLD4(D2, m.At(0), near)
		swap(near, 1, 2)
		swap(near, 1, 1)
		VST4(D2, near, m.Next(4*VectorBytes))
	})
	Return()
}

func countBelow() {
	Routine("countBelow", "(positions, keys *int32, n int)",
		"replaces each of n > 0 positions by the number of keys below it. It goes on to a multiple of eight.")
	positions, keys, n := Int("positions"), Int("keys"), Int("n")
	Repeat("eight", Copy(n), 8, func() {
		own, counts, key, left, isBelow := NewVs(2), Zeros(2), Copy(keys), Copy(n), NewV()
		Load(positions, 0, own...)
		for _, step := range []int{4, 1} {
			Steps("keys", left, step, func() {
				for range step {
					other := Splat(S4, key.Next(4))
					for i, count := range counts {
						VCMGT(S4, other, own[i], isBelow)
						VSUB(S4, isBelow, count, count)
					}
				}
			})
		}
		StoreNext(positions, counts...)
	})
	Return()
}
