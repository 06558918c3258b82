package device

import "github.com/lacuna-sparse/lacuna/internal/backend"

// A Device holds storage and runs operations on it. The zero value is [CPU].
type Device backend.Device

// CPU returns the host, with storage on Go's heap.
func CPU() Device { return Device{} }

// CPUWith returns the host, with the values of tensors in memory from a. Its
// tensors mix freely with those of any other CPU device.
//
// A buffer goes back to a only through a tensor's Free method, since a slice
// may still point into it when the tensor is collected.
func CPUWith(a Allocator) Device {
	if a == nil {
		return CPU()
	}
	return Device(backend.NewHost(a))
}

// An Allocator supplies host memory. Its methods may be called from many
// goroutines at once.
type Allocator interface {
	// Allocate returns at least size bytes, aligned to 8. They need not be
	// cleared. The size is positive.
	Allocate(size int) ([]byte, error)
	// Free takes back what Allocate returned, exactly once.
	Free(buffer []byte)
}

// IsCPU reports whether d is the host, with whatever allocator.
func (d Device) IsCPU() bool { return backend.Device(d).IsHost() }

// String returns a name such as "cpu" or "cuda:0".
func (d Device) String() string { return backend.Device(d).String() }
