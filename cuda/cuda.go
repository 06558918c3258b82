package cuda

import (
	"sync"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/gpu"
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A system is a driver and the GPUs that were opened through it.
type system struct {
	load func() (*driver.API, error)

	mu     sync.Mutex
	opened map[int]device.Device
}

var installed = newSystem(driver.Library)

func newSystem(library string) *system {
	return &system{opened: map[int]device.Device{}, load: sync.OnceValues(func() (*driver.API, error) {
		api, err := driver.Load(library)
		if err != nil {
			return nil, fault.Errorf(fault.Device, "the NVIDIA driver cannot be loaded: %w", err)
		}
		return api, nil
	})}
}

// Open returns a GPU by its number, as [Devices] lists them. The first call for
// a GPU runs a small computation on it, and refuses it unless the result is the
// CPU's. Later calls return the same device, which stays open until the program
// ends. Every error matches lacuna.ErrDevice.
func Open(ordinal int) (device.Device, error) {
	d, err := installed.open(ordinal)
	return d, fault.In("cuda.Open", err)
}

func (s *system) open(ordinal int) (device.Device, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d, ok := s.opened[ordinal]; ok {
		return d, nil
	}
	api, err := s.load()
	if err != nil {
		return device.Device{}, err
	}
	opened, err := gpu.Open(api, ordinal)
	if err != nil {
		return device.Device{}, err
	}
	d := device.Device(backend.NewDevice(opened))
	if err := selfTest(d); err != nil {
		_ = opened.Close() // The first error says more.
		return device.Device{}, fault.Errorf(fault.Device, "%v (%s) failed its self-test: %w",
			d, opened.Properties.Name, fault.Cause(err))
	}
	s.opened[ordinal] = d
	return d, nil
}

// Properties describes a GPU.
type Properties struct {
	Ordinal         int // for [Open]
	Name            string
	Major, Minor    int // the compute capability
	Multiprocessors int
	Memory          int // in bytes

	_ struct{}
}

// Devices lists the GPUs that the driver shows, without opening them. It follows
// CUDA_VISIBLE_DEVICES. Having no driver is an error, but having no GPU is not.
func Devices() ([]Properties, error) {
	list, err := installed.devices()
	return list, fault.In("cuda.Devices", err)
}

func (s *system) devices() ([]Properties, error) {
	api, err := s.load()
	if err != nil {
		return nil, err
	}
	count, err := gpu.Count(api)
	if err != nil {
		return nil, err
	}
	list := make([]Properties, count)
	for i := range list {
		p, err := gpu.Describe(api, i)
		if err != nil {
			return nil, err
		}
		list[i] = Properties{
			Ordinal: p.Ordinal, Name: p.Name, Major: p.Major, Minor: p.Minor,
			Multiprocessors: p.Multiprocessors, Memory: p.Memory,
		}
	}
	return list, nil
}

// gpuOf returns the back end of a device that came from Open.
func gpuOf(c call.Call, d device.Device) (*gpu.Device, error) {
	opened, ok := backend.Device(d).Backend().(*gpu.Device)
	if !ok {
		return nil, c.Errorf(fault.Device, "%v is not a GPU", d)
	}
	return opened, nil
}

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
