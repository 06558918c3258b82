//go:build !nocuda

package driver

import (
	"github.com/ebitengine/purego"
	"golang.org/x/sys/windows"
)

// Library is the name under which NVIDIA's driver is installed.
const Library = "nvcuda.dll"

func openLibrary(name string) (bind func(function any, symbol string) error, err error) {
	library, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	return func(function any, symbol string) error {
		address, err := windows.GetProcAddress(library, symbol)
		if err == nil {
			purego.RegisterFunc(function, address)
		}
		return err
	}, err
}
