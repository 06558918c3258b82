//go:build !nocuda && !android && (amd64 || arm64)

package driver

import "github.com/ebitengine/purego"

// Library is the name under which NVIDIA's driver is installed.
const Library = "libcuda.so.1"

func openLibrary(name string) (bind func(function any, symbol string) error, err error) {
	library, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return func(function any, symbol string) error {
		address, err := purego.Dlsym(library, symbol)
		if err == nil {
			purego.RegisterFunc(function, address)
		}
		return err
	}, err
}
