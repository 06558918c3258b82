package cluster_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/grpcx"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/cluster"
	"github.com/lacuna-sparse/lacuna/cluster/internal/command"
	"github.com/lacuna-sparse/lacuna/cluster/internal/prism"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// roleVariable has the test binary act as the command or as a worker.
const roleVariable = "LACUNA_CLUSTER_TEST_ROLE"

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(roleVariable) {
	case "command":
		os.Exit(command.Main(os.Args[1:]))
	case "worker":
		err = work()
	default:
		err = runTests(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runTests leaves the exit status to package testing.
func runTests(m *testing.M) error {
	flag.Parse()
	beam.Init()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	remove, err := prism.UseOwnTempDir()
	if err != nil {
		return err
	}
	defer remove()
	*jobopts.EnvironmentType = "LOOPBACK"
	if *jobopts.Endpoint, err = prism.Serve(); err == nil {
		m.Run()
	}
	return err
}

// work serves the Prism that started this process.
func work() error {
	flags := flag.NewFlagSet("worker", flag.ExitOnError)
	id, endpoint := flags.String("id", "", ""), flags.String("provision_endpoint", "", "")
	if err := flags.Parse(os.Args[1:]); err != nil {
		return err
	}
	beam.Init()
	ctx := grpcx.WriteWorkerID(context.Background(), strings.Trim(*id, "'"))
	return harness.MainWithOptions(ctx, *endpoint, *endpoint, harness.Options{})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const width = 12

// randomRows draws from few values, so that distances tie. Every fifth row repeats
// an earlier one, and every eleventh is empty.
func randomRows[T tensor.Real](t *testing.T, rows, columns int, seed uint64) *sparse.Compressed[T] {
	t.Helper()
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]T, rows*columns)
	for i := range rows {
		row := values[i*columns:][:columns]
		switch {
		case i%11 == 10:
		case i%5 == 4:
			copy(row, values[random.IntN(i)*columns:])
		default:
			for range 5 {
				row[random.IntN(columns)] = T(1 + random.IntN(3))
			}
		}
	}
	dense, err := tensor.Wrap([]int{rows, columns}, values)
	check(t, err)
	m, err := sparse.FromDense(t.Context(), dense, sparse.CSR)
	check(t, err)
	return m
}

func shardPath(glob string, i int) string {
	return strings.Replace(glob, "*", fmt.Sprintf("part-%02d", i), 1)
}

// split writes shards of the given sizes, and returns their glob.
func split[T tensor.Element](t *testing.T, m *sparse.Compressed[T], sizes ...int) string {
	t.Helper()
	glob, start := filepath.Join(t.TempDir(), "*.npz"), 0
	for i, size := range sizes {
		rows, err := m.SliceRows(t.Context(), start, size)
		check(t, err)
		check(t, format.WriteTensor(t.Context(), shardPath(glob, i), rows))
		start += size
	}
	return glob
}

// A job is a search from globs to a folder. Without queries it is of the data's own rows.
type job struct {
	data, queries, output string
	cluster.Search
}

func (j job) add(ctx context.Context, s beam.Scope) error {
	data, err := cluster.Glob(ctx, s, j.data)
	if err != nil {
		return err
	}
	var queries, blocks beam.PCollection
	if j.queries == "" {
		blocks, err = cluster.NearestSelf(s, data, j.Search)
	} else if queries, err = cluster.Glob(ctx, s, j.queries); err == nil {
		blocks, err = cluster.Nearest(s, data, queries, j.Search)
	}
	if err != nil {
		return err
	}
	return cluster.Write(ctx, s, j.output, blocks)
}

// run runs jobs as one pipeline, and returns its counters.
func run(t *testing.T, jobs ...job) (map[string]int64, error) {
	pipeline, s := beam.NewPipelineWithRoot()
	for _, j := range jobs {
		if err := j.add(t.Context(), s); err != nil {
			return nil, err
		}
	}
	result, err := beam.Run(t.Context(), "prism", pipeline)
	if err != nil {
		return nil, err
	}
	counts := map[string]int64{}
	for _, counter := range result.Metrics().AllMetrics().Counters() {
		counts[counter.Name()] += counter.Result()
	}
	return counts, nil
}

// table returns the rows of a complete output, and holds the marker against them.
func table(t *testing.T, folder string) (rows []string) {
	t.Helper()
	lines := func(name, header string) []string {
		text, err := os.ReadFile(filepath.Join(folder, name))
		check(t, err)
		all := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
		if all[0] != header {
			t.Fatalf("%s starts with %q", name, all[0])
		}
		return all[1:]
	}
	parts := lines("_SUCCESS", "file\tqueries\tneighbors")
	for _, part := range parts {
		cells := strings.Split(part, "\t")
		more := lines(cells[0], "query\tneighbor\tdistance")
		if cells[2] != strconv.Itoa(len(more)) {
			t.Errorf("the marker says %q of a table of %d rows", part, len(more))
		}
		rows = append(rows, more...)
	}
	if files, _ := os.ReadDir(folder); len(files) != len(parts)+1 {
		t.Errorf("the marker lists %d tables, but the folder holds %v", len(parts), files)
	}
	return rows
}

// agree holds a job's output against one index of all rows, which is what lacuna
// knn prints. Rows may differ only where the distances tie within their error.
func agree[T tensor.Float](t *testing.T, j job, data, queries *sparse.Compressed[T]) {
	t.Helper()
	index, err := distance.NewIndex(t.Context(), data, j.Metric)
	check(t, err)
	var opts []lacuna.Option
	if j.Radius != nil {
		opts = append(opts, distance.Radius(*j.Radius))
	}
	var want [][]distance.Neighbor[T]
	if j.queries == "" {
		want, err = index.NearestSelf(t.Context(), cmp.Or(j.K, math.MaxInt), opts...)
	} else {
		want, err = index.Nearest(t.Context(), queries, cmp.Or(j.K, math.MaxInt), opts...)
	}
	check(t, err)
	truth, err := distance.Pairwise(t.Context(), queries, data, j.Metric)
	check(t, err)
	relative, absolute := 1e-10, 1e-7
	if data.DType() == tensor.Float32 {
		relative, absolute = 1e-4, 1e-5
	}
	near := func(a, b T) bool {
		return a == b || math.Abs(float64(a-b)) <= 2*(relative*math.Abs(float64(min(a, b)))+absolute)
	}

	rows := table(t, j.output)
	for query, list := range want {
		if len(rows) < len(list) {
			t.Fatalf("%v: the output ends at query %d", j.Metric, query)
		}
		seen, last := map[int]bool{query: j.queries == ""}, distance.Neighbor[T]{}
		for rank, n := range list {
			var gotQuery int
			var got distance.Neighbor[T]
			_, err := fmt.Sscan(rows[rank], &gotQuery, &got.Row, &got.Distance)
			check(t, err)
			inOrder := got.Row > last.Row
			if got.Distance != last.Distance {
				inOrder = (got.Distance > last.Distance) != (j.Metric == distance.Dot)
			}
			// Small whole numbers add up without rounding, so there even ties must match.
			isExact := j.Metric == distance.Manhattan || j.Metric == distance.Dot
			if gotQuery != query || seen[got.Row] || rank > 0 && !inOrder || isExact && got != n ||
				!near(got.Distance, n.Distance) || !near(got.Distance, truth.At(query, got.Row)) {
				t.Fatalf("%v: query %d has %q at rank %d, want %v", j.Metric, query, rows[rank], rank, n)
			}
			seen[got.Row], last = true, got
		}
		rows = rows[len(list):]
	}
	if len(rows) > 0 {
		t.Errorf("%v: %d rows too many", j.Metric, len(rows))
	}
}
