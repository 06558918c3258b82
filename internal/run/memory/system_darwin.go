package memory

import (
	"math"

	"golang.org/x/sys/unix"
)

func systemLimit() int {
	limit, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxInt
	}
	return int(limit)
}

func preferHugePages([]byte) {}
