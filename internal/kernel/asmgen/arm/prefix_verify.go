package main

import . "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"

// The layouts of Line, Query and Hit.
const (
	scaleAt, linesAt, entriesAt, lineBytes = 4, 6, 8, 64
	slotBits, bucketBits                   = 10, 6
	buckets                                = 1 << bucketBits
	usedAt                                 = 8 << slotBits
	shiftAt                                = usedAt + 3*buckets
	hitBytes                               = 16
)

// verify bounds each sketch first by the query's summary, a line at a time, and
// then entry by entry only if it passes that.
func verify() {
	const ahead = 8
	Routine("verify", "(hits, query *uint64, sketches *int32, refs *uint32, n int, least uint64) int",
		"is Query.Verify for n > 0 sketches. It returns the number of hits.")
	hit, query, sketches, ref, n, least := Int("hits"), Int("query"), Int("sketches"), Int("refs"), Int("n"), Int("least")
	bound, shift := newSummary(query), Copy(query.At(shiftAt))
	fetch := func(from any) {
		at := NewR()
		MOVWU(from, at)
		ADD(at.Times(lineBytes/2), sketches, at) // Where there is one line this is its start, and else its middle.
		Prefetch(at, 0, 1)
		Prefetch(at, lineBytes/2, 1)
	}
	early, first := Copy(ahead), Copy(ref)
	CMP(early, n)
	CSEL("LT", n, early, early)
	Repeat("early", early, 1, func() { fetch(first.Next(4)) })

	Repeat("sketch", n, 1, func() {
		CMP(ahead, n)
		Unless(BLE, func() { fetch(ref.At(4 * ahead)) })
		lines, scale, sum, next := NewR(), NewR(), Copy(-1), NewLabel("next")
		MOVWU(ref.Next(4), first)
		LSR(1, first)
		ADD(first.Times(lineBytes), sketches, first)
		MOVHU(first.At(linesAt), lines)
		dropUnlessAbove := func() {
			MUL(scale, sum)
			CMP(least, sum)
			BLS(next)
		}
		If(lines, func() {
			MOVHU(first.At(scaleAt), scale)
			sums, line := EveryByte(0), Copy(first)
			Repeat("summary", Copy(lines), 1, func() { bound.addLine(line, sums) })
			AddLanes(S4, sums)
			FMOV(S4, sums, sum)
			LSL(shift, sum)
			dropUnlessAbove()

			MOVD(first, line)
			MOVD(ZR, sum)
			Repeat("entries", lines, 1, func() { addEntries(query, line, sum) })
			dropUnlessAbove()
		})
		MOVWU(first.At(0), first)
		STP(Pair(sum, first), hit.Next(hitBytes))
		next.Here()
	})
	SUB(Int("hits"), hit)
	LSR(Log2(hitBytes), hit)
	Return(hit)
}

// addEntries adds the exact product of a line with the query to sum, and moves on to the next line.
func addEntries(query, line, sum R) {
	four, weight, level := NewR(), NewR(), NewR()
	for at := entriesAt; at < lineBytes; at += 8 {
		MOVD(line.At(at), four)
		for bit := 0; bit < 64; bit += 16 {
			UBFX(bit, four, slotBits, weight)
			UBFX(bit+slotBits, four, 16-slotBits, level)
			MOVD(query.Index(weight, 8), weight)
			MADD(level, sum, weight, sum)
		}
	}
	ADD(lineBytes, line)
}

// A summary is that of a Query, in registers. One instruction looks up a table of 64 bytes.
type summary struct {
	usedLow, usedHigh, largest                            []V
	bucketOnly, tagOnly, isHighTag, bitOfTag, entriesOnly V
}

func newSummary(query R) summary {
	tables, at := NewVs(3*buckets/VectorBytes), NewR()
	ADD(usedAt, query, at)
	Load(at, 0, tables...)
	return summary{
		usedLow: tables[:4], usedHigh: tables[4:8], largest: tables[8:],
		bucketOnly: EveryByte(buckets - 1), tagOnly: EveryByte(7), isHighTag: EveryByte(1 << (slotBits - 1 - 8)),
		bitOfTag:    BitOfByte(),
		entriesOnly: Constant(S4, func(lane int) uint64 { return -uint64(min(lane, 1)) }),
	}
}

// addLine adds to four sums the levels of a line's entries whose slots the query uses, each
// times the largest weight in its bucket. It moves on to the next line.
func (s summary) addLine(line R, sums V) {
	bytes, bucket, used, other, isUsed := NewVs(2), NewV(), NewV(), NewV(), NewV()
	low, high := bytes[0], bytes[1]
	for half := range 2 {
		VLD2(B16, line.Next(lineBytes/2), bytes)
		VAND(s.bucketOnly, low, bucket)
		VTBL(bucket, s.usedLow, used)
		VTBL(bucket, s.usedHigh, other)
		VCMTST(B16, s.isHighTag, high, isUsed)
		VBIT(isUsed, other, used)

		tag := low
		VUSHR(B16, bucketBits, low, tag)
		VSLI(B16, 8-bucketBits, high, tag)
		VAND(s.tagOnly, tag, tag)
		VTBL(tag, []V{s.bitOfTag}, tag)
		VCMTST(B16, tag, used, isUsed)

		level, weight := high, other
		VUSHR(B16, slotBits-8, high, level)
		if VAND(isUsed, level, level); half == 0 {
			VAND(s.entriesOnly, level, level)
		}
		VTBL(bucket, s.largest, weight)
		for _, multiply := range []func(...V){VUMULL, VUMULL2} {
			multiply(weight, level, used)
			VUADALP(used, sums)
		}
	}
}
