// Package backendtest has a back end and an allocator for tests.
package backendtest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// ErrInjected is the error of a call that was made to fail.
var ErrInjected = errors.New("injected failure")

// Fake is a back end whose memory the host can reach only through its methods.
// It has the dense kernels and no others, and checks every address.
type Fake struct {
	name string

	mu     sync.Mutex
	blocks map[backend.Address][]byte
	next   backend.Address
	failIn int
}

// New returns a back end with the given name, such as "fake:0".
func New(name string) *Fake {
	return &Fake{name: name, blocks: map[backend.Address][]byte{}, next: 1 << 12}
}

// Device returns the back end as a device.
func (f *Fake) Device() device.Device { return device.Device(backend.NewDevice(f)) }

// WithoutKernels returns a device that has only the memory of f.
func (f *Fake) WithoutKernels() device.Device {
	return device.Device(backend.NewDevice(struct{ backend.Backend }{f}))
}

// Live returns the number of allocations that have not been freed.
func (f *Fake) Live() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.blocks)
}

// FailCall makes the nth call from now fail with [ErrInjected], not counting
// calls of Free. With 0, none fails.
func (f *Fake) FailCall(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failIn = n
}

// serve runs one call under the lock, unless it is the one to fail.
func (f *Fake) serve(do func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failIn--; f.failIn == 0 {
		return ErrInjected
	}
	return do()
}

// Name implements backend.Backend.
func (f *Fake) Name() string { return f.name }

// Allocate implements backend.Backend.
func (f *Fake) Allocate(size int) (at backend.Address, err error) {
	err = f.serve(func() error {
		at = f.next
		f.blocks[at] = dirty(size)
		f.next += backend.Address(size/256+2) * 256
		return nil
	})
	return at, err
}

// dirty returns aligned memory in which every float is NaN.
func dirty(size int) []byte {
	words := make([]int64, (size+7)/8)
	for i := range words {
		words[i] = -1
	}
	return memory.Bytes(words)[:size:size]
}

// Free implements backend.Backend. It panics for an address that is not live.
func (f *Fake) Free(at backend.Address) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blocks[at] == nil {
		panic(fmt.Sprintf("%s: Free of %#x, which is not allocated", f.name, at))
	}
	delete(f.blocks, at)
	return nil
}

// bytes panics unless the range lies in one live allocation.
func (f *Fake) bytes(at backend.Address, size int) []byte {
	for start, block := range f.blocks {
		if at >= start && int(at-start)+size <= len(block) {
			return block[at-start:][:size]
		}
	}
	panic(fmt.Sprintf("%s: the %d bytes at %#x are not allocated", f.name, size, at))
}

// Upload implements backend.Backend.
func (f *Fake) Upload(dst backend.Address, src []byte) error {
	return f.serve(func() error {
		copy(f.bytes(dst, len(src)), src)
		return nil
	})
}

// Download implements backend.Backend.
func (f *Fake) Download(dst []byte, src backend.Address) error {
	return f.serve(func() error {
		copy(dst, f.bytes(src, len(dst)))
		return nil
	})
}

// onHost returns an array of this back end as one on the CPU.
func (f *Fake) onHost(a *backend.Array) *backend.Array {
	view := *a
	view.Buffer, view.Offset = backend.WrapHost(f.bytes(a.Address(), a.Span()*a.Type.Size())), 0
	return &view
}

// FillDense implements backend.DenseKernels.
func (f *Fake) FillDense(ctx context.Context, dst *backend.Array, value []byte) error {
	return f.serve(func() error {
		repeated := *dst
		repeated.Buffer, repeated.Offset, repeated.Strides = backend.WrapHost(value), 0, make([]int, len(dst.Shape))
		return backend.Copy(call.New(ctx, f.name, nil), f.onHost(dst), &repeated)
	})
}

// CopyDense implements backend.DenseKernels.
func (f *Fake) CopyDense(ctx context.Context, dst, src *backend.Array) error {
	return f.serve(func() error {
		if dst.Overlaps(src) {
			panic(f.name + ": CopyDense between arrays that overlap")
		}
		return backend.Copy(call.New(ctx, f.name, nil), f.onHost(dst), f.onHost(src))
	})
}
