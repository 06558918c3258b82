package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/cuda"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func ExampleOpen() {
	d, err := cuda.Open(0)
	if err != nil {
		log.Print(err)
		d = device.CPU() // The rest is the same on either.
	}
	m, _ := sparse.NewCSR(2, 3, []int{0, 1, 2}, []int{2, 0}, []float32{5, 7}, tensor.On(d))
	defer m.Free()
	transposed, _ := sparse.Transpose(context.Background(), m)
	defer transposed.Free()

	onCPU, _ := transposed.ToDevice(device.CPU())
	fmt.Println(onCPU.At(2, 0), onCPU.At(0, 1))
	// Output: 5 7
}

// This needs a GPU.
func Example() {
	ctx := context.Background()
	docs, _ := sparse.Random[float32](1000, 5000, 20000, 1)
	gpu, err := cuda.Open(0)
	if err != nil {
		log.Fatal(err)
	}
	onGPU, err := docs.ToDevice(gpu)
	if err != nil {
		log.Fatal(err)
	}
	defer onGPU.Free()

	index, err := distance.NewIndex(ctx, onGPU, distance.Cosine)
	if err != nil {
		panic(err)
	}
	defer index.Free()
	hits, err := index.NearestSelf(ctx, 10) // host data
	fmt.Println(len(hits), err)
}

func ExampleDevices() {
	gpus, err := cuda.Devices()
	if err != nil {
		log.Fatal(err)
	}
	for _, gpu := range gpus {
		fmt.Printf("cuda:%d is %s with %d MiB\n", gpu.Ordinal, gpu.Name, gpu.Memory>>20)
	}
}

func ExampleOutOfMemoryError() {
	gpu, err := cuda.Open(0)
	if err != nil {
		log.Fatal(err)
	}
	_, err = tensor.Zeros[float32]([]int{1 << 20, 1 << 20}, tensor.On(gpu))
	if lack, ok := errors.AsType[*cuda.OutOfMemoryError](err); ok {
		fmt.Println("rows that would fit:", lack.Free/(4<<20))
	}
}
