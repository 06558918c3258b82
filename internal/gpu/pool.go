package gpu

import (
	"cmp"
	"fmt"
	"math/bits"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	cachedShare   = 4   // At most one part in this many of a GPU's memory lies idle in the pool.
	smallestBlock = 512 // bytes
	classBits     = 3   // Between two powers of two there are 1<<classBits sizes of block.
)

// A pool keeps freed blocks for reuse, since the driver's allocator is slow and
// its free waits for the whole GPU. All work is on one stream, so a block can be
// handed on while kernels that used it are still queued.
type pool struct {
	mu                   sync.Mutex
	sizes                map[backend.Address]int // of the blocks in use
	idle                 map[int][]backend.Address
	inUse, cached, limit int
}

// blockSize rounds up by at most an eighth, so that similar requests share blocks.
func (p *pool) blockSize(size int) int {
	if size > p.limit {
		return size
	}
	step := max(smallestBlock, 1<<(bits.Len(uint(size))-1)>>classBits)
	return (size + step - 1) / step * step
}

// OutOfMemoryError is cuda.OutOfMemoryError.
type OutOfMemoryError struct {
	Device    string // such as "cuda:0"
	Requested int    // bytes
	Free      int    // bytes that the driver had left

	_ struct{}
}

func (e *OutOfMemoryError) Error() string {
	return fmt.Sprintf("%s is out of memory: an array of %s is too large for the %s that are free",
		e.Device, memory.Size(e.Requested), memory.Size(e.Free))
}

// Unwrap returns the kinds of error that e matches.
func (e *OutOfMemoryError) Unwrap() []error { return []error{fault.TooLarge, fault.Device} }

// Allocate implements backend.Backend. Blocks are aligned to 256 bytes.
func (d *Device) Allocate(size int) (at backend.Address, err error) {
	p := &d.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sizes == nil {
		p.sizes, p.idle = map[backend.Address]int{}, map[int][]backend.Address{}
	}
	block := p.blockSize(size)
	if idle := p.idle[block]; len(idle) > 0 {
		at, p.idle[block] = idle[len(idle)-1], idle[:len(idle)-1]
		p.cached -= block
	} else if err = d.enter(func() (err error) {
		at, block, err = d.allocateBlock(block, size)
		return err
	}); err != nil {
		if at != 0 {
			p.shelve(at, block)
		}
		return 0, err
	}
	p.sizes[at] = block
	p.inUse += block
	return at, nil
}

// allocateBlock asks the driver for a block or, with the pool emptied, for the exact size.
func (d *Device) allocateBlock(block, exact int) (at backend.Address, size int, err error) {
	result := d.api.Allocate(&at, uint64(block))
	if result == driver.OutOfMemory {
		if err := d.freeIdle(); err != nil {
			return 0, 0, err
		}
		block, result = exact, d.api.Allocate(&at, uint64(exact))
	}
	switch result {
	case driver.Success:
		return at, block, nil
	case driver.OutOfMemory:
		free, err := d.freeBytes()
		return 0, 0, cmp.Or[error](err, &OutOfMemoryError{Device: d.Name(), Requested: exact, Free: free})
	}
	return 0, 0, d.check(result, "allocating")
}

func (p *pool) shelve(at backend.Address, size int) {
	p.idle[size] = append(p.idle[size], at)
	p.cached += size
}

// Free implements backend.Backend.
func (d *Device) Free(at backend.Address) error {
	p := &d.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	size := p.sizes[at]
	delete(p.sizes, at)
	p.inUse -= size
	if p.cached+size <= p.limit {
		p.shelve(at, size)
		return nil
	}
	// The pool is full, perhaps of sizes that are no longer asked for.
	if size <= p.limit {
		defer p.shelve(at, size)
	} else {
		p.shelve(at, size)
	}
	return d.enter(d.freeIdle)
}

// freeIdle empties the locked pool. A block that the driver refuses stays for the next try.
func (d *Device) freeIdle() error {
	p := &d.pool
	for size, idle := range p.idle {
		for i, at := range idle {
			if err := d.check(d.api.Free(at), "freeing"); err != nil {
				p.idle[size] = idle[i:]
				return err
			}
			p.cached -= size
		}
		delete(p.idle, size)
	}
	return nil
}

// Trim gives the pool's idle blocks back to the driver.
func (d *Device) Trim() error {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	return d.enter(d.freeIdle)
}

// LimitCache sets the most bytes that lie idle, and returns the earlier limit. With
// 0, every block comes from the driver and has exactly the size that was asked for.
func (d *Device) LimitCache(bytes int) (earlier int) {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	earlier, d.pool.limit = d.pool.limit, bytes
	return earlier
}

// Usage returns the bytes in use, idle in the pool, and left to the driver.
func (d *Device) Usage() (inUse, cached, free int, err error) {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	err = d.enter(func() (err error) {
		free, err = d.freeBytes()
		return err
	})
	return d.pool.inUse, d.pool.cached, free, err
}

func (d *Device) freeBytes() (int, error) {
	var free, total uint64
	err := d.check(d.api.MemoryInfo(&free, &total), "measuring memory")
	return int(free), err
}
