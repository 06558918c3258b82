// Package memory knows how much the process may allocate, and allocates large
// arrays quickly.
package memory

import (
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Limit returns the least of physical memory and the limits that the system
// puts on this process, in bytes.
var Limit = sync.OnceValue(systemLimit)

const (
	// A smaller array is not worth a look at the heap, but many of them are. The smallest are not
	// even counted, since threads would contend for the counter.
	checkedSize, countedSize = 1 << 20, 4 << 10
	// The runtime has needs of its own, such as the threads' stacks, and garbage needs room too.
	mostReserved = 160 << 20
)

// unchecked is the bytes of small arrays since the last look at the heap.
var unchecked atomic.Int64

// Room returns how much the heap may hold.
func Room() int { return Limit() - min(mostReserved, Limit()/4) }

// Check returns an error unless an array of this many bytes fits beside what
// the heap already holds. An allocation that does not fit kills a Go process.
func Check(bytes int) error {
	if bytes < checkedSize {
		if bytes < countedSize || unchecked.Add(int64(bytes)) < checkedSize {
			return nil
		}
		unchecked.Store(0)
	}
	if bytes <= Room() {
		if fits(bytes) {
			return nil
		}
		if runtime.GC(); fits(bytes) {
			return nil
		}
	}
	inUse, _ := heap()
	inUse = max(inUse, Limit()-spareAddresses())
	return fault.Errorf(fault.TooLarge, "an array of %s is too large: memory is limited to %s, and %s is in use",
		Size(bytes), Size(Limit()), Size(inUse))
}

func fits(bytes int) bool {
	inUse, gaps := heap()
	return bytes <= Room()-inUse && hasAddresses(bytes, gaps, spareAddresses())
}

// hasAddresses minds a limit on addresses, which Go never gives back. The heap's gaps
// may all be too small for an array, so they only lessen what is kept for the runtime.
func hasAddresses(bytes, gaps, spare int) bool {
	reserved := 32 << 20
	if bytes <= gaps/3 {
		reserved /= 2
	}
	return bytes <= spare-reserved
}

func heap() (inUse, gaps int) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64()), int(samples[1].Value.Uint64() + samples[2].Value.Uint64())
}

// Product multiplies sizes. It reports false if one is negative, or if none is
// zero and the product overflows.
func Product(sizes ...int) (int, bool) {
	product, overflow := 1, false
	for _, size := range sizes {
		if size < 0 {
			return 0, false
		}
		high, low := bits.Mul64(uint64(product), uint64(size))
		overflow = size != 0 && (overflow || high != 0 || low > math.MaxInt)
		product = int(low)
	}
	if overflow {
		return 0, false
	}
	return product, true
}

// Size is a number of bytes that prints in binary units.
type Size int

func (s Size) String() string {
	if s < 1024 {
		return fmt.Sprintf("%d bytes", int(s))
	}
	unit := (bits.Len64(uint64(s)) - 1) / 10
	return fmt.Sprintf("%.1f %ciB", float64(s)/float64(int(1)<<(10*unit)), "KMGTPE"[unit-1])
}
