package kernels

import "embed"

// Sources has the CUDA code, from which tests build the stand-in for the driver
// wherever their binary runs. The linker drops it from other programs.
//
//go:embed *.cu *.cuh
var Sources embed.FS
