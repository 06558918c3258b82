package cluster

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/fsx"

	"github.com/lacuna-sparse/lacuna"
)

// bucket reads a pattern in the steps of Beam's S3, whose client takes minutes to compile.
type bucket struct{ filesystem.Interface }

func init() {
	filesystem.Register("s3", func(context.Context) filesystem.Interface { return bucket{} })
}

func (bucket) Close() error { return nil }

func (bucket) List(_ context.Context, glob string) (found []string, err error) {
	parsed, err := url.Parse(glob)
	if err != nil {
		return nil, err
	}
	pattern := parsed.Path[1:]
	for _, key := range []string{"a/p", "a/p1.npz", "a/p2.npz", "a/p10.npz", "b/p1.npz"} {
		if matches, _ := path.Match(pattern, key); matches && strings.HasPrefix(key, fsx.GetPrefix(pattern)) {
			found = append(found, "s3://bucket/"+key)
		}
	}
	return found, nil
}

func TestWildcardsInABucket(t *testing.T) {
	for pattern, keys := range map[string]string{
		"a/p?.npz":     "a/p1.npz a/p2.npz",
		"a/p??.npz":    "a/p10.npz",
		"?/p1.npz":     "a/p1.npz b/p1.npz",
		"*/?2.*":       "a/p2.npz",
		"a/p[2-9].npz": "a/p2.npz",
		"[^a]/*.npz":   "b/p1.npz",
		"a/*[01].npz":  "a/p1.npz a/p10.npz",
		"a/p?":         "",
	} {
		var want []string
		for key := range strings.FieldsSeq(keys) {
			want = append(want, "s3://bucket/"+key)
		}
		if got, err := list(t.Context(), "s3://bucket/"+pattern); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v, want %q", pattern, got, err, want)
		}
	}
	if _, err := list(t.Context(), "s3://bucket/a/p[1"); !errors.Is(err, lacuna.ErrInvalid) {
		t.Errorf("an open bracket gives %v, want ErrInvalid", err)
	}
}
