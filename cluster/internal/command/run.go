package command

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local" // The default file system.
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"

	"github.com/lacuna-sparse/lacuna/cluster"
	"github.com/lacuna-sparse/lacuna/cluster/internal/prism"
)

func runner() string { return cmp.Or(*runners.Runner, "prism") }

// isLocal reports whether the job runs on a Prism in this process.
func isLocal() bool {
	return (runner() == "prism" || runner() == "PrismRunner") && *jobopts.Endpoint == ""
}

func (r *request) run(ctx context.Context) error {
	pipeline, err := r.build(ctx)
	if err != nil {
		return err
	}
	if isLocal() {
		if !r.verbose {
			slog.SetDefault(slog.New(slog.DiscardHandler))
		}
		// Given an endpoint, Beam starts no server of its own.
		if *jobopts.Endpoint, err = prism.Serve(); err != nil {
			return err
		}
		*jobopts.EnvironmentType = cmp.Or(*jobopts.EnvironmentType, "LOOPBACK")
	}
	if jobopts.IsLoopback() {
		remove, err := prism.UseOwnTempDir()
		if err != nil {
			return err
		}
		defer remove()
	}
	result, err := beam.Run(ctx, runner(), pipeline)
	if err != nil {
		return err
	}
	if *jobopts.Async {
		fmt.Fprintf(os.Stderr, "submitted; the output is complete once %s has the file _SUCCESS\n", r.output)
		return nil
	}
	// Beam reports no error for a job that was cancelled.
	complete, err := cluster.IsComplete(ctx, r.output)
	if err != nil {
		return err
	}
	if !complete {
		return fmt.Errorf("the runner has returned, but %s has no file _SUCCESS: the output is not complete", r.output)
	}
	report(result)
	return nil
}

func (r *request) build(ctx context.Context) (*beam.Pipeline, error) {
	pipeline, s := beam.NewPipelineWithRoot()
	blocks, err := r.nearest(ctx, s)
	if err != nil {
		return nil, err
	}
	return pipeline, cluster.Write(ctx, s, r.output, blocks)
}

func (r *request) nearest(ctx context.Context, s beam.Scope) (beam.PCollection, error) {
	data, err := cluster.Glob(ctx, s, r.data)
	if err != nil {
		return beam.PCollection{}, err
	}
	if r.queries == "" {
		return cluster.NearestSelf(s, data, r.search)
	}
	queries, err := cluster.Glob(ctx, s, r.queries)
	if err != nil {
		return beam.PCollection{}, err
	}
	return cluster.Nearest(s, data, queries, r.search)
}

// report prints the job's counters, where the runner gives them.
func report(result beam.PipelineResult) {
	if result == nil {
		return
	}
	counts := map[string]int64{}
	for _, counter := range result.Metrics().AllMetrics().Counters() {
		counts[counter.Name()] += counter.Result()
	}
	if counts["pairs_total"] > 0 {
		fmt.Fprintf(os.Stderr, "pairs of shards done: %d of %d; rows searched: %d\n",
			counts["pairs_done"], counts["pairs_total"], counts["rows_searched"])
	}
}
