// Package driver binds NVIDIA's driver library at run time, without cgo. A test
// checks each symbol, signature and constant here against cuda.h.
package driver

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Handle is a context, a module, a function or a stream.
type Handle uintptr

// DefaultStream is ordered with the default stream of every other library.
const DefaultStream Handle = 0

// API has the driver's functions. Most act on the calling thread's context.
type API struct {
	Init            func(flags uint32) Result                                `symbol:"cuInit"`
	Version         func(version *int32) Result                              `symbol:"cuDriverGetVersion"`
	ErrorName       func(r Result, name **byte) Result                       `symbol:"cuGetErrorName"`
	ErrorString     func(r Result, text **byte) Result                       `symbol:"cuGetErrorString"`
	DeviceCount     func(count *int32) Result                                `symbol:"cuDeviceGetCount"`
	Device          func(device *int32, ordinal int32) Result                `symbol:"cuDeviceGet"`
	DeviceName      func(name *byte, size, device int32) Result              `symbol:"cuDeviceGetName"`
	DeviceMemory    func(bytes *uint64, device int32) Result                 `symbol:"cuDeviceTotalMem_v2"`
	DeviceAttribute func(value *int32, a Attribute, device int32) Result     `symbol:"cuDeviceGetAttribute"`
	RetainContext   func(context *Handle, device int32) Result               `symbol:"cuDevicePrimaryCtxRetain"`
	ReleaseContext  func(device int32) Result                                `symbol:"cuDevicePrimaryCtxRelease_v2"`
	PushContext     func(context Handle) Result                              `symbol:"cuCtxPushCurrent_v2"`
	PopContext      func(context *Handle) Result                             `symbol:"cuCtxPopCurrent_v2"`
	Synchronize     func(stream Handle) Result                               `symbol:"cuStreamSynchronize"`
	MemoryInfo      func(free, total *uint64) Result                         `symbol:"cuMemGetInfo_v2"`
	Allocate        func(at *Address, size uint64) Result                    `symbol:"cuMemAlloc_v2"`
	Free            func(at Address) Result                                  `symbol:"cuMemFree_v2"`
	Upload          func(dst Address, src Pointer, size uint64) Result       `symbol:"cuMemcpyHtoD_v2"`
	Download        func(dst Pointer, src Address, size uint64) Result       `symbol:"cuMemcpyDtoH_v2"`
	LoadModule      func(module *Handle, image Pointer) Result               `symbol:"cuModuleLoadData"`
	UnloadModule    func(module Handle) Result                               `symbol:"cuModuleUnload"`
	Function        func(function *Handle, module Handle, name *byte) Result `symbol:"cuModuleGetFunction"`

	Launch func(function Handle, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32,
		stream Handle, parameters, extra *uintptr) Result `symbol:"cuLaunchKernel"`
}

type (
	// Address is a location on a device.
	Address = backend.Address
	// Pointer is a location on the host.
	Pointer = unsafe.Pointer
)

// An Attribute names a property of a device.
type Attribute uint32

// The attributes in use.
const (
	Multiprocessors Attribute = 16
	CapabilityMajor Attribute = 75
	CapabilityMinor Attribute = 76
)

// Result is the status that every function returns.
type Result uint32

// The results that are told apart.
const (
	Success     Result = 0
	OutOfMemory Result = 2
	NoDevice    Result = 100
)

// Load binds the library of the given name or path, which stays loaded.
func Load(name string) (*API, error) {
	api := new(API)
	if err := Bind(name, api); err != nil {
		return nil, err
	}
	return api, nil
}

// Bind sets each field of the struct that functions points to, to the library's
// function that its tag names.
func Bind(name string, functions any) error {
	bind, err := openLibrary(name)
	if err != nil {
		return err
	}
	for field, value := range reflect.ValueOf(functions).Elem().Fields() {
		if err := bind(value.Addr().Interface(), field.Tag.Get("symbol")); err != nil {
			return fmt.Errorf("%s lacks %s: %w", name, field.Tag.Get("symbol"), err)
		}
	}
	return nil
}

// Check returns nil for Success, and else an error that says what was being done.
func (api *API) Check(r Result, doing string) error {
	if r == Success {
		return nil
	}
	var name, text *byte
	if api.ErrorName(r, &name) != Success || api.ErrorString(r, &text) != Success {
		return fault.Errorf(fault.Device, "%s: CUDA error %d", doing, r)
	}
	return fault.Errorf(fault.Device, "%s: %s (%s)", doing, Text(text), Text(name))
}

// Text copies a C string.
func Text(s *byte) string {
	n := 0
	for *(*byte)(unsafe.Add(Pointer(s), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(s, n))
}

// CString returns a copy of s that ends in a null byte.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }
