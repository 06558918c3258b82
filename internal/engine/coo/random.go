package coo

import (
	"math/rand/v2"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// From one entry in this many positions on, Random visits every position.
	sweptSparsity = 8
	// positionStream keeps the positions of a seed independent of its values.
	positionStream = 0x9e3779b97f4a7c15
)

// Random returns count distinct positions in a matrix, sorted. Every set is equally likely.
func Random(c call.Call, rows, columns, count int, seed uint64) (List, error) {
	l, err := Raw(c, 2, count, NeedsWide([]int{rows, columns}))
	if err != nil {
		return l, err
	}
	random := rand.New(rand.NewPCG(seed, positionStream))
	if positions, countable := memory.Product(rows, columns); countable && count >= positions/sweptSparsity {
		sweepPositions(&l, positions, columns, random)
	} else {
		err = drawPositions(c, &l, rows, columns, random)
	}
	return l, err
}

// sweepPositions fills l by taking each position with the chance that is left for it:
// selection sampling (Knuth, The Art of Computer Programming, 3.4.2, Algorithm S).
func sweepPositions(l *List, positions, columns int, random *rand.Rand) {
	for position, taken := 0, 0; taken < l.Count; position++ {
		if random.IntN(positions-position) < l.Count-taken {
			l.Set(taken, 0, position/columns)
			l.Set(taken, 1, position%columns)
			taken++
		}
	}
}

// drawPositions fills l with sorted positions, drawing again for each that repeats.
func drawPositions(c call.Call, l *List, rows, columns int, random *rand.Rand) error {
	for distinct := 0; distinct < l.Count; {
		for entry := distinct; entry < l.Count; entry++ {
			l.Set(entry, 0, random.IntN(rows))
			l.Set(entry, 1, random.IntN(columns))
		}
		g, err := l.GroupBy(c, []int{0, 1})
		if err != nil {
			return err
		}
		copy(l.Narrow, g.Distinct.Narrow)
		copy(l.Wide, g.Distinct.Wide)
		distinct = g.Distinct.Count
	}
	return nil
}
