package standin

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
)

// LoadBodies loads a module with a kernel for each body, which sees an array at and its thread t.
func (d *Driver) LoadBodies(bodies map[string]string, threads int) (module driver.Handle, err error) {
	code, bounds := "", map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(bodies)) {
		code += fmt.Sprintf("extern \"C\" __global__ void %s(int* at) { int t = threadIdx.x; %s }\n", name, bodies[name])
		bounds[name] = threads
	}
	path, err := compileKernels(d.path, code, bounds)
	if err != nil {
		return 0, err
	}
	return module, d.API.Check(d.loadLibrary(&module, path), "loading")
}
