package sparse

import (
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/elementwise"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Normalize divides each row, each column or each whole matrix by its [Norm] of
// order p. One whose norm is zero stays as it is, and one that holds NaN becomes
// NaN at every stored position.
func Normalize[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], per Per, p float64, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Normalize", opts)
	release, err := m.raw.hold(c)
	if err != nil {
		return nil, err
	}
	defer release()
	compact := m.raw.structure
	if per != Overall && !m.raw.compresses(int(per-PerRow)) { // Or there would be a norm for every position.
		if _, err := dropUnusedPlaces(c, &compact); err != nil {
			return nil, err
		}
	}
	out, err := normalize(c, m.viewAs(compact, 0), per, p, opts)
	if err != nil {
		return nil, c.Wrap(err)
	}
	out.raw.structure = m.raw.structure
	return out, nil
}

func normalize[T tensor.Element](
	c call.Call, m *Compressed[T], per Per, p float64, opts []lacuna.Option,
) (*Compressed[T], error) {
	norms, err := Norm(c.Context(), m, per, p, opts...)
	if err != nil {
		return nil, err
	}
	defer norms.Free()
	if p < 1 || !slices.Contains(norms.Data(), math.Inf(1)) {
		return divideBy(c, m, per, norms)
	}
	// Finite values may have a norm that is not, until they are scaled down.
	scales := norms.Data()
	for i, norm := range scales {
		if scales[i] = 1; math.IsInf(norm, 1) {
			scales[i] = 0x1p64
		}
	}
	scaled, err := divideBy(c, m, per, norms)
	if err != nil {
		return nil, err
	}
	defer scaled.Free()
	smaller, err := Norm(c.Context(), scaled, per, p, opts...)
	if err != nil {
		return nil, err
	}
	defer smaller.Free()
	return divideBy(c, scaled, per, smaller)
}

// divideBy divides floats or complex numbers by the results of a reduction.
func divideBy[T tensor.Element](
	c call.Call, m *Compressed[T], per Per, norms *tensor.Dense[float64],
) (*Compressed[T], error) {
	shape, a := m.Shape(), denseArray(norms)
	if per != PerRow {
		shape[m.raw.batchAxes] = 1
	}
	if per != PerColumn {
		shape[m.raw.batchAxes+1] = 1
	}
	d := backend.RowMajor(a.Buffer, a.Type, 0, shape)
	size := m.raw.values.Type.Size()
	return withDense(c, m, &d, func(dst, src []T, norms []float64, offsets []int) {
		if m.DType() == tensor.Float32 || m.DType() == tensor.Complex64 {
			elementwise.DivideAt(memory.As[float32](dst), memory.As[float32](src), size/4, norms, offsets)
		} else {
			elementwise.DivideAt(memory.As[float64](dst), memory.As[float64](src), size/8, norms, offsets)
		}
	})
}
