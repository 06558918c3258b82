package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

func systemLimit() int {
	limit := uint64(math.MaxInt)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		limit = info.Totalram * uint64(info.Unit)
	}
	var r unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_DATA, &r) == nil {
		limit = min(limit, r.Cur)
	}
	if unix.Getrlimit(unix.RLIMIT_AS, &r) == nil {
		limit = min(limit, r.Cur-min(r.Cur, reservedAddresses()))
	}
	return int(min(limit, cgroupLimit(os.DirFS("/"))))
}

// reservedAddresses returns the address space that is mapped but holds no data.
// The runtime reserves over a gigabyte, which counts against RLIMIT_AS.
func reservedAddresses() uint64 {
	statm, _ := os.ReadFile("/proc/self/statm")
	pages := strings.Fields(string(statm))
	if len(pages) < 6 {
		return 0
	}
	total, _ := strconv.ParseUint(pages[0], 10, 64)
	data, _ := strconv.ParseUint(pages[5], 10, 64)
	return (total - data) * uint64(os.Getpagesize())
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
