package cuda

import (
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/gpu"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// An OutOfMemoryError reports that a GPU had no room for an array. The call has
// freed what it had made, and the device still works. Its fields are Device, a
// name such as "cuda:0", and Requested and Free, in bytes.
//
// Find it with errors.AsType[*cuda.OutOfMemoryError]. It also matches
// lacuna.ErrTooLarge and lacuna.ErrDevice.
type OutOfMemoryError = gpu.OutOfMemoryError

// Memory says, in bytes, what has become of a GPU's memory.
type Memory struct {
	InUse  int // by this program's tensors, plans and indexes
	Cached int // freed, and kept for reuse
	Free   int // left to the driver

	_ struct{}
}

// Usage returns the present state of a GPU's memory.
func Usage(d device.Device) (Memory, error) {
	c := call.Plain("cuda.Usage", nil)
	opened, err := gpuOf(c, d)
	if err != nil {
		return Memory{}, err
	}
	inUse, cached, free, err := opened.Usage()
	return Memory{InUse: inUse, Cached: cached, Free: free}, c.Wrap(err)
}

// Trim gives a GPU's cached memory back to the driver, for other libraries and
// programs. Lacuna does so by itself before it reports a lack of memory.
func Trim(d device.Device) error {
	c := call.Plain("cuda.Trim", nil)
	opened, err := gpuOf(c, d)
	if err != nil {
		return err
	}
	return c.Wrap(opened.Trim())
}
