package main

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, knnCommand) }

// search is what knn was asked for.
type search struct {
	metric                   distance.Metric
	k                        int
	radius                   float64
	hasK, hasRadius          bool
	overlapping, includeSelf bool
}

func knnCommand(a *app) *cobra.Command {
	var (
		s      search
		metric metricFlags
		path   string
	)
	cmd := &cobra.Command{
		Use:   "knn DATA [QUERIES]",
		Short: "Find each row's nearest rows",
		Long: `Find the rows of DATA that are nearest to each row of QUERIES, exactly. Without
QUERIES, each row of DATA is searched for among the others.

The result is a table of query, neighbor and distance, nearest first. To an .npz
or .mtx file it is written as a sparse graph, which keeps distances of 0.`,
		Example: `  lacuna knn cities.npz --names cities.txt -k 3
  lacuna knn train.svm test.svm --metric manhattan -o hits.tsv
  lacuna knn docs.npz --radius 0.2 -o graph.npz`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			s.hasK, s.hasRadius = cmd.Flags().Changed("neighbors"), cmd.Flags().Changed("radius")
			if s.metric, err = metric.parse(cmd); err != nil {
				return err
			}
			if err := s.check(len(args) == 1); err != nil {
				return err
			}
			out, err := a.tableOutput(path, "npz", "mtx")
			if err != nil {
				return err
			}
			ins, err := a.load(cmd.Context(), args, out)
			if err != nil {
				return err
			}
			if areSingle(ins) {
				return knn[float32](cmd.Context(), a, s, ins, out)
			}
			return knn[float64](cmd.Context(), a, s, ins, out)
		},
	}
	cmd.Flags().IntVarP(&s.k, "neighbors", "k", 10, "find the `K` nearest rows")
	metric.add(cmd, distance.Cosine)
	cmd.Flags().Float64VarP(&s.radius, "radius", "r", 0, "find all rows within `R`, or with -k the nearest of them")
	cmd.Flags().BoolVar(&s.overlapping, "overlapping", false, "only rows that share a column with the query")
	cmd.Flags().BoolVar(&s.includeSelf, "include-self", false, "let a row of DATA be its own neighbour")
	cmd.Flags().StringVarP(&path, "output", "o", standard, "write to `FILE`: .tsv, .csv, .npz or .mtx")
	a.place.addFlag(cmd)
	a.files.addOutput(cmd)
	a.files.addInput(cmd, floatTypes)
	return cmd
}

func (s search) check(isSelf bool) error {
	switch {
	case s.k < 1:
		return usagef("-k must be at least 1, not %d", s.k)
	case math.IsNaN(s.radius) || s.radius < 0 && s.metric != distance.Dot:
		return usagef("--radius must be a distance of 0 or more, not %v", s.radius)
	case s.includeSelf && !isSelf:
		return usagef("--include-self is for a search without QUERIES")
	}
	return nil
}

func (s search) options() (opts []lacuna.Option) {
	if s.overlapping {
		opts = append(opts, distance.Overlapping())
	}
	if s.includeSelf {
		opts = append(opts, distance.IncludeSelf())
	}
	if s.hasRadius {
		opts = append(opts, distance.Radius(s.radius))
	}
	return opts
}

// A blockSearch runs a search, and hands its lists to visit a block at a time.
type blockSearch[T tensor.Float] func(visit func(first int, lists [][]distance.Neighbor[T]) error) error

func knn[T tensor.Float](ctx context.Context, a *app, s search, ins []*input, out output) error {
	data, queries, err := matrices[T](ctx, a, ins)
	if err != nil {
		return err
	}
	index, err := distance.NewIndex(ctx, data, s.metric, a.stage("indexing")...)
	if err != nil {
		return ins[0].blame(err)
	}
	defer index.Free()
	last, count := ins[len(ins)-1], queries.Shape()[0]
	if ins[0].Tensor = nil; len(ins) == 1 { // The index has its own copy.
		queries = nil
	}
	// The heap is a few large arrays, so collecting is cheap, and waiting for it to double is not.
	debug.FreeOSMemory()
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	if s.hasRadius && !s.hasK {
		s.k = math.MaxInt
	}
	opts := a.stage("searching", s.options()...)
	find := func(visit func(int, [][]distance.Neighbor[T]) error) (err error) {
		var visitErr error
		noting := func(first int, lists [][]distance.Neighbor[T]) error {
			visitErr = visit(first, lists)
			return visitErr
		}
		if queries == nil {
			err = index.NearestSelfBlocks(ctx, s.k, noting, opts...)
		} else {
			err = index.NearestBlocks(ctx, queries, s.k, noting, opts...)
		}
		if err != nil && visitErr == nil {
			return last.blame(err)
		}
		return err
	}
	rows, _ := index.Dims()
	if out.isTable() {
		table := neighborTable[T]{
			queries:   labels{names: last.RowNames, count: count, style: out.style()},
			neighbors: labels{names: ins[0].RowNames, count: rows, style: out.style()},
		}
		return table.print(ctx, a, out, find)
	}
	sure := 0 // neighbours of each query
	if isBounded := s.hasRadius && (s.metric == distance.Dot || !math.IsInf(s.radius, 1)); !isBounded && !s.overlapping {
		sure = min(s.k, max(0, rows-1))
	}
	graph, err := gatherGraph(call.New(ctx, "knn", a.options()), index, count, sure, find)
	if err != nil {
		return err
	}
	return a.save(ctx, out, &format.File{Tensor: graph, RowNames: last.RowNames, ColumnNames: ins[0].RowNames})
}

// gatherGraph returns the graph of a search, whose queries are sure to have so many
// neighbours each. It frees the index, and refuses the graph as soon as that is known
// not to fit beside the blocks that it is joined from.
func gatherGraph[T tensor.Float](
	c call.Call, index *distance.Index[T], queries, sure int, find blockSearch[T],
) (*sparse.Compressed[T], error) {
	entryBytes := 4 + tensor.DTypeOf[T]().Size()
	if err := c.Afford(queries, 2*sure*entryBytes); err != nil {
		return nil, err
	}
	var blocks []*sparse.Compressed[T]
	entries := 0
	err := find(func(_ int, lists [][]distance.Neighbor[T]) error {
		block, err := index.Graph(c.Context(), lists, c.Resources()...)
		if err != nil {
			return err
		}
		blocks, entries = append(blocks, block), entries+block.NNZ()
		return c.Afford(entries, entryBytes)
	})
	if err != nil {
		return nil, err
	}
	if len(blocks) == 0 {
		return index.Graph(c.Context(), nil)
	}
	index.Free()
	runtime.GC()
	return sparse.ConcatRows(c.Context(), blocks, c.Resources()...)
}
