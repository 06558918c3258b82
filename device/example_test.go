package device_test

import (
	"fmt"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// logging is an allocator that reports what it does.
type logging struct{}

func (logging) Allocate(size int) ([]byte, error) {
	fmt.Println("allocate", size)
	return make([]byte, size), nil
}

func (logging) Free(buffer []byte) { fmt.Println("free", len(buffer)) }

func ExampleCPUWith() {
	m, _ := tensor.Zeros[float32]([]int{4, 8}, tensor.On(device.CPUWith(logging{})))
	fmt.Println(m.Device())
	m.T().Free() // Any view frees the storage, and only once.
	m.Free()
	// Output:
	// allocate 128
	// cpu
	// free 128
}
