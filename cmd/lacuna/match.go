package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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
	tables                               tableFlags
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

A file has one string a line, or is a table: CSV, TSV, JSON Lines, Excel or
Parquet. Similarity runs from 0 to 1: it is the cosine of the strings' TF-IDF
weighted 3-grams, with case, accents and spacing set aside. Strings with nothing
in common never match. To compare several columns, see 'lacuna link'.

The result is a table of row, text, match_row, match_text and similarity. With
--groups it has row, text, group and group_text: a group goes by the row of its
most central string.`,
		Example: `  lacuna match cities.txt -k 3
  lacuna match crm.csv billing.csv --column name --id id --threshold 0.6 -o joined.csv
  lacuna match products.csv --column title --groups`,
		Args: operands,
		RunE: func(cmd *cobra.Command, args []string) error {
			if m.groups && !cmd.Flags().Changed("threshold") {
				m.threshold = groupThreshold
			}
			if err := cmp.Or(m.check(args, cmd.Flags().Changed("matches")), m.tables.check(cmd.Context(), args)); err != nil {
				return err
			}
			out, err := a.resultOutput(path)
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
	flags.StringArrayVarP(&m.tables.columns, "column", "c", nil, "match the column `NAME`; give it again if RIGHT's differs")
	flags.StringArrayVar(&m.tables.ids, "id", nil, "print the column `NAME` in place of row numbers; give\nit again if RIGHT's differs")
	flags.IntVarP(&m.k, "matches", "k", 1, "find the `K` best matches of each row")
	flags.Float64VarP(&m.threshold, "threshold", "t", 0, "the least `SIMILARITY` (default 0, or 0.8 with --groups)")
	flags.BoolVar(&m.groups, "groups", false, "sort the rows of one file into groups of duplicates")
	flags.BoolVar(&m.words, "words", false, "compare words and not 3-grams, which suits documents")
	flags.BoolVar(&m.keepCase, "keep-case", false, "tell upper from lower case")
	flags.BoolVar(&m.keepAccents, "keep-accents", false, "tell letters with accents from those without")
	a.addResult(cmd, &path)
	m.tables.add(cmd)
	return cmd
}

func (m *matching) check(paths []string, hasK bool) error {
	switch {
	case m.k < 1:
		return usagef("-k must be at least 1, not %d", m.k)
	case !(0 <= m.threshold && m.threshold <= 1):
		return usagef("--threshold is a similarity from 0 to 1, not %v", m.threshold)
	case m.groups && len(paths) > 1:
		return usagef("--groups takes one file")
	case len(m.tables.columns) > len(paths):
		return usagef("--column is given at most once for each of the inputs %q; to compare several columns, use 'lacuna link'", paths)
	case m.groups && hasK:
		return usagef("-k does not go with --groups, which follows every pair from --threshold up")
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
	if c := m.tables.columns; len(c) == 2 && !strings.EqualFold(c[0], c[1]) {
		a.status.note(fmt.Sprintf("%q of %v is compared with %q of %v; to compare several columns of each, use 'lacuna link'",
			c[0], &input{path: paths[0]}, c[1], &input{path: paths[1]}))
	}
	lists := make([]*format.Strings, len(paths))
	for i, path := range paths {
		opts := append(m.tables.reading(paths, i), format.TextColumn(m.tables.column(paths, i)), format.IDColumn(m.tables.id(paths, i)))
		if lists[i], err = a.readStrings(ctx, &input{path: path}, opts...); err != nil {
			return err
		}
	}
	p, opts := pairs{left: lists[0], right: lists[len(lists)-1]}, a.stage("matching", m.options()...)
	if m.groups {
		centres, err := text.Groups(ctx, p.left.Texts, m.threshold, opts...)
		if err != nil {
			return err
		}
		return a.writeTable(ctx, out, p.groupColumns(), func(emit func(...any) error) error { return p.emitGroups(emit, centres) })
	}
	err = a.writeTable(ctx, out, p.matchColumns(), func(emit func(...any) error) error {
		visit := func(first int, lists [][]text.Hit) error { return p.emitMatches(emit, first, lists) }
		if len(lists) == 1 {
			return text.MatchSelfBlocks(ctx, p.left.Texts, m.k, visit, opts...)
		}
		return text.MatchBlocks(ctx, p.left.Texts, p.right.Texts, m.k, visit, opts...)
	})
	if err == nil && p.unmatched > 0 {
		a.status.note(fmt.Sprintf("%d of %d rows found no match", p.unmatched, p.named))
	}
	return err
}
