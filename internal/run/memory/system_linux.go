package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

func systemLimit() int {
	limit := uint64(math.MaxInt)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		limit = info.Totalram * uint64(info.Unit)
	}
	// The runtime reserves over a gigabyte that holds no data, which counts against RLIMIT_AS.
	mostData, mostTotal := addressLimits()
	data, total := mapped()
	return int(min(limit, mostData, mostTotal-min(mostTotal, total-data), cgroupLimit(os.DirFS("/"))))
}

var addressLimits = sync.OnceValues(func() (data, total uint64) {
	limitOf := func(resource int) uint64 {
		var r unix.Rlimit
		if unix.Getrlimit(resource, &r) != nil {
			return math.MaxInt
		}
		return min(r.Cur, math.MaxInt)
	}
	return limitOf(unix.RLIMIT_DATA), limitOf(unix.RLIMIT_AS)
})

// spareAddresses returns how many more bytes the process may map.
func spareAddresses() int {
	mostData, mostTotal := addressLimits()
	if min(mostData, mostTotal) == math.MaxInt {
		return math.MaxInt
	}
	data, total := mapped()
	return min(int(mostData)-int(data), int(mostTotal)-int(total))
}

// mapped returns the bytes of address space that may hold data, and of all.
func mapped() (data, total uint64) {
	statm, _ := os.ReadFile("/proc/self/statm")
	pages := strings.Fields(string(statm))
	if len(pages) < 6 {
		return 0, 0
	}
	total, _ = strconv.ParseUint(pages[0], 10, 64)
	data, _ = strconv.ParseUint(pages[5], 10, 64)
	return data * uint64(os.Getpagesize()), total * uint64(os.Getpagesize())
}

// cgroupLimit returns the least memory limit of this process's control group
// and its ancestors, under either version of the interface.
func cgroupLimit(root fs.FS) uint64 {
	limit := uint64(math.MaxInt)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		file := "memory.max"
		if slices.Contains(strings.Split(controller, ","), "memory") {
			file = "memory.limit_in_bytes"
		} else if controller != "" {
			continue
		}
		for dir := path.Join("/", group); ; dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, dir, file))
			if n, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				limit = min(limit, n)
			}
			if dir == "/" {
				break
			}
		}
	}
	return limit
}

// preferHugePages asks for huge pages under b, which Go itself does not. They
// make the first touch of a large array several times faster.
func preferHugePages(b []byte) {
	if len(b) < hugePage {
		return
	}
	skip := -uintptr(unsafe.Pointer(unsafe.SliceData(b))) % uintptr(os.Getpagesize())
	_ = unix.Madvise(b[skip:], unix.MADV_HUGEPAGE) // Only a hint.
}
