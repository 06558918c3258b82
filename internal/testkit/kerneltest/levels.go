// Package kerneltest helps to test code that runs assembly.
package kerneltest

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// EachLevel runs test under every instruction set, and skips by name those that
// cannot run here. The level is global, so no test beside it may be parallel.
func EachLevel(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	defer kernel.Use(kernel.Current())
	for level := range kernel.Levels {
		t.Run(level.String(), func(t *testing.T) {
			if level > kernel.Supported() {
				t.Skipf("this build or processor lacks %v", level)
			}
			kernel.Use(level)
			test(t)
		})
	}
}
