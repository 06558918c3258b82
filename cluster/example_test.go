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

func stopOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	stopOn(err)
	return value
}

// saveShards writes shards of two points each into a new folder.
func saveShards(ctx context.Context, shards map[string][]float32) (folder string) {
	folder = must(os.MkdirTemp("", "shards"))
	for name, points := range shards {
		stopOn(format.WriteTensor(ctx, filepath.Join(folder, name), must(tensor.Wrap([]int{2, 2}, points))))
	}
	return folder
}

func ExampleNearestSelf() {
	ctx := context.Background()
	folder := saveShards(ctx, map[string][]float32{"a.npy": {0, 0, 6, 9}, "b.npy": {3, 4, 6, 8}})
	defer os.RemoveAll(folder)

	// The program has called beam.Init, and imports its runner and file system.
	pipeline, s := beam.NewPipelineWithRoot()
	pattern, output := filepath.Join(folder, "*.npy"), folder
	shards, err := cluster.Glob(ctx, s, pattern)
	stopOn(err)
	blocks, err := cluster.NearestSelf(s, shards, cluster.Search{K: 1, Metric: distance.Manhattan})
	stopOn(err)
	err = cluster.Write(ctx, s, output, blocks)
	stopOn(err)
	must(beam.Run(ctx, "prism", pipeline))

	fmt.Print(string(must(os.ReadFile(filepath.Join(folder, "neighbors-00000.tsv")))))
	// Output:
	// query	neighbor	distance
	// 0	2	7
	// 1	3	1
}

// A worker in another process finds a stage by its registered name.
func init() { beam.RegisterFunction(printNearest) }

func printNearest(block cluster.Block) {
	for i, list := range block.Lists {
		fmt.Printf("query %d is %v from row %d\n", block.First+i, list[0].Distance, list[0].Row)
	}
}

// The blocks may go to a stage of your own.
func ExampleNearest() {
	ctx := context.Background()
	folder := saveShards(ctx, map[string][]float32{
		"data-0.npy": {0, 0, 6, 9}, "data-1.npy": {3, 4, 6, 8}, "queries.npy": {1, 1, 6, 7},
	})
	defer os.RemoveAll(folder)

	pipeline, s := beam.NewPipelineWithRoot()
	data := must(cluster.Glob(ctx, s, filepath.Join(folder, "data-*.npy")))
	queries := beam.Create(s, filepath.Join(folder, "queries.npy"))
	blocks := must(cluster.Nearest(s, data, queries, cluster.Search{K: 1, Metric: distance.Manhattan}))
	beam.ParDo0(s, printNearest, blocks)
	must(beam.Run(ctx, "prism", pipeline))
	// Output:
	// query 0 is 2 from row 0
	// query 1 is 1 from row 3
}
