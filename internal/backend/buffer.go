package backend

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A Buffer is one allocation on a device, shared by all its views.
type Buffer struct {
	device  Device
	host    []byte  // on the CPU
	address Address // elsewhere
	size    int
	// Kept has what lives as long as the buffer; see [Keep].
	Kept Keeper

	state   atomic.Int64 // the number of holds, plus freed
	drained chan struct{}
	once    sync.Once
	release func() // gives the memory back; nil where it is not ours to give
}

const freed = 1 << 62

// WrapHost returns a buffer that aliases s.
func WrapHost[T element.Plain](s []T) *Buffer {
	host := memory.Bytes(s)
	return &Buffer{host: host, size: len(host)}
}

// NewBuffer allocates count elements on d. Their contents are unspecified.
func NewBuffer(c call.Call, d Device, t element.Type, count int) (*Buffer, error) {
	size, err := c.Bytes(count, t.Size())
	if err != nil {
		return nil, err
	}
	b := &Buffer{device: d, size: size}
	switch {
	case size == 0:
	case d.backend != nil:
		err = b.allocateRemote()
	case d.allocator != nil:
		err = b.allocateFrom(*d.allocator, min(t.Size(), 8))
	default:
		var words []uint64
		if words, err = call.Raw[uint64](c, (size-1)/8+1); err == nil {
			b.host = memory.Bytes(words)[:size]
		}
	}
	if err != nil {
		return nil, c.Wrap(err)
	}
	return b, nil
}

func (b *Buffer) allocateRemote() error {
	owner := b.device.backend
	address, err := owner.Allocate(b.size)
	if err != nil {
		return err
	}
	// A device that cannot free has failed, and its next call says so.
	free := func(a Address) { _ = owner.Free(a) }
	backstop := runtime.AddCleanup(b, free, address)
	b.address = address
	b.release = func() {
		backstop.Stop()
		free(address)
	}
	return nil
}

func (b *Buffer) allocateFrom(a Allocator, alignment int) error {
	block, err := a.Allocate(b.size)
	if err != nil {
		return err
	}
	if at := uintptr(unsafe.Pointer(unsafe.SliceData(block))); len(block) < b.size || at%uintptr(alignment) != 0 {
		a.Free(block)
		return fault.Errorf(fault.Invalid, "the allocator gave %d bytes at %#x for a request of %d bytes aligned to %d",
			len(block), at, b.size, alignment)
	}
	b.host = block[:b.size]
	b.release = func() { a.Free(block) }
	return nil
}

// Device returns the device that holds the buffer.
func (b *Buffer) Device() Device { return b.device }

// Address returns the start of a buffer that is not on the CPU.
func (b *Buffer) Address() Address { return b.address }

// Size returns the buffer's length in bytes.
func (b *Buffer) Size() int { return b.size }

// Slice returns the elements of a buffer on the CPU, and nil for any other.
func Slice[T element.Plain](b *Buffer) []T { return memory.As[T](b.host) }

// Freed reports whether Free was called.
func (b *Buffer) Freed() bool { return b.state.Load()&freed != 0 }

// Free waits for the calls that hold the buffer, and gives its memory back.
func (b *Buffer) Free() {
	b.once.Do(func() {
		b.drained = make(chan struct{})
		if b.state.Add(freed) != freed {
			<-b.drained
		}
		if b.release != nil {
			b.release()
		}
		b.Kept.free()
		b.host = nil
	})
}

func (b *Buffer) hold() bool {
	for {
		state := b.state.Load()
		if state&freed != 0 {
			return false
		}
		if b.state.CompareAndSwap(state, state+1) {
			return true
		}
	}
}

// Hold keeps the buffers from being freed until Release. It fails, holding
// none, if one is freed already or they are not all on one device.
func Hold(c call.Call, buffers ...*Buffer) error {
	if err := c.Wrap(nil); err != nil { // A refused call must change nothing.
		return err
	}
	for i, b := range buffers {
		if first := buffers[0].device; b.device.backend != first.backend {
			Release(buffers[:i]...)
			return c.Errorf(fault.Device, "operands are on %v and on %v: move one with ToDevice", first, b.device)
		}
		if !b.hold() {
			Release(buffers[:i]...)
			return c.Errorf(fault.Freed, "an operand was used after Free")
		}
	}
	return nil
}

// HoldOnHost is Hold for an operation that only the CPU has.
func HoldOnHost(c call.Call, buffers ...*Buffer) error {
	if err := Hold(c, buffers...); err != nil {
		return err
	}
	if d := buffers[0].device; !d.IsHost() {
		Release(buffers...)
		return d.lacks(c)
	}
	return nil
}

// Release ends a Hold.
func Release(buffers ...*Buffer) {
	for _, b := range buffers {
		if b.state.Add(-1) == freed {
			close(b.drained)
		}
	}
}

// A Freer is memory that something else keeps alive.
type Freer interface{ Free() }

// A Keeper owns memory that is made on first use and freed with the owner: a
// buffer of values keeps its patterns, and a pattern what kernels derive from it.
type Keeper struct {
	mu   sync.Mutex
	kept map[any]Freer
}

// Keep returns what k has under key, calling build if that is nothing yet. The
// owner must be held, and build must not use the same Keeper.
func Keep[V Freer](k *Keeper, key any, build func() (V, error)) (V, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if v, ok := k.kept[key].(V); ok {
		return v, nil
	}
	v, err := build()
	if err != nil {
		return v, err
	}
	if k.kept == nil {
		k.kept = map[any]Freer{}
	}
	k.kept[key] = v
	return v, nil
}

func (k *Keeper) free() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, v := range k.kept {
		v.Free()
	}
	k.kept = nil
}
