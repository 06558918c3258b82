// Package standin stands in for NVIDIA's driver in tests. It compiles the CUDA
// sources for the host, and runs the threads of each block as fibres.
//
// It is stricter than a GPU. The host cannot read its memory, which starts as
// NaN and is fenced. It reports accesses that are out of bounds or misaligned,
// barriers that not all threads reach, races within a block, launches beyond the
// limits, and calls from a thread without the context. It cannot show speed, faults
// of the PTX compiler, or races that need two blocks to run at the same instant.
package standin

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/gpu/kernels"
)

// ErrUnavailable reports a machine that cannot build or load the stand-in.
var ErrUnavailable = errors.New("the stand-in for the CUDA driver needs " + compiler + " on linux/amd64, without the tag nocuda")

// A Driver is the stand-in. A process has one, so tests that use it take turns.
type Driver struct {
	API *driver.API

	path       string
	loadModule func(module *driver.Handle, image driver.Pointer) driver.Result
	controls   struct {
		FailCall         func(n int) int            `symbol:"stand_in_fail_call"`
		LimitAllocations func(n int)                `symbol:"stand_in_limit_allocations"`
		OmitBarrier      func(file *byte, line int) `symbol:"stand_in_omit_barrier"`
		Count            func(live *Live)           `symbol:"stand_in_count"`
		TakeMisuse       func(text *byte, size int) `symbol:"stand_in_take_misuse"`
	}
	modules map[string]func() (string, error) // from PTX to the library of the same source

	mu       sync.Mutex
	unusable error // why a module did not compile
}

// Load builds the stand-in if it is not cached. Kernels are built when first loaded.
var Load = sync.OnceValues(func() (*Driver, error) {
	_, err := exec.LookPath(compiler)
	if err != nil || !testing.Testing() || driver.Library != "libcuda.so.1" || runtime.GOARCH != "amd64" {
		return nil, ErrUnavailable
	}
	d := &Driver{modules: map[string]func() (string, error){}}
	if d.path, err = compileDriver(); err != nil {
		return nil, err
	}
	if d.API, err = driver.Load(d.path); err != nil {
		return nil, err
	}
	files, err := fs.Glob(kernels.Sources, "*.cu")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		ptx := kernels.PTX(strings.TrimSuffix(file, ".cu"))
		d.modules[ptx] = sync.OnceValues(func() (string, error) {
			return compileKernels(d.path, fmt.Sprintf("#include %q", file), launchBounds(ptx))
		})
	}
	d.loadModule, d.API.LoadModule = d.API.LoadModule, d.loadPTX
	return d, driver.Bind(d.path, &d.controls)
})

func (d *Driver) loadPTX(module *driver.Handle, image driver.Pointer) driver.Result {
	path, err := d.modules[driver.Text((*byte)(image))]()
	if err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.unusable, path = err, "a module that did not compile"
	}
	return d.loadLibrary(module, path)
}

func (d *Driver) loadLibrary(module *driver.Handle, path string) driver.Result {
	return d.loadModule(module, driver.Pointer(driver.CString(path)))
}

// FailCall runs do with the nth call of the driver failing, and reports whether do made that many.
func (d *Driver) FailCall(n int, do func()) (reached bool) {
	d.controls.FailCall(n)
	defer func() { reached = d.controls.FailCall(0) == 0 }()
	do()
	return false
}

// LimitAllocations runs do with the memory running out after n allocations.
func (d *Driver) LimitAllocations(n int, do func()) {
	d.controls.LimitAllocations(n)
	defer d.controls.LimitAllocations(-1)
	do()
}

// OmitBarrier runs do as if the barrier on a line of the kernels' source were not there.
func (d *Driver) OmitBarrier(file string, line int, do func()) {
	d.controls.OmitBarrier(driver.CString(file), line)
	defer d.controls.OmitBarrier(driver.CString(""), 0)
	do()
}

// Live counts what was taken from the driver and not given back.
type Live struct{ Allocations, Modules, Contexts, Pushes int }

// Live returns the present counts.
func (d *Driver) Live() Live {
	var live Live
	d.controls.Count(&live)
	return live
}

// Misuse returns the first broken rule since it was last called, even if the
// caller of the driver ignored the error.
func (d *Driver) Misuse() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.unusable
	d.unusable = nil
	var text [512]byte
	if d.controls.TakeMisuse(&text[0], len(text)); err == nil && text[0] != 0 {
		err = errors.New(driver.Text(&text[0]))
	}
	return err
}
