package main

import (
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/gpu/deviceflag"
)

// onGPU lists the operations that take --device.
var onGPU = []string{
	"all", "cdist", "knn", "query", "sddmm", "self", "softmax", "spmm", "spmm-noplan", "spmv", "spmv-noplan", "transpose",
}

// recycled returns build, which on a GPU first frees what it built last time.
func recycled[R interface{ Free() }](d device.Device, build func() (R, error)) func() (R, error) {
	if d.IsCPU() {
		return build
	}
	free := func() {}
	return func() (R, error) {
		free()
		result, err := build()
		if err == nil {
			free = result.Free
		}
		return result, err
	}
}

// checkOnCPU returns check for a result that is on any device.
func checkOnCPU[R deviceflag.Tensor[R]](check func(R) error) func(R) error {
	return func(result R) error {
		result, err := deviceflag.On(device.CPU(), result)
		if err != nil {
			return err
		}
		return check(result)
	}
}

// tensorTrial times work that makes a new tensor on d, where it stays.
func tensorTrial[R deviceflag.Tensor[R]](d device.Device, work func() (R, error), check func(R) error) *trial {
	return newTrial(recycled(d, work), checkOnCPU(check))
}
