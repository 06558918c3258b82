// Package deviceflag has what programs need to do their work on the device that a flag names.
package deviceflag

import (
	"errors"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
)

// A Flag is the value of --device: cpu, cuda or cuda:N. The zero value is cpu.
type Flag struct {
	isGPU   bool
	ordinal int
}

// Set implements flag.Value.
func (f *Flag) Set(name string) error {
	switch name = strings.ToLower(name); name {
	case "cpu", "cuda":
		*f = Flag{isGPU: name == "cuda"}
		return nil
	}
	number, ok := strings.CutPrefix(name, "cuda:")
	ordinal, err := strconv.ParseUint(number, 10, 31)
	if !ok || err != nil {
		return errors.New("a device is cpu, cuda, or cuda:N for the GPU with the number N")
	}
	*f = Flag{true, int(ordinal)}
	return nil
}

func (f *Flag) String() string {
	if f.isGPU {
		return "cuda:" + strconv.Itoa(f.ordinal)
	}
	return "cpu"
}

// Type implements pflag.Value.
func (*Flag) Type() string { return "device" }

// Open returns the device. Programs pass cuda.Open.
func (f *Flag) Open(openGPU func(ordinal int) (device.Device, error)) (device.Device, error) {
	if f.isGPU {
		return openGPU(f.ordinal)
	}
	return device.CPU(), nil
}

// A Tensor is a tensor of any kind, whose type is M.
type Tensor[M any] interface {
	Device() device.Device
	ToDevice(d device.Device, opts ...lacuna.Option) (M, error)
	Free()
}

// On returns m if it is on d, and else a copy there.
func On[M Tensor[M]](d device.Device, m M) (M, error) {
	if m.Device() == d {
		return m, nil
	}
	return m.ToDevice(d)
}

// OnCPU returns the result of a call on the CPU, and frees it where it was.
func OnCPU[M Tensor[M]](result M, err error) (M, error) {
	if err != nil || result.Device().IsCPU() {
		return result, err
	}
	defer result.Free()
	return result.ToDevice(device.CPU())
}
