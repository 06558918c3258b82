package memory

import (
	"math"
	"unsafe"

	"golang.org/x/sys/windows"
)

func systemLimit() int {
	// MEMORYSTATUSEX, as far as it is read.
	status := struct {
		length, _     uint32
		totalPhysical uint64
		_             [6]uint64
	}{length: 64}
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")
	if ok, _, _ := query.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return math.MaxInt
	}
	return int(status.totalPhysical)
}

func preferHugePages([]byte) {}
