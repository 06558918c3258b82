package search

import (
	"hash/maphash"
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// duplicates links equal rows in rings. A row's link is the next row that equals it.
// That of the last is the complement of the first.
type duplicates []int32

func (d duplicates) isLast(row int) bool { return d[row] < 0 }

// numberOf returns the number by which the last of some equal rows goes: the first of
// them, complemented if there are several.
func (d duplicates) numberOf(last int) int32 {
	if d[last] == ^int32(last) {
		return int32(last)
	}
	return d[last]
}

// lastOf returns the last row that equals one, unless that takes many steps.
func (d duplicates) lastOf(row int) (last int, ok bool) {
	const mostSteps = 16
	for steps := 0; !d.isLast(row) && steps < mostSteps; steps++ {
		row = int(d[row])
	}
	return row, d.isLast(row)
}

// rowOf returns the first row of such a number.
func rowOf(number int32) int { return int(max(number, ^number)) }

func findDuplicates[T Float](c call.Call, m *Matrix[T]) (duplicates, error) {
	hashes, err := call.Raw[uint64](c, m.Rows())
	if err != nil {
		return nil, err
	}
	links, err := call.Raw[int32](c, m.Rows())
	if err != nil {
		return nil, err
	}
	seed := maphash.MakeSeed()
	err = c.Ranges(m.Rows(), 1<<14, func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			r := m.row(row)
			links[row] = ^int32(row)
			columns := memory.Bytes(r.columns.Narrow)
			if r.columns.Wide != nil {
				columns = memory.Bytes(r.columns.Wide)
			}
			hashes[row] = maphash.Bytes(seed, columns) + 3*maphash.Bytes(seed, memory.Bytes(r.values))
		}
	})
	if err != nil {
		return nil, err
	}
	// Each part has a hash table for its share of the hashes, whose slots hold the
	// upper half of one and the last row that had it, counted from 1.
	parts := uint64(min(c.Threads(), 8, 1+m.Rows()>>14))
	err = c.Try(int(parts), func(_, part int) error {
		isOwn := func(hash uint64) bool { return hash>>48*parts>>16 == uint64(part) }
		count := 0
		for _, hash := range hashes {
			if isOwn(hash) {
				count++
			}
		}
		slots, err := call.Make[uint64](c, 1<<bits.Len(uint(count+count/2)))
		var rows, positions [prefetch.Batch]int
		for row := 0; row < len(hashes) && err == nil; {
			n := 0
			for ; row < len(hashes) && n < len(rows); row++ {
				if rows[n], positions[n] = row, int(hashes[row])&(len(slots)-1); isOwn(hashes[row]) {
					n++
				}
			}
			prefetch.At(slots, positions[:n])
			for _, row := range rows[:n] {
				linkRow(m, links, slots, row, hashes[row])
			}
		}
		return err
	})
	return links, err
}

func linkRow[T Float](m *Matrix[T], links []int32, slots []uint64, row int, hash uint64) {
	for at := hash; ; at++ {
		slot := &slots[at&uint64(len(slots)-1)]
		if last := int(uint32(*slot)) - 1; last >= 0 {
			if *slot>>32 != hash>>32 || !m.row(last).equal(m.row(row)) {
				continue
			}
			links[last], links[row] = int32(row), links[last]
		}
		*slot = hash>>32<<32 | uint64(row+1)
		return
	}
}
