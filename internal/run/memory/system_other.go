//go:build !linux && !darwin && !windows

package memory

// Physical memory is not known here, so only what the runtime could never
// address is refused.
func systemLimit() int { return 1 << 47 }

func preferHugePages([]byte) {}
