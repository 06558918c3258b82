package main

import . "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"

// scatter is scalar, since NEON cannot store to scattered places. The part of a list that lies
// in one block is too short for the processor to see a stream in it, so the routine fetches
// ahead both within a list and in the lists that follow.
func scatter(f Shape) {
	const cursorBytes, cursorsAhead, bytesAhead, unrolled = 24, 3, 4 * CacheLine, 8
	Routine("scatter"+f.Bits(), "(loop int, sums *byte, first, end int, postings, cursors *byte, n int) int",
		"is Scatter for the Op loop, the rows from first up to end, and n > 0 cursors.")
	sums, end, postings, cursor, n, added := Int("sums"), Int("end"), Int("postings"), Int("cursors"), Int("n"), Copy(ZR)
	entryBytes := 2 * f.Size()
	SUB(Int("first").Times(f.Size()), sums)
	Switch(Int("loop"), opNames[:2], func(op int) {
		Repeat("cursor", n, 1, func() {
			from, entry, row, weight, value, sum := NewR(), NewR(), NewR(), NewV(), NewV(), NewV()
			CMP(cursorsAhead, n)
			Unless(BLE, func() {
				MOVD(cursor.At(cursorsAhead*cursorBytes+8), entry)
				ADD(entry.Times(entryBytes), postings, entry)
				Prefetch(entry, 0, bytesAhead)
			})
			MOVD(cursor.At(8), from)
			FMOV(f, cursor.At(16), weight)
			ADD(from.Times(entryBytes), postings, entry)

			stop, next := NewLabel("stop"), NewLabel("posting").Here()
			Prefetch(entry, bytesAhead, unrolled*entryBytes)
			for range unrolled {
				MOVWU(entry.Next(entryBytes), row)
				CMP(end, row)
				BGE(stop)
				FMOV(f, entry.At(-f.Size()), value)
				FMOV(f, sums.Index(row, f.Size()), sum)
				if opNames[op] == "product" {
					FMADD(f, value, sum, weight, sum)
				} else {
					FMIN(f, weight, value)
					FADD(f, value, sum)
				}
				FMOV(f, sum, sums.Index(row, f.Size()))
			}
			B(next)

			stop.Here()
			SUB(postings, entry)
			LSR(Log2(entryBytes), entry)
			SUB(1, entry)
			STP(Pair(from, entry), cursor.Next(cursorBytes))
			SUB(from, entry)
			ADD(entry, added)
		})
		Return(added)
	})
}
