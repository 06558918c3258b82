package sparse

import (
	"sync"
	"sync/atomic"
	"weak"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// residence records where else than on the host a pattern's arrays are. A
// device has one copy, which the values of the tensors there own together.
type residence struct {
	// A kernel made the pattern, and the host has not needed its arrays yet.
	remoteOnly atomic.Bool

	mu     sync.Mutex
	copies map[backend.Backend]weak.Pointer[backend.Pattern]
}

// adoptRemote returns the pattern that a kernel has written. It adds no owner.
func adoptRemote(remote *backend.Pattern) *Pattern {
	p := &Pattern{lines: remote.Lines, width: remote.Width, nnz: remote.NNZ, indexType: remote.IndexType}
	p.remoteOnly.Store(true)
	p.record(remote)
	return p
}

func (r *residence) record(remote *backend.Pattern) {
	if r.copies == nil {
		r.copies = map[backend.Backend]weak.Pointer[backend.Pattern]{}
	}
	r.copies[remote.Pointers.Device().Backend()] = weak.Make(remote)
}

// fetch makes sure that the host has p's arrays.
func (p *Pattern) fetch(c call.Call) error {
	if !p.remoteOnly.Load() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.remoteOnly.Load() {
		return nil
	}
	for _, entry := range p.copies {
		if remote := entry.Value(); remote != nil && remote.Retain() {
			defer remote.Free()
			host, err := copyArrays(c, backend.Device{}, remote)
			if err == nil {
				p.pointers, p.indices = host.Pointers, host.Indices
				p.remoteOnly.Store(false)
			}
			return err
		}
	}
	return c.Errorf(fault.Freed, "a pattern was used after Free of the last tensor that had it")
}

func (s *structure) fetch(c call.Call) error {
	for _, p := range s.patterns {
		if err := p.fetch(c); err != nil {
			return err
		}
	}
	return nil
}

// copyArrays returns a copy of src on d.
func copyArrays(c call.Call, d backend.Device, src *backend.Pattern) (*backend.Pattern, error) {
	dst, err := backend.NewPattern(c, d, src.IndexType, src.Lines, src.Width, src.NNZ)
	if err != nil {
		return nil, err
	}
	if err = backend.CopyBuffer(c, dst.Pointers, src.Pointers); err == nil {
		err = backend.CopyBuffer(c, dst.Indices, src.Indices)
	}
	if err != nil {
		dst.Free()
		return nil, err
	}
	return dst, nil
}

// retainOn returns p's copy on d with one more owner, making it if there is none.
func (p *Pattern) retainOn(c call.Call, d backend.Device) (*backend.Pattern, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if remote := p.copies[d.Backend()].Value(); remote != nil && remote.Retain() {
			return remote, nil
		}
		if !p.remoteOnly.Load() {
			break
		}
		p.mu.Unlock()
		err := p.fetch(c)
		p.mu.Lock()
		if err != nil {
			return nil, err
		}
	}
	remote, err := copyArrays(c, d, backend.AdoptPattern(p.indexType, p.width, p.pointers, p.indices))
	if err == nil {
		p.record(remote)
	}
	return remote, err
}

// describe returns a tensor that is held on a back end as its kernels take it.
// From then on the values keep the patterns on that device.
func (e *rawCompressed) describe(c call.Call) (*backend.Compressed, error) {
	values := e.values.Buffer
	patterns := make([]*backend.Pattern, len(e.patterns))
	for i, p := range e.patterns {
		var err error
		patterns[i], err = backend.Keep(&values.Kept, p, func() (*backend.Pattern, error) {
			return p.retainOn(c, values.Device())
		})
		if err != nil {
			return nil, err
		}
	}
	return &backend.Compressed{
		Patterns: patterns, Starts: e.starts, Members: e.members(), ByColumns: e.layout == CSC || e.layout == BSC,
		Block: e.block, Cell: e.entrySize() / (e.block[0] * e.block[1]), Values: e.values,
	}, nil
}

// settle joins new values with a structure, and brings the patterns to their
// device. It frees the values on an error.
func settle(c call.Call, s structure, values backend.Array) (e *rawCompressed, err error) {
	e = &rawCompressed{s, values}
	if values.Buffer.Device().IsHost() {
		err = e.fetch(c)
	} else {
		_, err = e.describe(c)
	}
	if err != nil {
		values.Buffer.Free()
		return nil, err
	}
	return e, nil
}

// holdAnywhere is hold for an operation that back ends have too.
func (e *rawCompressed) holdAnywhere(c call.Call, others ...*backend.Buffer) (release func(), err error) {
	buffers := append([]*backend.Buffer{e.values.Buffer}, others...)
	if err := backend.Hold(c, buffers...); err != nil {
		return nil, err
	}
	return func() { backend.Release(buffers...) }, nil
}

// borrow returns the matrix in a caller's memory, after checking the host's copy of its pattern.
func borrow[I Index](layout Layout, pointers, indices []I, b *backend.Borrowed) (*rawCompressed, error) {
	p, err := UnsafePattern(b.Pattern.Width, pointers, indices)
	if err != nil {
		return nil, err
	}
	// The copy is not recorded on p: other tensors must not come to rely on the caller's memory.
	_, err = backend.Keep(&b.Values.Buffer.Kept, p, func() (*backend.Pattern, error) { return b.Pattern, nil })
	return &rawCompressed{matrixStructure(layout, p), b.Values}, err
}

func (e *rawCompressed) isRemote() bool { return !e.values.Buffer.Device().IsHost() }

// productKernels returns what it takes to multiply by a tensor held on a back end.
func (e *rawCompressed) productKernels(c call.Call) (backend.ProductKernels, *backend.Compressed, error) {
	d := e.values.Buffer.Device()
	kernels, err := backend.Kernels[backend.ProductKernels](c, d)
	if err != nil {
		return nil, nil, err
	}
	if t := e.values.Type; t != element.Float32 && t != element.Float64 {
		return nil, nil, c.Errorf(fault.Unsupported,
			"not available for %v on %v, which multiplies floats: move the operands to the CPU with ToDevice", t, d)
	}
	described, err := e.describe(c)
	return kernels, described, err
}

// reportDone gives the one report of progress of a back end's call, unless that failed.
func reportDone(c call.Call, members int, err error) error {
	if err == nil {
		c.Meter(members).Add(members)
	}
	return err
}

// transposeKernels returns what it takes to transpose a tensor held on a back end.
func (e *rawCompressed) transposeKernels(c call.Call) (backend.TransposeKernels, *backend.Compressed, error) {
	kernels, err := backend.Kernels[backend.TransposeKernels](c, e.values.Buffer.Device())
	if err != nil {
		return nil, nil, err
	}
	src, err := e.describe(c)
	return kernels, src, err
}

// switchAxisRemote is switchAxis on a back end. The new patterns stay there.
func (e *rawCompressed) switchAxisRemote(c call.Call) (*rawCompressed, error) {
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
	return e.derive(c, e.switchedOutline().withPatterns(patterns...), func(out *rawCompressed) error {
		return kernels.GatherTransposed(c, out.values.Address(), src, orders)
	})
}

// gatherRemote writes the values of e's transpose to dst, on a back end.
func (e *rawCompressed) gatherRemote(c call.Call, dst *rawCompressed) error {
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
