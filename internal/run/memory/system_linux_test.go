package memory

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	root := fstest.MapFS{
		"sys/fs/cgroup/a/memory.max":                       {Data: []byte("1000\n")},
		"sys/fs/cgroup/a/b:c/memory.max":                   {Data: []byte("max\n")},
		"sys/fs/cgroup/memory/memory.limit_in_bytes":       {Data: []byte("2000\n")},
		"sys/fs/cgroup/cpu,memory/a/memory.limit_in_bytes": {Data: []byte("3000\n")},
	}
	for groups, want := range map[string]uint64{
		"":                             math.MaxInt,
		"0::/\n":                       math.MaxInt,
		"0::/a/b:c\n":                  1000,
		"3:cpu:/a\n4:memory:/docker\n": 2000,
		"2:cpu,memory:/a\n":            3000,
	} {
		root["proc/self/cgroup"] = &fstest.MapFile{Data: []byte(groups)}
		if got := cgroupLimit(root); got != want {
			t.Errorf("%q: got %d, want %d", groups, got, want)
		}
	}
}
