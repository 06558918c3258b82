package main

import . "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"

func sddmm() {
	for _, f := range Floats {
		sampledDots(f)
		allDots(f)
	}
}

// sampledDots shares each load of a left row among four entries. Those past the row's end repeat its last one.
func sampledDots(f Shape) {
	const group, vectors, entriesAhead = 4, 2, 16
	Routine("dots"+f.Bits(), "(out, left, right *byte, indices, starts, ends *int32, "+
		"rows, leftBytes, rightBytes, first, depth, prefetchEnd, add int)",
		"equals dotsGo. For the entries before prefetchEnd it reads up to 20 indices ahead.")
	out, left, right, indices, starts, ends := Int("out"), Int("left"), Int("right"), Int("indices"), Int("starts"), Int("ends")
	rightBytes, depth, prefetchEnd, entry, last := Int("rightBytes"), Int("depth"), Int("prefetchEnd"), Int("first"), NewR()
	MSUB(rightBytes, right, entry, right)
	rightRows := func(indices R, entries []R) (rows []R) {
		for _, e := range entries {
			row := NewR()
			MOVWU(indices.Index(e, 4), row)
			MADD(rightBytes, right, row, row)
			rows = append(rows, row)
		}
		return rows
	}
	doGroup := func() {
		entries := []R{entry, NewR(), NewR(), NewR()}
		for i, e := range entries[1:] {
			CMP(last, entries[i])
			CINC("LT", entries[i], e)
		}
		CMP(prefetchEnd, entry)
		Unless(BGE, func() {
			later := NewR()
			ADD(4*entriesAhead, indices, later)
			rows := rightRows(later, entries)
			Repeat("line", Copy(depth), CacheLine/f.Size(), func() {
				for _, row := range rows {
					Prefetch(row, 0, 1)
					ADD(CacheLine, row)
				}
			})
		})
		rows, own, parts := rightRows(indices, entries), Copy(left), Zeros(group*vectors)
		sweep(f, Copy(depth), vectors, func(next func(R) []V) {
			factors := next(own)
			for i, row := range rows {
				for v, x := range next(row) {
					VFMLA(f, factors[v], x, parts[i*vectors+v])
				}
			}
		})
		var sums [group]V
		for i := range sums {
			sums[i] = total(f, parts[i*vectors:][:vectors])
		}
		If(Int("add"), func() {
			for i, old := range NewVs(group) {
				FMOV(f, out.Index(entries[i], f.Size()), old)
				FADD(f, old, sums[i])
			}
		})
		for i, sum := range sums {
			FMOV(f, sum, out.Index(entries[i], f.Size()))
		}
		ADD(group, entry)
		CMP(last, entry)
	}
	Repeat("row", Int("rows"), 1, func() {
		MOVWU(starts.Next(4), entry)
		MOVWU(ends.Next(4), last)
		SUB(1, last)
		CMP(last, entry)
		Unless(BGT, func() { Do("group", BLE, doGroup) })
		ADD(Int("leftBytes"), left)
	})
	Return()
}

// allDots keeps the sums of a strip and six right rows in three quarters of the registers.
func allDots(f Shape) {
	const rowGroup, vectors = 6, 4
	Routine("allDots"+f.Bits(), "(sums, strip, right *byte, rightBytes, depth, groups int)",
		"is AllDots for a positive depth and number of groups.")
	sums, strip, right, rightBytes, depth := Int("sums"), Int("strip"), Int("right"), Int("rightBytes"), Int("depth")
	Repeat("group", Int("groups"), 1, func() {
		totals, column, rows := Zeros(rowGroup*vectors), Copy(strip), spaced(Copy(right), rightBytes, rowGroup)
		ADD(rightBytes, rows[rowGroup-1], right)
		Repeat("step", Copy(depth), 1, func() {
			factors, values := NewVs(vectors), NewVs(3)
			LoadNext(column, factors...)
			for r, row := range rows {
				value := values[r%len(values)]
				FMOV(f, row.Next(f.Size()), value)
				for v, factor := range factors {
					VFMLALow(f, value, factor, totals[r*vectors+v])
				}
			}
		})
		StoreNext(sums, totals...)
	})
	Return()
}
