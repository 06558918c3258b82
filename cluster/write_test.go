package cluster

import "testing"

// A runner may go on to the last stage after a task has failed.
func TestMarkerNeedsTheWholeSearch(t *testing.T) {
	for _, c := range []struct {
		parts []part
		want  bool
	}{
		{nil, false},
		{[]part{{Shard: 0, Share: share{4, 10}}}, false},
		{[]part{{Shard: 0, Share: share{4, 10}}, {Shard: 1, Share: share{3, 10}}}, false},
		{[]part{{Shard: 0, Share: share{4, 10}}, {Shard: 1, Share: share{6, 10}}}, true},
	} {
		commit, rest := commitFn{Folder: t.TempDir()}, c.parts
		err := commit.ProcessElement(t.Context(), nil, func(p *part) bool {
			if len(rest) == 0 {
				return false
			}
			*p, rest = rest[0], rest[1:]
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := IsComplete(t.Context(), commit.Folder); got != c.want || err != nil {
			t.Errorf("with %v, IsComplete gives %v, %v", c.parts, got, err)
		}
	}
}
