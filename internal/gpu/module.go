package gpu

import (
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/gpu/kernels"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A kernel names an entry point and its file in kernels/, without the extension.
type kernel struct{ module, name string }

// kernelFor returns an instance of a kernel: the name, then each type after an underscore.
func kernelFor(module, name string, types ...interface{ String() string }) kernel {
	for _, t := range types {
		name += "_" + t.String()
	}
	return kernel{module, name}
}

// A function is a loaded kernel.
type function struct {
	handle     driver.Handle
	parameters []int // their sizes
}

// function returns a loaded kernel. The driver compiles a module when one of its
// kernels is first asked for.
func (d *Device) function(k kernel) (*function, error) {
	if f, ok := d.loaded.Load(k); ok {
		return f.(*function), nil
	}
	d.loading.Lock()
	defer d.loading.Unlock()
	f := new(function)
	if err := d.load(f, k); err != nil {
		return nil, err
	}
	d.loaded.Store(k, f)
	return f, nil
}

func (d *Device) load(f *function, k kernel) error {
	ptx := kernels.PTX(k.module)
	var found bool
	if f.parameters, found = kernels.Entries(ptx)[k.name]; !found {
		return fault.Errorf(fault.Unsupported, "%s has no kernel %s in %s", d.Name(), k.name, k.module)
	}
	module, ok := d.modules[k.module]
	if !ok {
		result := d.withRoom(func() driver.Result { return d.api.LoadModule(&module, driver.Pointer(driver.CString(ptx))) })
		if err := d.check(result, "loading the kernels for "+k.module); err != nil {
			return err
		}
		d.modules[k.module] = module
	}
	result := d.withRoom(func() driver.Result { return d.api.Function(&f.handle, module, driver.CString(k.name)) })
	return d.check(result, "loading "+k.name)
}

// withRoom makes a call again, with the pool emptied, if the driver lacked memory for it.
func (d *Device) withRoom(do func() driver.Result) driver.Result {
	result := do()
	if result == driver.OutOfMemory && d.Trim() == nil {
		return do()
	}
	return result
}
