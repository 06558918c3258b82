package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/fsx"

	"github.com/lacuna-sparse/lacuna"
)

// bucket reads names and patterns in the steps of Beam's S3, whose client takes minutes to compile.
type bucket struct{ filesystem.Interface }

var objects map[string]*bytes.Buffer

func init() {
	filesystem.Register("s3", func(context.Context) filesystem.Interface { return bucket{} })
}

func keyOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil {
		return ""
	}
	return parsed.Path[1:]
}

func (bucket) Close() error { return nil }

func (bucket) List(_ context.Context, glob string) (found []string, err error) {
	pattern := keyOf(glob)
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		if matches, _ := path.Match(pattern, key); matches && strings.HasPrefix(key, fsx.GetPrefix(pattern)) {
			found = append(found, "s3://bucket/"+key)
		}
	}
	return found, nil
}

func (bucket) OpenRead(_ context.Context, uri string) (io.ReadCloser, error) {
	if objects[keyOf(uri)] == nil {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(objects[keyOf(uri)]), nil
}

type upload struct{ io.Writer }

func (upload) Close() error { return nil }

func (bucket) OpenWrite(_ context.Context, uri string) (io.WriteCloser, error) {
	objects[keyOf(uri)] = new(bytes.Buffer)
	return upload{objects[keyOf(uri)]}, nil
}

func (bucket) Copy(_ context.Context, from, to string) error {
	source, err := url.QueryUnescape(keyOf(from)) // as the server does
	objects[keyOf(to)] = objects[source]
	return err
}

func (bucket) Remove(_ context.Context, uri string) error {
	delete(objects, keyOf(uri))
	return nil
}

func TestNamesInABucketAreNotURLs(t *testing.T) {
	for _, name := range []string{"run#1", "100%", "a%20b", "a+b c", "größe"} {
		objects = map[string]*bytes.Buffer{}
		folder := "s3://bucket/" + name
		err := replace(t.Context(), folder, name+".mtx", func(w io.Writer) error {
			_, err := io.WriteString(w, "%%MatrixMarket matrix coordinate real general\n3 2 0\n")
			return err
		})
		if err != nil || len(objects) != 1 || objects[name+"/"+name+".mtx"] == nil {
			t.Fatalf("%s: writing gives %v and the objects %q", name, err, objects)
		}
		for _, glob := range []string{"/*.mtx", "/*.mt?", "/" + name + ".mt?"} {
			if paths, err := list(t.Context(), folder+glob); err != nil || !slices.Equal(paths, []string{folder + "/" + name + ".mtx"}) {
				t.Errorf("%s: got %q, %v", folder+glob, paths, err)
			}
		}
		if s, err := survey(t.Context(), folder+"/"+name+".mtx"); err != nil || s.Rows != 3 {
			t.Errorf("%s: reading gives %+v, %v", name, s, err)
		}
	}
}

func TestWildcardsInABucket(t *testing.T) {
	objects = map[string]*bytes.Buffer{"a/p": nil, "a/p1.npz": nil, "a/p2.npz": nil, "a/p10.npz": nil, "b/p1.npz": nil}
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
