package sparse

import (
	"context"
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Prune returns m without the entries whose values all have a magnitude of at
// most tolerance: with 0, without its stored zeros. NaN stays, and a block stays
// or goes as a whole. Each member of a batch gets its own pattern.
func Prune[T tensor.Element](
	ctx context.Context, m *Compressed[T], tolerance float64, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Prune", opts)
	if tolerance < 0 || math.IsNaN(tolerance) {
		return nil, c.Errorf(fault.Invalid, "the tolerance must be zero or more, not %v", tolerance)
	}
	return restoreType[T](m.raw.produce(c, func(e *erased) (*erased, error) {
		keep, err := call.Make[bool](c, e.nnz())
		if err != nil {
			return nil, err
		}
		values, size := backend.Host[T](&e.values), e.entrySize()
		if err := c.Ranges(len(keep), grainOf(size), func(_, lo, hi int) {
			for k := lo; k < hi; k++ {
				for _, x := range values[k*size : (k+1)*size] {
					keep[k] = keep[k] || x != 0 && (tolerance == 0 || !(element.Magnitude(x) <= tolerance))
				}
			}
		}); err != nil {
			return nil, err
		}
		return e.filtered(c, keep)
	}))
}
