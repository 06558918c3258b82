//go:build unix

package kerneltest

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Guarded returns a copy of s that ends against a page which faults when it is
// touched. The copy lasts until the test ends.
func Guarded[T element.Plain](t testing.TB, s []T) []T {
	t.Helper()
	page, size := os.Getpagesize(), len(memory.Bytes(s))
	guard := (size + page - 1) / page * page
	region, err := unix.Mmap(-1, 0, guard+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(region) })
	if err := unix.Mprotect(region[guard:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	guarded := memory.As[T](region[guard-size : guard])
	copy(guarded, s)
	return guarded
}
