package tensor

import (
	"fmt"

	"github.com/lacuna-sparse/lacuna/internal/backend"
)

// host returns the tensor's span of storage, and panics if it cannot be read.
func (d *Dense[T]) host() []T {
	a := d.array()
	if a.Buffer.Freed() {
		panic("tensor: element access after Free")
	}
	if !a.Buffer.Device().IsHost() {
		panic(fmt.Sprintf("tensor: element access on %v", a.Buffer.Device()))
	}
	return backend.Host[T](a)
}

// Data returns the elements of a contiguous tensor on the CPU, with no copy.
// It panics for any other tensor.
func (d *Dense[T]) Data() []T {
	if !d.IsContiguous() {
		panic("tensor: Data of a tensor that is not contiguous")
	}
	return d.host()
}
