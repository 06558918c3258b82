package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/text"
)

func init() { subcommands = append(subcommands, matchCommand) }

// groupThreshold is the default --threshold of --groups.
const groupThreshold = 0.8

// matching is what match was asked for.
type matching struct {
	k                                    int
	threshold                            float64
	groups, words, keepCase, keepAccents bool
	columns, ids                         []string
}

func matchCommand(a *app) *cobra.Command {
	var (
		m    matching
		path string
	)
	cmd := &cobra.Command{
		Use:   "match LEFT [RIGHT]",
		Short: "Find similar strings in one list or two",
		Long: `Find the strings of RIGHT that are most like each string of LEFT. Without RIGHT,
each string is sought among the other rows of LEFT.

A file has one string a line, or is a CSV or TSV table with a header. Similarity
runs from 0 to 1: it is the cosine of the strings' TF-IDF weighted 3-grams, with
case, accents and spacing set aside. Strings with nothing in common never match.

The result is a table of row, text, match_row, match_text and similarity. With
--groups it has row, text, group and group_text: a group goes by the row of its
most central string.`,
		Example: `  lacuna match cities.txt -k 3
  lacuna match crm.csv billing.csv --column name --id id --threshold 0.6 -o joined.csv
  lacuna match products.csv --column title --groups`,
		Args:    operands,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return a.files.checkText(cmd) },
		RunE: func(cmd *cobra.Command, args []string) error {
			if m.groups && !cmd.Flags().Changed("threshold") {
				m.threshold = groupThreshold
			}
			if err := m.check(args, cmd.Flags().Changed("matches"), a.files.format); err != nil {
				return err
			}
			out, err := a.tableOutput(path)
			if err != nil {
				return err
			}
			if err := a.try(out, args); err != nil {
				return err
			}
			return m.run(cmd.Context(), a, args, out)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&m.columns, "column", "c", nil, "match the column `NAME`; give it again if RIGHT's differs")
	flags.StringArrayVar(&m.ids, "id", nil, "print the column `NAME` in place of row numbers; give\nit again if RIGHT's differs")
	flags.IntVarP(&m.k, "matches", "k", 1, "find the `K` best matches of each row")
	flags.Float64VarP(&m.threshold, "threshold", "t", 0, "the least `SIMILARITY` (default 0, or 0.8 with --groups)")
	flags.BoolVar(&m.groups, "groups", false, "sort the rows of one file into groups of duplicates")
	flags.BoolVar(&m.words, "words", false, "compare words and not 3-grams, which suits documents")
	flags.BoolVar(&m.keepCase, "keep-case", false, "tell upper from lower case")
	flags.BoolVar(&m.keepAccents, "keep-accents", false, "tell letters with accents from those without")
	flags.StringVarP(&path, "output", "o", standard, "write to `FILE`: .tsv or .csv")
	a.files.addWriting(cmd, []string{"tsv", "csv"})
	flags.StringVar(&a.files.format, "format", "", "read `FORMAT`, whatever the inputs' names: txt, csv or tsv")
	flags.StringVar(&a.files.encoding, "encoding", "", "the `ENCODING` of the inputs, such as windows-1252")
	flags.StringVar(&a.files.delimiter, "delimiter", "", "the `CHARACTER` between cells")
	offer(cmd, "format", stringFormats...)
	return cmd
}

var stringFormats = []string{"txt", "csv", "tsv"}

func (m *matching) check(paths []string, hasK bool, as string) error {
	switch {
	case m.k < 1:
		return usagef("-k must be at least 1, not %d", m.k)
	case !(0 <= m.threshold && m.threshold <= 1):
		return usagef("--threshold is a similarity from 0 to 1, not %v", m.threshold)
	case m.groups && len(paths) > 1:
		return usagef("--groups takes one file")
	case m.groups && hasK:
		return usagef("-k does not go with --groups, which follows every pair from --threshold up")
	case max(len(m.columns), len(m.ids)) > len(paths):
		return usagef("--column and --id are each given at most once for each of the inputs %q", paths)
	case len(paths) == 2 && paths[0] == standard && paths[1] == standard:
		return usagef("standard input can be read only once")
	case as != "" && !slices.Contains(stringFormats, as):
		return usagef("--format is txt, csv or tsv, not %q", as)
	}
	return nil
}

func (m *matching) options() (opts []lacuna.Option) {
	if !m.groups {
		opts = append(opts, text.MinSimilarity(m.threshold))
	}
	if m.words {
		opts = append(opts, text.Words(1, 1))
	}
	if m.keepCase {
		opts = append(opts, text.KeepCase())
	}
	if m.keepAccents {
		opts = append(opts, text.KeepAccents())
	}
	return opts
}

func (m *matching) run(ctx context.Context, a *app, paths []string, out output) (err error) {
	lists := make([]*format.Strings, len(paths))
	for i := range paths {
		if lists[i], err = m.read(ctx, a, paths, i); err != nil {
			return err
		}
	}
	p := pairs{left: lists[0], right: lists[len(lists)-1], header: matchHeader}
	opts := a.stage("matching", m.options()...)
	find := func(visit func(int, [][]text.Hit) error) error {
		if len(lists) == 1 {
			return text.MatchSelfBlocks(ctx, p.left.Texts, m.k, visit, opts...)
		}
		return text.MatchBlocks(ctx, p.left.Texts, p.right.Texts, m.k, visit, opts...)
	}
	if m.groups {
		centres, err := text.Groups(ctx, p.left.Texts, m.threshold, opts...)
		if err != nil {
			return err
		}
		p.header, find = groupHeader, func(visit func(int, [][]text.Hit) error) error { return visit(0, p.groupHits(centres)) }
	}
	if err := p.print(ctx, a, out, find); err != nil {
		return err
	}
	if p.unmatched > 0 {
		a.status.note(fmt.Sprintf("%d of %d rows found no match", p.unmatched, p.named))
	}
	return nil
}

func (m *matching) read(ctx context.Context, a *app, paths []string, i int) (*format.Strings, error) {
	return a.readStrings(ctx, &input{path: paths[i], as: a.files.format}, format.Delimiter(a.files.delimiter),
		format.TextColumn(columnFor(m.columns, paths, i)), format.IDColumn(columnFor(m.ids, paths, i)))
}

// columnFor returns the name that a flag gives for input i. A single name is for
// both inputs, unless only one of them is named like a table.
func columnFor(names, paths []string, i int) string {
	isTable := func(path string) bool {
		kind, _ := format.ForReading(path)
		return output{format: kind}.isTable()
	}
	switch {
	case len(names) == len(paths):
		return names[i]
	case len(names) == 0 || !isTable(paths[i]) && isTable(paths[1-i]):
		return ""
	}
	return names[0]
}
