package sparse

import (
	"math/rand/v2"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Identity returns the n × n identity matrix in CSR. It takes the options
// [IndexBits] and [tensor.On].
func Identity[T tensor.Element](n int, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.Identity", opts)
	if n < 0 {
		return nil, c.Errorf(fault.Shape, "the size %d is negative", n)
	}
	ones, err := call.Raw[T](c, n)
	if err != nil {
		return nil, err
	}
	for i := range ones {
		ones[i] = 1
	}
	return diagonalMatrix(c, ones, opts)
}

// FromDiagonal returns the square CSR matrix with a copy of values, zero or not,
// on its diagonal. It takes the options [IndexBits] and [tensor.On].
func FromDiagonal[T tensor.Element](values []T, opts ...lacuna.Option) (*Compressed[T], error) {
	return diagonalMatrix(call.Plain("sparse.FromDiagonal", opts), values, opts)
}

func diagonalMatrix[T tensor.Element](c call.Call, values []T, opts []lacuna.Option) (*Compressed[T], error) {
	indexType, err := chooseIndexType(c, indexBitsKey.Get(opts, 0), len(values))
	if err != nil {
		return nil, err
	}
	diagonal := diagonalPattern[int64]
	if indexType == element.Int32 {
		diagonal = diagonalPattern[int32]
	}
	p, err := diagonal(c, len(values))
	if err != nil {
		return nil, err
	}
	return restoreType[T](adoptValues(matrixStructure(CSR, p), values).erase().
		copyTo(c, backend.DeviceKey.Get(opts, backend.Device{})))
}

func diagonalPattern[I Index](c call.Call, n int) (*Pattern, error) {
	counting, err := call.Raw[I](c, n+1)
	if err != nil {
		return nil, err
	}
	for i := range counting {
		counting[i] = I(i)
	}
	return adoptPattern(n, counting, counting[:n:n]), nil
}

// Random returns a CSR matrix with exactly nnz entries, every set of positions being
// equally likely, and with the values of [tensor.Random]. One seed gives one
// matrix on any machine. Memory follows the entries and the rows. It takes the
// options [IndexBits] and [tensor.On].
func Random[T tensor.Element](rows, columns, nnz int, seed uint64, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.Random", opts)
	p, err := randomPattern(c, rows, columns, nnz, seed, indexBitsKey.Get(opts, 0))
	if err != nil {
		return nil, err
	}
	values, err := tensor.Random[T]([]int{nnz}, seed, opts...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	return restoreType[T](settle(c, matrixStructure(CSR, p), *denseArray(values)))
}

const (
	// From one entry in this many positions on, Random visits every position.
	sweptSparsity = 8
	// positionStream keeps the positions of a seed independent of its values.
	positionStream = 0x9e3779b97f4a7c15
)

func randomPattern(c call.Call, rows, columns, nnz int, seed uint64, bits int) (*Pattern, error) {
	s := cooStructure{shape: []int{rows, columns}}
	if err := checkCOOShape(c, s.shape, 2); err != nil {
		return nil, err
	}
	positions, countable := memory.Product(rows, columns)
	if nnz < 0 || countable && nnz > positions {
		return nil, c.Errorf(fault.Invalid, "a matrix of shape %v cannot have %d entries", s.shape, nnz)
	}
	indexType, err := chooseIndexType(c, bits, rows, columns, nnz)
	if err != nil {
		return nil, err
	}
	if s.coords, err = rawCoords(c, 2, nnz, needsWide(s.shape)); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(seed, positionStream))
	if countable && nnz >= positions/sweptSparsity {
		sweepPositions(&s.coords, positions, columns, random)
	} else if err := drawPositions(c, &s.coords, rows, columns, random); err != nil {
		return nil, err
	}
	patterns, err := s.patterns(c, indexType, 0, 1)
	if err != nil {
		return nil, err
	}
	return patterns[0], nil
}

// sweepPositions fills l by taking each position with the chance that is left for it:
// selection sampling (Knuth, The Art of Computer Programming, 3.4.2, Algorithm S).
func sweepPositions(l *coordList, positions, columns int, random *rand.Rand) {
	for position, taken := 0, 0; taken < l.count; position++ {
		if random.IntN(positions-position) < l.count-taken {
			l.set(taken, 0, position/columns)
			l.set(taken, 1, position%columns)
			taken++
		}
	}
}

// drawPositions fills l with sorted positions, drawing again for each that repeats.
func drawPositions(c call.Call, l *coordList, rows, columns int, random *rand.Rand) error {
	for distinct := 0; distinct < l.count; {
		for entry := distinct; entry < l.count; entry++ {
			l.set(entry, 0, random.IntN(rows))
			l.set(entry, 1, random.IntN(columns))
		}
		g, err := l.groupBy(c, []int{0, 1})
		if err != nil {
			return err
		}
		copy(l.narrow, g.coords.narrow)
		copy(l.wide, g.coords.wide)
		distinct = g.coords.count
	}
	return nil
}
