package cluster_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/cluster"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// watchedFiles is the local file system, which first asks a test's hook.
type watchedFiles struct{ filesystem.Interface }

const watchedScheme = "watched://"

var hook atomic.Pointer[func(action, path string) error]

func init() {
	filesystem.Register("watched", func(ctx context.Context) filesystem.Interface { return watchedFiles{local.New(ctx)} })
}

func intercept(t *testing.T, f func(action, path string) error) {
	hook.Store(&f)
	t.Cleanup(func() { hook.Store(nil) })
}

func (j job) watched() job {
	j.data, j.output = watchedScheme+j.data, watchedScheme+j.output
	if j.queries != "" {
		j.queries = watchedScheme + j.queries
	}
	return j
}

func localPath(path string) string { return strings.TrimPrefix(path, watchedScheme) }

func ask(action, path string) error {
	if f := hook.Load(); f != nil {
		return (*f)(action, localPath(path))
	}
	return nil
}

func (w watchedFiles) List(ctx context.Context, glob string) ([]string, error) {
	paths, err := w.Interface.List(ctx, localPath(glob))
	for i := range paths {
		paths[i] = watchedScheme + paths[i]
	}
	return paths, err
}

func (w watchedFiles) OpenRead(ctx context.Context, path string) (io.ReadCloser, error) {
	if err := ask("read", path); err != nil {
		return nil, err
	}
	return w.Interface.OpenRead(ctx, localPath(path))
}

func (w watchedFiles) OpenWrite(ctx context.Context, path string) (io.WriteCloser, error) {
	return w.Interface.OpenWrite(ctx, localPath(path))
}

func (watchedFiles) Rename(_ context.Context, from, to string) error {
	if err := ask("publish", to); err != nil {
		return err
	}
	return os.Rename(localPath(from), localPath(to))
}

func (watchedFiles) Remove(_ context.Context, path string) error { return os.Remove(localPath(path)) }

// smallJob searches three shards among themselves.
func smallJob(t *testing.T) job {
	glob := split(t, randomRows[float32](t, 30, width, 7), 10, 5, 15)
	return job{glob, "", t.TempDir(), cluster.Search{K: 6, Metric: distance.Cosine}}
}

// fails runs a job that must fail with all the words, and leave no marker.
func fails(t *testing.T, j job, words ...string) {
	t.Helper()
	_, err := run(t, j.watched())
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
	if complete, err := cluster.IsComplete(t.Context(), j.output); complete || err != nil {
		t.Errorf("IsComplete gives %v, %v after a failure", complete, err)
	}
}

func TestRerunAfterOneFailure(t *testing.T) {
	clean := smallJob(t)
	_, err := run(t, clean)
	check(t, err)
	for name, c := range map[string]struct {
		action string
		nth    int64
	}{"a search": {"read", 7}, "a table": {"publish", 3}, "the marker": {"publish", 4}} {
		t.Run(name, func(t *testing.T) {
			var count atomic.Int64
			intercept(t, func(action, _ string) error {
				if action == c.action && count.Add(1) == c.nth {
					return errors.New("the disk went away")
				}
				return nil
			})
			j := clean
			j.output = t.TempDir()
			fails(t, j, "the disk went away")
			_, err := run(t, j.watched())
			check(t, err)
			if !slices.Equal(table(t, j.output), table(t, clean.output)) {
				t.Error("the rerun's output differs from that of a clean run")
			}
		})
	}
}

func TestBadShardsFailBeforeAnySearch(t *testing.T) {
	names := strings.Split("abcdefghijkl", "")
	for cause, file := range map[string]*format.File{
		"has 13 columns": {Tensor: randomRows[float32](t, 3, width+1, 8)},
		"holds float64":  {Tensor: randomRows[float64](t, 3, width, 8)},
		"not named as":   {Tensor: randomRows[float32](t, 3, width, 8), ColumnNames: names},
		"":               nil, // The file is cut short.
	} {
		for _, inQueries := range []bool{false, true} {
			j := smallJob(t)
			bad := shardPath(j.data, 1)
			if inQueries {
				j.queries = smallJob(t).data
				bad = shardPath(j.queries, 0)
			}
			if file == nil {
				check(t, os.Truncate(bad, 200))
			} else {
				check(t, format.Write(t.Context(), bad, file))
			}
			var reads atomic.Int64
			intercept(t, func(_, path string) error {
				if path == shardPath(j.data, 0) && reads.Add(1) > 1 {
					t.Errorf("%s: a search began", cause)
				}
				return nil
			})
			fails(t, j, bad, cause)
		}
	}
}

func TestShardThatMustBeGuessedAt(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"rows.svm": {"0 1:1 3:2\n1 2:1\n", "since no 0 appears; make shards"},
		"rows.csv": {"row,col,value\n7,0,1\n", "how many rows"},
		"rows.tab": {"7\t0\t1\n", "how many rows"},
		"rows.tns": {"7 1 1\n", "how many rows"},
	} {
		j := smallJob(t)
		j.data = filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(j.data, []byte(c.text), 0o600))
		fails(t, j, j.data, c.want)
	}
}

func TestBadValueNamesItsShard(t *testing.T) {
	j := smallJob(t)
	m, err := sparse.NewCSR(1, width, []int{0, 1}, []int{2}, []float32{float32(math.NaN())})
	check(t, err)
	check(t, format.WriteTensor(t.Context(), shardPath(j.data, 2), m))
	fails(t, j, shardPath(j.data, 2), "NaN")
}

func TestShardThatChangesDuringTheJob(t *testing.T) {
	j, other := smallJob(t), randomRows[float32](t, 5, width, 9)
	var reads atomic.Int64
	intercept(t, func(_, path string) error {
		if path == shardPath(j.data, 1) && reads.Add(1) == 2 {
			return format.WriteTensor(context.Background(), path, other)
		}
		return nil
	})
	fails(t, j, shardPath(j.data, 1), "has changed")
}

func TestBadArgumentsFailAtOnce(t *testing.T) {
	for want, spoil := range map[string]func(*job){
		"nothing-*.npz": func(j *job) { j.queries = filepath.Join(j.output, "nothing-*.npz") },
		"at least 1":    func(j *job) { j.K = 0 },
		"with a radius": func(j *job) { j.K, j.Radius = -1, new(1.0) },
		"not -0.5":      func(j *job) { j.Radius = new(-0.5) },
		"not NaN":       func(j *job) { j.Radius = new(math.NaN()) },
		"metric":        func(j *job) { j.Metric = distance.Metric{} },
		"without *":     func(j *job) { j.output += "*" },
	} {
		j := smallJob(t)
		spoil(&j)
		if _, err := run(t, j); !errors.Is(err, lacuna.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrInvalid with %q", err, want)
		}
	}
}

// A glob would not find the marker there, so a complete output would be replaced.
func TestOutputWithABackslash(t *testing.T) {
	_, err := cluster.IsComplete(t.Context(), filepath.Join(t.TempDir(), `a\b`))
	if want := filepath.Separator == '/'; errors.Is(err, lacuna.ErrInvalid) != want {
		t.Errorf("got %v, want it refused: %v", err, want)
	}
}

func TestOutputThatCannotBeWrittenFailsAtOnce(t *testing.T) {
	j := smallJob(t)
	j.output = shardPath(j.data, 0)
	intercept(t, func(_, path string) error {
		t.Errorf("the job went on to %s", path)
		return nil
	})
	fails(t, j, j.output)
}

func TestEarlierOutput(t *testing.T) {
	j := smallJob(t)
	stale, foreign := filepath.Join(j.output, "neighbors-00007.tsv"), filepath.Join(j.output, "neighbors-2024.tsv")
	check(t, errors.Join(os.WriteFile(stale, nil, 0o600), os.WriteFile(foreign, nil, 0o600)))
	_, err := run(t, j)
	check(t, err)
	check(t, os.Remove(foreign))
	before := table(t, j.output) // It fails on a table that the marker does not list.
	j.K = 1
	if _, err := run(t, j); !errors.Is(err, fs.ErrExist) || !slices.Equal(table(t, j.output), before) {
		t.Errorf("a complete output must be refused and kept, but got %v", err)
	}
}
