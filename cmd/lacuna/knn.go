package main

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/number"
	"github.com/lacuna-sparse/lacuna/internal/textio"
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
	return opts
}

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
	ins[0].Tensor = nil // The index has its own copy.
	dataNames, queryNames := ins[0].RowNames, ins[len(ins)-1].RowNames

	var lists [][]distance.Neighbor[T]
	switch opts, byRadius := a.stage("searching", s.options()...), s.hasRadius && !s.hasK; {
	case byRadius && len(ins) == 1:
		lists, err = index.WithinSelf(ctx, T(s.radius), opts...)
	case byRadius:
		lists, err = index.Within(ctx, queries, T(s.radius), opts...)
	case len(ins) == 1:
		lists, err = index.NearestSelf(ctx, s.k, opts...)
	default:
		lists, err = index.Nearest(ctx, queries, s.k, opts...)
	}
	if err != nil {
		return ins[len(ins)-1].blame(err)
	}
	if s.hasRadius && s.hasK {
		for i, list := range lists {
			lists[i] = slices.DeleteFunc(list, func(n distance.Neighbor[T]) bool {
				return n.Distance != T(s.radius) && (n.Distance > T(s.radius)) != (s.metric == distance.Dot)
			})
		}
	}
	if out.isTable() {
		return printNeighbors(ctx, a, out, lists, queryNames, dataNames)
	}
	graph, err := index.Graph(ctx, lists, a.options()...)
	if err != nil {
		return err
	}
	return a.save(ctx, out, &format.File{Tensor: graph, RowNames: queryNames, ColumnNames: dataNames})
}

func printNeighbors[T tensor.Float](
	ctx context.Context, a *app, out output, lists [][]distance.Neighbor[T], queryNames, dataNames []string,
) error {
	queries, neighbors := labels{names: queryNames, style: out.style()}, labels{names: dataNames, style: out.style()}
	var starts []int // the first query of each part
	count := numbersPerPart
	aligned := a.isShown(out) && out.format == "tsv"
	if aligned {
		queries.width, neighbors.width = len("query"), len("neighbor")
	}
	for i, list := range lists {
		if count >= numbersPerPart {
			starts, count = append(starts, i), 0
		}
		if count += len(list); aligned {
			for _, n := range list {
				queries.fit(i)
				neighbors.fit(n.Row)
			}
		}
	}
	starts = append(starts, len(lists))

	c := call.New(ctx, "knn", a.writeStage("writing", out))
	return a.print(ctx, out, func(w io.Writer) error {
		header := append(neighbors.appendText(queries.appendText(nil, "query"), "neighbor"), "distance\n"...)
		if _, err := w.Write(header); err != nil {
			return err
		}
		return textio.Write(c, w, len(starts)-1, func(text []byte, part int) []byte {
			var query []byte
			for i := starts[part]; i < starts[part+1]; i++ {
				query = queries.append(query[:0], i)
				for _, n := range lists[i] {
					text = neighbors.append(append(text, query...), n.Row)
					text = append(number.Append(text, n.Distance), '\n')
				}
			}
			return text
		})
	})
}
