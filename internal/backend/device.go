// Package backend describes storage without its element type, and the
// interfaces that a device other than the CPU implements.
//
// The public types device.Device, tensor.Dense and sparse.Plan are defined on types
// of this package. Lacuna's packages reach inside them by a conversion, which users
// cannot write.
package backend

import (
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Address is a location in the memory of a back end.
type Address uintptr

// Backend is the memory of a device that the host cannot address. Its kernels
// are further interfaces, found by [Kernels].
type Backend interface {
	// Name returns a name such as "cuda:0".
	Name() string
	Allocate(size int) (Address, error)
	Free(Address) error
	Upload(dst Address, src []byte) error
	Download(dst []byte, src Address) error
}

// Allocator is device.Allocator.
type Allocator interface {
	Allocate(size int) ([]byte, error)
	Free(buffer []byte)
}

// Device is where storage lies. The zero value is the CPU on Go's heap.
type Device struct {
	backend   Backend
	allocator *Allocator // A pointer, since not every Allocator can be compared.
}

// DeviceKey is the option that places a new tensor.
var DeviceKey = call.Key[Device]{Name: "tensor.On", Takers: "tensor.Empty* tensor.Zeros tensor.Full " +
	"tensor.FromValues tensor.Random sparse.New sparse.NewC[SO][RCO] sparse.Zeros sparse.Identity sparse.FromDiagonal" +
	" sparse.Random sparse.Builder.To*"}

// NewDevice returns the device of a back end.
func NewDevice(b Backend) Device { return Device{backend: b} }

// NewHost returns the CPU with memory from a.
func NewHost(a Allocator) Device { return Device{allocator: &a} }

// Backend returns the device's back end, which is nil for the CPU.
func (d Device) Backend() Backend { return d.backend }

// IsHost reports whether d is the CPU, with whatever allocator.
func (d Device) IsHost() bool { return d.backend == nil }

func (d Device) String() string {
	if d.IsHost() {
		return "cpu"
	}
	return d.backend.Name()
}

// Kernels returns the device's implementation of the kernel interface K.
func Kernels[K any](c call.Call, d Device) (K, error) {
	kernels, ok := d.backend.(K)
	if !ok {
		return kernels, d.lacks(c)
	}
	return kernels, nil
}

// MoveAdvice ends the error for an operation that a device lacks.
const MoveAdvice = "move the operands to the CPU with ToDevice"

func (d Device) lacks(c call.Call) error {
	return c.Errorf(fault.Unsupported, "not available on %v: %s", d, MoveAdvice)
}
