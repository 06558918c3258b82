package solve

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/direct"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// iterateOnParts solves a complex system as the real one in the two parts of each unknown, in which
// an entry p + i·q is the block [p −q; q p]. Lengths stay the same, and a Hermitian matrix becomes symmetric.
func iterateOnParts[T complex64 | complex128, P tensor.Float](
	c call.Call, method string, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option,
) (solution Solution[T], err error) {
	rows, columns := a.Dims()
	var blocks *sparse.Compressed[P]
	err = withRows(c, a, false, func(m direct.Matrix[complex128]) error {
		values, err := call.Raw[P](c, 4*len(m.Values))
		if err != nil {
			return err
		}
		for k, z := range m.Values {
			copy(values[4*k:], []P{P(real(z)), P(-imag(z)), P(imag(z)), P(real(z))})
		}
		blocks, err = sparse.New(sparse.BSR, []int{2 * rows, 2 * columns}, m.Pointers, m.Indices, values,
			append(c.Resources(), sparse.BlockSize(2, 2))...)
		return err
	})
	if err != nil {
		return solution, err
	}
	defer blocks.Free()
	sides, err := rightSides(c, b, rows, columns)
	if err != nil {
		return solution, err
	}
	parts, err := bundle[P]{memory.As[P](sides.values), 2 * rows, sides.count, sides.isMatrix}.dense(c)
	if err != nil {
		return solution, err
	}
	found, failure := iterate(c, method, blocks, parts, opts)
	if found.X == nil {
		return solution, failure
	}
	answers, err := bundleOf(c, "x", found.X)
	if err != nil {
		return solution, err
	}
	x, err := bundle[T]{memory.As[T](answers.values), columns, sides.count, sides.isMatrix}.dense(c)
	if err != nil {
		return solution, err
	}
	return Solution[T]{
		X: x, Iterations: found.Iterations, Residual: found.Residual, BackwardError: found.BackwardError, Notes: found.Notes,
		Method: found.Method, Preconditioner: found.Preconditioner, noise: found.noise,
	}, failure
}
