package cluster_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"

	"github.com/lacuna-sparse/lacuna/cluster"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestEveryMetricAgreesWithOneIndex(t *testing.T) {
	t.Run("float32 among its own rows", func(t *testing.T) { everyMetric[float32](t, true) })
	t.Run("float64 with queries", func(t *testing.T) { everyMetric[float64](t, false) })
}

func allMetrics(t *testing.T) []distance.Metric {
	metrics := []distance.Metric{distance.Minkowski(3), distance.Minkowski(math.Inf(1))}
	for _, name := range distance.MetricNames() {
		metric, err := distance.ParseMetric(name)
		check(t, err)
		metrics = append(metrics, metric)
	}
	return metrics
}

// The shards are uneven, some are empty, and k is larger than one that is not.
func everyMetric[T tensor.Float](t *testing.T, self bool) {
	data, queries := randomRows[T](t, 60, width, 1), randomRows[T](t, 13, width, 2)
	dataGlob, queryGlob := split(t, data, 0, 35, 1, 24), split(t, queries, 9, 0, 4)
	if self {
		queries, queryGlob = data, ""
	}
	for _, metric := range allMetrics(t) {
		j := job{dataGlob, queryGlob, t.TempDir(), cluster.Search{K: 7, Metric: metric}}
		_, err := run(t, j)
		check(t, err)
		agree(t, j, data, queries)
	}
}

func TestSizes(t *testing.T) {
	for name, c := range map[string]struct {
		k, rows int
		sizes   []int
	}{
		"k above all rows":       {math.MaxInt, 9, []int{4, 5}},
		"many blocks in a shard": {100, 300, []int{190, 110}},
		"one row":                {3, 1, []int{1}},
		"no rows":                {3, 0, []int{0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			data := randomRows[float32](t, c.rows, width, 3)
			j := job{split(t, data, c.sizes...), "", t.TempDir(), cluster.Search{K: c.k, Metric: distance.Manhattan}}
			counts, err := run(t, j)
			check(t, err)
			agree(t, j, data, data)
			n := int64(len(c.sizes))
			if counts["pairs_total"] != n*(n+1)/2 || counts["pairs_done"] != n*(n+1)/2 || counts["rows_searched"] != n*int64(c.rows) {
				t.Errorf("the counters are %v", counts)
			}
		})
	}
}

// Long rows and Chebyshev take all distances, and Manhattan and Dot on short ones search back within a bound.
func TestBothSidesOfATopK(t *testing.T) {
	short := randomRows[float32](t, 150, width, 17)
	long, err := short.GatherColumns(t.Context(), slices.Repeat([]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 100))
	check(t, err)
	for _, data := range []*sparse.Compressed[float32]{short, long} {
		glob := split(t, data, 40, 0, 50, 2, 58)
		for _, metric := range []distance.Metric{distance.Manhattan, distance.Dot, distance.Chebyshev} {
			j := job{glob, "", t.TempDir(), cluster.Search{K: 3, Metric: metric}}
			_, err := run(t, j)
			check(t, err)
			agree(t, j, data, data)
		}
	}
}

func TestIntegersAreSearchedInFloat64(t *testing.T) {
	whole := randomRows[int32](t, 20, width, 4)
	j := job{split(t, whole, 8, 12), "", t.TempDir(), cluster.Search{K: 3, Metric: distance.Euclidean}}
	_, err := run(t, j)
	check(t, err)
	data, err := sparse.Cast[float64](t.Context(), whole)
	check(t, err)
	agree(t, j, data, data)
}

func TestWorkersInOtherProcesses(t *testing.T) {
	self, err := os.Executable()
	check(t, err)
	config, err := json.Marshal(map[string]any{"command": self, "env": map[string]string{roleVariable: "worker"}})
	check(t, err)
	// Prism starts the command where it lies, so a small file spares the staging.
	staged := filepath.Join(t.TempDir(), "worker")
	check(t, os.WriteFile(staged, []byte("unused"), 0o600))
	for flag, value := range map[*string]string{
		jobopts.EnvironmentType: "PROCESS", jobopts.EnvironmentConfig: string(config), jobopts.WorkerBinary: staged,
	} {
		old := *flag
		*flag = value
		t.Cleanup(func() { *flag = old })
	}
	intercept(t, func(action, path string) error {
		t.Errorf("the launcher itself was asked to %s %s", action, path)
		return nil
	})

	data, queries := randomRows[float32](t, 50, width, 5), randomRows[float64](t, 30, width, 6)
	single := job{split(t, data, 20, 0, 30), "", t.TempDir(), cluster.Search{K: 25, Metric: distance.Minkowski(1.5)}}
	glob := split(t, queries, 11, 19)
	double := job{glob, glob, t.TempDir(), cluster.Search{K: 4, Metric: distance.Dot, Radius: new(3.0)}}
	_, err = run(t, single.watched(), double.watched())
	check(t, err)
	agree(t, single, data, data)
	agree(t, double, queries, queries)
}
