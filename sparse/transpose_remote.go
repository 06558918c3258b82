package sparse

import (
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// transposeKernels returns what it takes to transpose a tensor held on a back end.
func (e *erased) transposeKernels(c call.Call) (backend.TransposeKernels, *backend.Compressed, error) {
	kernels, err := backend.Kernels[backend.TransposeKernels](c, e.values.Buffer.Device())
	if err != nil {
		return nil, nil, err
	}
	src, err := e.describe(c)
	return kernels, src, err
}

// switchAxisRemote is switchAxis on a back end. The new patterns stay there.
func (e *erased) switchAxisRemote(c call.Call) (*erased, error) {
	kernels, src, err := e.transposeKernels(c)
	if err != nil {
		return nil, err
	}
	patterns, orders := make([]*Pattern, len(src.Patterns)), make([]*backend.Buffer, len(src.Patterns))
	for i, p := range src.Patterns {
		t, err := kernels.Transpose(c, p)
		if err != nil {
			return nil, err
		}
		defer t.Free() // By then the result owns the pattern too.
		patterns[i], orders[i] = adoptRemote(t.Pattern), t.Order
	}
	return e.derive(c, e.switchedOutline().withPatterns(patterns...), func(out *erased) error {
		return kernels.GatherTransposed(c, out.values.Address(), src, orders)
	})
}

// gatherRemote writes the values of e's transpose to dst, on a back end.
func (e *erased) gatherRemote(c call.Call, dst *erased) error {
	kernels, src, err := e.transposeKernels(c)
	if err != nil {
		return err
	}
	orders := make([]*backend.Buffer, len(src.Patterns))
	for i, p := range src.Patterns {
		t, err := p.Transposition(c, kernels)
		if err != nil {
			return err
		}
		orders[i] = t.Order
	}
	return kernels.GatherTransposed(c, dst.values.Address(), src, orders)
}
