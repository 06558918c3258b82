//go:build nocuda || !(windows || (linux && !android && (amd64 || arm64)))

package driver

import "errors"

// Library is the name under which NVIDIA's driver is installed.
const Library = "libcuda"

func openLibrary(string) (bind func(function any, symbol string) error, err error) {
	return nil, errors.New("this program was built with the tag nocuda, or for a system that has no CUDA")
}
