// Package command is lacuna-cluster without its remote runners and file systems,
// which take minutes to compile.
package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"

	"github.com/lacuna-sparse/lacuna/cluster"
	"github.com/lacuna-sparse/lacuna/distance"
)

const usage = `Find each row's nearest rows, exactly, on Apache Beam.

Usage:
  lacuna-cluster knn --data GLOB [--queries GLOB] --output DIR [flags]

Example:
  lacuna split docs.npz shards --rows 100000
  lacuna-cluster knn --data 'shards/*.npz' --output hits
  lacuna-cluster knn --data 'shards/*.npz' --radius 0.2 --output pairs

The output is a table of query, neighbor and distance for each shard of the
queries. It is complete once DIR/_SUCCESS exists.

Flags:
`

// A request is what the command line asks for, beside Beam's own flags.
type request struct {
	data, queries, output, metric string
	search                        cluster.Search
	radius                        float64
	verbose, beamHelp             bool
}

// Main runs the command and returns its exit status: 1 for bad data or a failed
// job, and 2 for bad usage. It may be called once, since Beam's flags are global.
func Main(args []string) int {
	r, err := parse(args)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "lacuna-cluster: %v\nSee 'lacuna-cluster --help'.\n", err)
		return 2
	}
	if err := r.run(context.Background()); err != nil {
		fmt.Fprintf(os.Stderr, "lacuna-cluster: %s\n", r.explain(err))
		return 1
	}
	return 0
}

// OwnFlags returns the command's flags, without Beam's.
func OwnFlags() *flag.FlagSet { return new(request).flags() }

func (r *request) flags() *flag.FlagSet {
	own := flag.NewFlagSet("knn", flag.ContinueOnError)
	own.StringVar(&r.data, "data", "", "the shards to search: a `GLOB` of local, gs:// or s3:// files")
	own.StringVar(&r.queries, "queries", "", "a `GLOB` of the shards to search for; without it, each row of the data among the others")
	own.StringVar(&r.output, "output", "", "write the tables to `DIR`")
	own.IntVar(&r.search.K, "k", 10, "find the `K` nearest rows")
	own.Float64Var(&r.radius, "radius", 0, "find all rows within `R`, or with --k the nearest of them")
	own.StringVar(&r.metric, "metric", distance.Cosine.String(),
		"the `METRIC`: "+strings.Join(distance.MetricNames(), ", ")+"; or with an order, as in minkowski(3)")
	own.BoolVar(&r.verbose, "verbose", false, "show the local runner's log, and errors with Beam's context")
	own.BoolVar(&r.beamHelp, "help_beam", false, "list Beam's flags, such as --runner; without that one the job runs here, on Prism")
	return own
}

func parse(args []string) (*request, error) {
	r := new(request)
	own, all := r.flags(), flag.CommandLine
	all.Init("lacuna-cluster", flag.ContinueOnError)
	all.SetOutput(io.Discard)
	all.Usage = func() {}
	own.VisitAll(func(f *flag.Flag) { all.Var(f.Value, f.Name, f.Usage) })
	isKNN := len(args) > 0 && args[0] == "knn"
	if isKNN {
		args = args[1:]
	}
	err := all.Parse(args)
	if errors.Is(err, flag.ErrHelp) || r.beamHelp {
		if r.beamHelp {
			own = all
		}
		fmt.Print(usage)
		own.SetOutput(os.Stdout)
		own.PrintDefaults()
		return nil, flag.ErrHelp
	}
	if err != nil {
		return nil, err
	}
	// A runner starts its workers with flags alone, and in them this never returns.
	beam.Init()

	switch {
	case !isKNN:
		return nil, errors.New("the first argument must be the command, knn")
	case all.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q: put a glob in quotes, so that the shell leaves it alone", all.Arg(0))
	case r.data == "" || r.output == "":
		return nil, errors.New("knn needs --data and --output")
	case r.queries == "" && isSet(all, "queries"):
		return nil, errors.New("--queries is empty: leave it out to search the data among itself")
	case r.output == "-":
		return nil, errors.New("the tables are written to a folder, not to standard output")
	case r.search.K < 1:
		return nil, fmt.Errorf("--k must be at least 1, not %d", r.search.K)
	case isLocal() && *jobopts.Async:
		return nil, errors.New("--async needs a runner that outlives this command")
	}
	return r, r.completeSearch(all)
}

// completeSearch adds the metric and the radius, which alone lifts the default of --k.
func (r *request) completeSearch(flags *flag.FlagSet) (err error) {
	if r.search.Metric, err = distance.ParseMetric(r.metric); err != nil || !isSet(flags, "radius") {
		return err
	}
	if math.IsNaN(r.radius) || r.radius < 0 && r.search.Metric != distance.Dot {
		return fmt.Errorf("--radius must be a distance of 0 or more, not %v", r.radius)
	}
	if r.search.Radius = &r.radius; !isSet(flags, "k") {
		r.search.K = 0
	}
	return nil
}

func isSet(flags *flag.FlagSet, name string) (set bool) {
	flags.Visit(func(f *flag.Flag) { set = set || f.Name == name })
	return set
}

// explain leaves out the lines in which Beam says which of its parts passed on an
// error of package cluster.
func (r *request) explain(err error) string {
	_, cause, found := strings.Cut("\n"+err.Error(), "\ncluster: ")
	if !found || r.verbose {
		return err.Error()
	}
	cause, _, _ = strings.Cut(cause, "\n")
	return cause
}
