// Package gpu is the CUDA back end. A file of Go launches the kernels of the
// file of the same name in kernels/, through a [queue].
package gpu

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// CUDA 11.0 brought PTX 7.0 and cuDevicePrimaryCtxRelease_v2. The kernels' warp functions need Volta.
const (
	leastDriver     = 11000
	leastCapability = 7
)

// Properties describes a GPU.
type Properties struct {
	Ordinal         int
	Name            string
	Major, Minor    int
	Multiprocessors int
	Memory          int
}

// A Device is an open GPU: a backend.Backend with its kernels.
type Device struct {
	Properties Properties

	api     *driver.API
	handle  int32
	context driver.Handle
	pool    pool

	launchWork int // the most for one launch: see coreWork

	loading sync.Mutex // guards modules
	modules map[string]driver.Handle
	loaded  sync.Map // from kernel to *function
}

// Count starts the driver and returns the number of GPUs.
func Count(api *driver.API) (int, error) {
	result := api.Init(0)
	if result == driver.NoDevice {
		return 0, nil
	}
	if err := api.Check(result, "starting the driver"); err != nil {
		return 0, err
	}
	var count int32
	err := api.Check(api.DeviceCount(&count), "counting GPUs")
	return int(count), err
}

// Describe returns the properties of a GPU whose ordinal is below Count.
func Describe(api *driver.API, ordinal int) (Properties, error) {
	var (
		handle int32
		memory uint64
		name   [256]byte
	)
	result := api.Device(&handle, int32(ordinal))
	attribute := func(a driver.Attribute) int {
		var value int32
		result = cmp.Or(result, api.DeviceAttribute(&value, a, handle))
		return int(value)
	}
	result = cmp.Or(result, api.DeviceName(&name[0], int32(len(name)-1), handle), api.DeviceMemory(&memory, handle))
	p := Properties{
		Ordinal: ordinal, Name: driver.Text(&name[0]), Memory: int(memory),
		Major: attribute(driver.CapabilityMajor), Minor: attribute(driver.CapabilityMinor),
		Multiprocessors: attribute(driver.Multiprocessors),
	}
	return p, api.Check(result, fmt.Sprintf("describing cuda:%d", ordinal))
}

// Open joins a GPU's primary context, which other CUDA libraries in the process share.
func Open(api *driver.API, ordinal int) (*Device, error) {
	count, err := Count(api)
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fault.Errorf(fault.Device, "there is no cuda:%d: the number of GPUs is %d", ordinal, count)
	}
	d := &Device{api: api, modules: map[string]driver.Handle{}}
	if d.Properties, err = Describe(api, ordinal); err != nil {
		return nil, err
	}
	var version int32
	if err := d.check(cmp.Or(api.Version(&version), api.Device(&d.handle, int32(ordinal))), "opening"); err != nil {
		return nil, err
	}
	switch p := d.Properties; {
	case version < leastDriver:
		return nil, fault.Errorf(fault.Device, "the NVIDIA driver is for CUDA %d.%d, and Lacuna needs %d.%d or later",
			version/1000, version%1000/10, leastDriver/1000, leastDriver%1000/10)
	case p.Major < leastCapability:
		return nil, fault.Errorf(fault.Device, "%s (%s) has compute capability %d.%d, and Lacuna needs %d.0 or later",
			d.Name(), p.Name, p.Major, p.Minor, leastCapability)
	}
	if err := d.check(api.RetainContext(&d.context, d.handle), "opening"); err != nil {
		return nil, err
	}
	d.pool.limit = d.Properties.Memory / cachedShare
	d.launchWork = coreWork * d.Properties.Multiprocessors
	return d, nil
}

// Close gives up a device that has no storage left.
func (d *Device) Close() error {
	return cmp.Or(d.Trim(), d.enter(func() (err error) {
		for _, module := range d.modules {
			err = cmp.Or(err, d.check(d.api.UnloadModule(module), "unloading kernels"))
		}
		return err
	}), d.check(d.api.ReleaseContext(d.handle), "closing"))
}

// LimitLaunches sets the most work for one launch on an idle device, and returns the old limit.
func (d *Device) LimitLaunches(work int) (old int) {
	old, d.launchWork = d.launchWork, work
	return old
}

// Name implements backend.Backend.
func (d *Device) Name() string { return fmt.Sprintf("cuda:%d", d.Properties.Ordinal) }

func (d *Device) check(r driver.Result, doing string) error {
	if r == driver.Success {
		return nil
	}
	return d.api.Check(r, d.Name()+": "+doing)
}

// enter runs do on one thread with the device's context, and leaves the thread
// with the context that it had. It may be nested.
func (d *Device) enter(do func() error) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.check(d.api.PushContext(d.context), "entering the context"); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, d.check(d.api.PopContext(new(driver.Handle)), "leaving the context")) }()
	return do()
}

// Upload implements backend.Backend. The driver may return once it has staged
// the bytes, so the end of the queue waits for them to arrive.
func (d *Device) Upload(dst backend.Address, src []byte) error {
	return d.run(call.Plain("cuda", nil), func(q *queue) { q.upload(dst, src) })
}

// Download implements backend.Backend.
func (d *Device) Download(dst []byte, src backend.Address) error {
	return d.run(call.Plain("cuda", nil), func(q *queue) { q.download(dst, src) })
}
