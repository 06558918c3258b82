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

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Limit returns the least of physical memory and the limits that the system
// puts on this process, in bytes.
var Limit = sync.OnceValue(systemLimit)

const (
	// Smaller arrays are not worth a look at the heap.
	checkedSize = 1 << 20
	// The heap grows by arenas of 64 MiB, and the runtime has needs of its own.
	mostReserved = 160 << 20
)

// Check returns an error unless an array of this many bytes fits beside what
// the heap already holds. An allocation that does not fit kills a Go process.
func Check(bytes int) error {
	if bytes < checkedSize {
		return nil
	}
	room := Limit() - min(mostReserved, Limit()/4)
	if bytes <= room {
		if bytes <= room-heapInUse() {
			return nil
		}
		runtime.GC()
		if bytes <= room-heapInUse() {
			return nil
		}
	}
	return fault.Errorf(fault.TooLarge, "an array of %s is too large: memory is limited to %s, and %s is in use",
		Size(bytes), Size(Limit()), Size(heapInUse()))
}

func heapInUse() int {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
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
