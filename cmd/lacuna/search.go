package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/tensor"
	"github.com/lacuna-sparse/lacuna/text"
)

func init() { subcommands = append(subcommands, searchCommand) }

// searching is what search was asked for.
type searching struct {
	index, source string
	queries       []string
	k             int
	indexBase     *int // of the svmlight file that the index was made from
	isDistance    bool // whether a lower score is better
	documentFlags documentFlags
}

const trec = "trec"

func searchCommand(a *app) *cobra.Command {
	var (
		job  searching
		path string
	)
	cmd := &cobra.Command{
		Use:   "search INDEX [QUERIES]",
		Short: "Find the best documents or vectors of an index for each query",
		Long: `Find the documents of INDEX with the highest BM25 scores for each query, exactly.
QUERIES is a text file with one query a line, or a table.

The result is a table of query, id and score, best first. A query goes by its
id, else by its row's number, and --query by its text. --to trec writes a run
for trec_eval.

If INDEX was made with --metric, QUERIES holds vectors and a score is their
distance, or their product under dot.`,
		Example: `  lacuna search notes.lacuna --query 'grey heron'
  lacuna search papers.lacuna queries.jsonl -k 100 --to trec -o run.txt`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if job.index = args[0]; len(args) > 1 {
				job.source = args[1]
			}
			out, err := a.resultOutput(path, trec)
			if err != nil {
				return err
			}
			return job.run(cmd, a, args, out)
		},
	}
	cmd.Flags().StringArrayVar(&job.queries, "query", nil, "search for `TEXT`; give it again for more")
	cmd.Flags().IntVarP(&job.k, "results", "k", 10, "find the `K` best")
	a.addResult(cmd, &path, trec)
	job.documentFlags.add(cmd, a)
	return cmd
}

func (job *searching) run(cmd *cobra.Command, a *app, paths []string, out output) error {
	switch {
	case job.k < 1:
		return usagef("-k must be at least 1, not %d", job.k)
	case (job.source == "") == (job.queries == nil):
		return usagef("search takes either QUERIES or --query")
	case job.index == standard:
		return usagef("an index is a file, and cannot be standard input")
	}
	summary, err := inspect.SummarizeIndex(cmd.Context(), job.index, a.options()...)
	if err != nil {
		return err
	}
	isText := summary.Kind == indexfile.Text
	job.indexBase = summary.IndexBase
	if !isText && job.queries != nil {
		return usagef("%s is an index of vectors, so it takes QUERIES and not --query", job.index)
	}
	if err := job.documentFlags.check(cmd, a, isText, job.source); err != nil {
		return err
	}
	switch err := a.try(out, paths); {
	case err != nil:
		return err
	case isText:
		return job.searchText(cmd.Context(), a, out)
	case summary.DType == tensor.Float32.String():
		return searchVectors[float32](cmd.Context(), a, job, out)
	}
	return searchVectors[float64](cmd.Context(), a, job, out)
}

func (job *searching) searchText(ctx context.Context, a *app, out output) error {
	index, err := text.OpenIndex(ctx, job.index, a.options()...)
	if err != nil {
		return err
	}
	defer index.Free()
	queries := func(yield func(text.Document, error) bool) {
		for i, query := range job.queries {
			label := query
			if out.format == trec { // It takes no spaces.
				label = strconv.Itoa(i)
			}
			if !yield(text.Document{ID: label, Text: query}, nil) {
				return
			}
		}
	}
	if job.source != "" {
		d, err := job.documentFlags.open(ctx, a, "searching", job.source)
		if err != nil {
			return err
		}
		defer d.Close()
		queries = d.distinct
	}
	var unanswered []string
	err = job.write(ctx, a, out, tensor.Float32, func(found func(string, []string, []any) error) error {
		const resultsHeld, mostQueries = 1 << 20, 1 << 12
		size := min(mostQueries, max(cmp.Or(a.threads, runtime.GOMAXPROCS(0)), resultsHeld/job.k))
		var labels, texts []string
		flush := func() error {
			lists, err := index.SearchAll(ctx, texts, job.k, a.options()...)
			for i := 0; i < len(lists) && err == nil; i++ {
				ids, scores := make([]string, len(lists[i])), make([]any, len(lists[i]))
				for rank, result := range lists[i] {
					ids[rank], scores[rank] = result.ID, float32(result.Score)
				}
				if err = found(labels[i], ids, scores); len(ids) == 0 {
					unanswered = append(unanswered, labels[i])
				}
			}
			labels, texts = labels[:0], texts[:0]
			return err
		}
		for query, err := range queries {
			if labels, texts = append(labels, query.ID), append(texts, query.Text); err == nil && len(texts) == size {
				err = flush()
			}
			if err != nil {
				return err
			}
		}
		return flush()
	})
	if err == nil && len(unanswered) > 0 {
		a.status.note(fmt.Sprintf("nothing is found for %s no term that is in the index: %s",
			number.Counted(len(unanswered), "query, which has", "queries, which have"), someOf(unanswered)))
	}
	return err
}

// write writes the results that find hands over, query by query. The scores are of the given type.
func (job *searching) write(
	ctx context.Context, a *app, out output, scores tensor.DType, find func(found func(query string, ids []string, scores []any) error) error,
) error {
	if out.format == trec {
		return a.print(ctx, out, func(w io.Writer) error {
			buffered := bufio.NewWriter(w)
			err := find(func(query string, ids []string, scores []any) error {
				return job.writeRun(buffered, query, ids, scores)
			})
			return cmp.Or(err, buffered.Flush())
		})
	}
	columns := []format.Column{{Name: "query"}, {Name: "id"}, {Name: "score", DType: scores}}
	return a.writeTable(ctx, out, columns, func(emit func(...any) error) error {
		return find(func(query string, ids []string, scores []any) (err error) {
			cells := []any{query, nil, nil}
			for i := 0; i < len(ids) && err == nil; i++ {
				cells[1], cells[2] = ids[i], scores[i]
				err = emit(cells...)
			}
			return err
		})
	})
}

// writeRun writes one query's lines of a TREC run. Its readers rank by the score, so a distance is negated.
func (job *searching) writeRun(w io.Writer, query string, ids []string, scores []any) error {
	var lines []byte
	for i, id := range ids {
		for _, name := range []string{query, id} {
			if name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
				return fmt.Errorf("a TREC run cannot hold the id %.80q, since spaces part its fields", name)
			}
		}
		score := scores[i]
		if job.isDistance {
			score = negated(score)
		}
		lines = append(appendNumber(fmt.Appendf(lines, "%s Q0 %s %d ", query, id, i+1), score), " lacuna\n"...)
	}
	_, err := w.Write(lines)
	return err
}

// negated subtracts a float from 0, which unlike a change of sign never gives -0.
func negated(score any) any {
	if single, ok := score.(float32); ok {
		return 0 - single
	}
	double, _ := score.(float64)
	return 0 - double
}
