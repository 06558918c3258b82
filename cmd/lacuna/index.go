package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/tensor"
	"github.com/lacuna-sparse/lacuna/text"
)

func init() { subcommands = append(subcommands, indexCommand) }

// indexing is what index was asked for.
type indexing struct {
	source        string // of the documents or rows, if any
	from, to      string // the index that is updated, if any, and the one that is written
	deletions     string // the file of ids
	gone          []string
	language      string
	metric        distance.Metric
	indexBase     *int // of the svmlight file that the index is made from
	documentFlags documentFlags
}

func indexCommand(a *app) *cobra.Command {
	var (
		job    indexing
		metric metricFlags
	)
	cmd := &cobra.Command{
		Use:   "index [DOCS]",
		Short: "Make or update an index of documents or vectors, for search",
		Long: `Index the documents in DOCS for search by BM25. DOCS is a folder of text files,
a text file with one document a line, or a table. A document's id is its path in
the folder, its cell in the column --id, or else its row's number. The index
keeps the ids and the words, not the text.

With --metric, DOCS is a sparse matrix or a file of vectors, and so are queries.

--update adds documents to an index, each in place of the one with its id, after
it has deleted those of --delete. Other writers wait, searches go on, and a
failure leaves the index as it was.`,
		Example: `  lacuna index notes/ --language english -o notes.lacuna
  lacuna index papers.csv --id doi -c title -c abstract -o papers.lacuna
  lacuna index --update papers.lacuna new.csv --id doi -c title -c abstract --delete retracted.txt
  lacuna index splade.jsonl --metric dot -o splade.lacuna`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				job.source = args[0]
			}
			if metric.name != "" || cmd.Flags().Changed("order") {
				if job.metric, err = metric.parse(cmd); err != nil {
					return err
				}
			}
			return job.run(cmd, a)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&job.to, "output", "o", "", "write the index to `FILE`, such as docs.lacuna")
	flags.StringVar(&job.from, "update", "", "change the index `FILE`; with -o, a copy of it")
	flags.StringVar(&job.deletions, "delete", "", "with --update, delete the ids in `FILE`, one a line")
	flags.StringVar(&job.language, "language", "", "reduce words to their stems in `LANGUAGE`; english also\ndrops stop words")
	offer(cmd, "language", text.Languages()...)
	cmd.Long += "\n\nThe languages are:\n" + listed(text.Languages())
	metric.add(cmd, distance.Metric{})
	cmd.Flag("metric").Usage = "index vectors under `METRIC`, and not text"
	job.documentFlags.add(cmd, a)
	return cmd
}

func (job *indexing) run(cmd *cobra.Command, a *app) (err error) {
	ctx := cmd.Context()
	if err := job.check(); err != nil {
		return err
	}
	job.to = cmp.Or(job.to, job.from)
	inputs := slices.DeleteFunc([]string{job.source, job.deletions}, func(path string) bool { return path == "" })
	isText, isSingle := job.metric == distance.Metric{}, false
	if job.from != "" {
		old, err := inspect.SummarizeIndex(ctx, job.from, a.options()...)
		if err != nil {
			return err
		}
		if err := job.checkAgainst(old); err != nil {
			return err
		}
		isText, isSingle = old.Kind == indexfile.Text, old.DType == tensor.Float32.String()
		job.indexBase = old.IndexBase
	}
	if err := job.documentFlags.check(cmd, a, isText, job.source); err != nil {
		return err
	}
	if err := a.try(output{path: job.to}, inputs); err != nil {
		return err
	}
	if job.deletions != "" {
		if job.gone, err = a.readIDs(ctx, job.deletions); err != nil {
			return err
		}
	}
	if isText {
		return job.indexText(ctx, a)
	}
	return job.indexVectors(ctx, a, isSingle)
}

// readIDs reads a list of ids, one a line. It may be empty, as on a day without deletions.
func (a *app) readIDs(ctx context.Context, path string) (ids []string, err error) {
	flags := &tableFlags{format: "txt", encodings: perInput{a.files.encoding}}
	lines, err := a.openTable(ctx, "reading", flags, []string{path}, 0)
	if err != nil {
		return nil, err
	}
	defer lines.Close()
	for lines.Next() {
		if id := lines.Cell(0); id != "" {
			ids = append(ids, id)
		}
	}
	return ids, lines.Err()
}

func (job *indexing) check() error {
	switch {
	case job.from == "" && job.deletions != "":
		return usagef("--delete changes an index: name it with --update")
	case job.from == "" && job.source == "":
		return usagef("index takes DOCS, or --update")
	case job.from == "" && job.to == "":
		return usagef("name the index with -o, such as -o docs.lacuna")
	case job.source == "" && job.deletions == "":
		return usagef("--update takes DOCS, --delete or both")
	case job.to == standard || job.from == standard:
		return usagef("an index is a file, and cannot be standard input or output")
	case job.source == standard && job.deletions == standard:
		return usagef("standard input can be read only once")
	case job.language != "" && job.metric != distance.Metric{}:
		return usagef("--language is for text, and --metric for vectors")
	}
	_, err := text.NewIndex(text.Language(job.language))
	return asUsage(err)
}

// checkAgainst refuses settings that differ from those that an index was made with.
func (job *indexing) checkAgainst(old *inspect.IndexSummary) error {
	switch {
	case job.language != "" && !strings.EqualFold(job.language, old.Language):
		return usagef("%s was not made with --language %s, and an update cannot change that", job.from, job.language)
	case job.metric != distance.Metric{} && job.metric.String() != old.Metric:
		return usagef("%s was not made with --metric %v, and an update cannot change that", job.from, job.metric)
	}
	return nil
}

func (job *indexing) indexText(ctx context.Context, a *app) error {
	var done tally
	fill := func(index *text.Index) (err error) {
		if err = done.change(ctx, a, job, index); err == nil {
			a.status.begin("writing")
		}
		return err
	}
	if job.from == job.to {
		err := a.guarded(job.source, func(guard func()) error {
			return text.UpdateIndex(ctx, job.to, func(index *text.Index) error {
				defer guard()
				return fill(index)
			}, a.options()...)
		})
		return done.report(a, job, "document", err)
	}
	index, err := job.startingText(ctx, a)
	if err != nil {
		return err
	}
	defer index.Free()
	if err = fill(index); err == nil {
		err = a.guarded("", func(func()) error { return index.Save(ctx, job.to, a.options()...) })
	}
	return done.report(a, job, "document", err)
}

// startingText returns the index that is updated, or else an empty one.
func (job *indexing) startingText(ctx context.Context, a *app) (*text.Index, error) {
	if job.from != "" {
		return text.OpenIndex(ctx, job.from, a.options()...)
	}
	return text.NewIndex(text.Language(job.language))
}

// guarded runs what writes a file itself, so that an interrupt waits for its cleanup. If it first reads
// a stream, which may block for good, that holds only once it has called guard.
func (a *app) guarded(source string, run func(guard func()) error) error {
	held := false
	guard := func() {
		if !held {
			a.writing.Lock()
			held = true
		}
	}
	if source != standard && !isDevice(source) {
		guard()
	}
	err := run(guard)
	guard()
	a.writing.Unlock()
	return err
}

// A tally is what became of an index.
type tally struct {
	before, deleted, read, after int
	unknown                      []string
}

func (t *tally) change(ctx context.Context, a *app, job *indexing, index *text.Index) (err error) {
	t.before = index.Len()
	if t.unknown, err = index.Delete(ctx, job.gone, a.options()...); err != nil {
		return err
	}
	if t.deleted = t.before - index.Len(); job.source != "" {
		t.read, err = job.documentFlags.put(ctx, a, job.source, index, job.gone)
	}
	t.after = index.Len()
	return err
}

// report prints the tally of a job, unless that has ended with an error, which it returns.
func (t *tally) report(a *app, job *indexing, unit string, err error) error {
	if err != nil {
		return err
	}
	if len(t.unknown) > 0 {
		a.status.note(fmt.Sprintf("%v: the index lacks %s, so nothing is deleted for %s",
			&input{path: job.deletions}, number.Counted(len(t.unknown), "id", "ids"), someOf(t.unknown)))
	}
	message := fmt.Sprintf("%s has %s", job.to, number.Counted(t.after, unit, unit+"s"))
	if added := t.after - t.before + t.deleted; job.from != "" {
		message += fmt.Sprintf(": %s added, %s replaced and %s deleted",
			number.Grouped(added), number.Grouped(t.read-added), number.Grouped(t.deleted))
	}
	a.status.note(message)
	return nil
}

// someOf quotes the first few of some names.
func someOf(names []string) string {
	const shown = 5
	var quoted []string
	for _, name := range names[:min(shown, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %s more", strings.Join(quoted, ", "), number.Grouped(len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}
