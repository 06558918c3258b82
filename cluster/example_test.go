package cluster_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lacuna-sparse/lacuna/cluster"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleNearestSelf() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "shards"))
	defer os.RemoveAll(folder)
	for name, points := range map[string][]float32{"a.npy": {0, 0, 6, 9}, "b.npy": {3, 4, 6, 8}} {
		if err := format.WriteTensor(ctx, filepath.Join(folder, name), must(tensor.Wrap([]int{2, 2}, points))); err != nil {
			panic(err)
		}
	}

	// The program has called beam.Init, and imports its runner and file system.
	pipeline, s := beam.NewPipelineWithRoot()
	shards := must(cluster.Glob(ctx, s, filepath.Join(folder, "*.npy")))
	blocks := must(cluster.NearestSelf(s, shards, cluster.Search{K: 1, Metric: distance.Manhattan}))
	if err := cluster.Write(ctx, s, folder, blocks); err != nil {
		panic(err)
	}
	must(beam.Run(ctx, "prism", pipeline))

	fmt.Print(string(must(os.ReadFile(filepath.Join(folder, "neighbors-00000.tsv")))))
	// Output:
	// query	neighbor	distance
	// 0	2	7
	// 1	3	1
}
