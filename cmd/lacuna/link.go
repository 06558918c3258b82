package main

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/link"
)

func init() { subcommands = append(subcommands, linkCommand) }

// linking is what link was asked for.
type linking struct {
	on, block         []link.Field
	oneToOne, keepAll bool
	threshold         *float64
	keep              [2][]string // by input
	unmatched, truth  string
	out, review       output
	tables            tableFlags
}

var unmatchedSides = []string{"left", "right", "both"}

func linkCommand(a *app) *cobra.Command {
	var (
		l            linking
		on, block    []string
		threshold    float64
		path, review string
	)
	cmd := &cobra.Command{
		Use:   "link LEFT [RIGHT]",
		Short: "Join two tables, or group one, by rows that describe the same thing",
		Long: `Find the rows of LEFT and RIGHT that describe the same thing, though they are
spelled differently. Without RIGHT, sort the rows of LEFT into groups of
duplicates. A table is CSV, TSV, JSON Lines, Excel or Parquet.

Rows are compared on the columns of --on, with case, accents, punctuation and
spacing set aside. A missing value counts neither for nor against. What each
column is worth, and the threshold, are learnt from the tables.

The result has row, match_row and a score from 0 to 1 for each accepted pair,
and NAME, match_NAME and NAME_similarity for each compared column. For one table
it has row, group, group_size and score for every row: a group goes by its most
central row.`,
		Example: `  lacuna link crm.xlsx billing.csv --on name=customer --on phone --one-to-one -o joined.xlsx
  lacuna link a.csv b.csv --on title:2 --on authors --block year --review doubtful.csv
  lacuna link people.parquet --on given --on surname --on born --id id`,
		Args: operands,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("threshold") {
				l.threshold = &threshold
			}
			if l.on, err = parseFields("on", on, len(args)); err != nil {
				return err
			}
			if l.block, err = parseFields("block", block, len(args)); err != nil {
				return err
			}
			if err := cmp.Or(l.check(args), l.tables.check(cmd.Context(), args), l.settleOutputs(a, args, path, review)); err != nil {
				return err
			}
			return l.run(cmd.Context(), a, args)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&on, "on", nil, "compare the column `NAME`, or LEFT=RIGHT; NAME:2 doubles\nits weight. Give it for each column")
	flags.StringArrayVar(&l.tables.ids, "id", nil, "print the column `NAME` in place of row numbers; give\nit again if RIGHT's differs")
	flags.BoolVar(&l.oneToOne, "one-to-one", false, "give each row at most one partner")
	flags.StringArrayVar(&block, "block", nil, "link only rows that are equal in the column `NAME`,\nor LEFT=RIGHT")
	flags.Float64VarP(&threshold, "threshold", "t", 0, "accept pairs from this `SCORE` up (default: found\nfrom the scores)")
	flags.StringArrayVar(&l.keep[0], "keep", nil, "carry LEFT's column `NAME` into the result")
	flags.StringArrayVar(&l.keep[1], "keep-match", nil, "carry RIGHT's column `NAME` into the result")
	flags.BoolVar(&l.keepAll, "keep-all", false, "carry all columns into the result")
	flags.StringVar(&l.unmatched, "unmatched", "", "add the rows of `SIDE` that have no partner: left,\nright or both")
	flags.StringVar(&review, "review", "", "write the pairs near the threshold to `FILE`")
	flags.StringVar(&l.truth, "truth", "", "report precision, recall and F1 against the table\n`PAIRS`, whose first two columns name the rows")
	offer(cmd, "unmatched", unmatchedSides...)
	a.addResult(cmd, &path)
	l.tables.add(cmd)
	return cmd
}

// parseFields reads the values of a flag as LEFT[=RIGHT], and those of --on with an optional :WEIGHT.
func parseFields(flag string, values []string, inputs int) (fields []link.Field, err error) {
	for _, value := range values {
		var field link.Field
		names := value
		if at := strings.LastIndexByte(value, ':'); at >= 0 && flag == "on" {
			if weight, err := strconv.ParseFloat(value[at+1:], 64); err == nil {
				if !(weight > 0) || math.IsInf(weight, 0) {
					return nil, usagef("the weight in --on %s must be a positive number", value)
				}
				names, field.Weight = value[:at], weight
			}
		}
		left, right, isPair := strings.Cut(names, "=")
		if !isPair {
			right = left
		}
		switch field.Left, field.Right = strings.TrimSpace(left), strings.TrimSpace(right); {
		case field.Left == "" || field.Right == "":
			return nil, usagef("--%s takes NAME or LEFT=RIGHT, not %q", flag, value)
		case inputs == 1 && field.Left != field.Right:
			return nil, usagef("--%s %s needs two tables", flag, value)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func (l *linking) check(paths []string) error {
	switch {
	case len(l.on) == 0:
		return usagef("name the columns to compare, with --on NAME for each")
	case l.threshold != nil && !(0 <= *l.threshold && *l.threshold <= 1):
		return usagef("--threshold is a score from 0 to 1, not %v", *l.threshold)
	case l.unmatched != "" && !slices.Contains(unmatchedSides, l.unmatched):
		return usagef("--unmatched is left, right or both, not %q", l.unmatched)
	case len(paths) == 1 && (l.oneToOne || l.unmatched != "" || len(l.keep[1]) > 0):
		return usagef("--one-to-one, --unmatched and --keep-match need two tables")
	case l.truth == standard:
		return usagef("--truth takes a file, not standard input")
	}
	return nil
}

func (l *linking) settleOutputs(a *app, paths []string, path, review string) (err error) {
	if l.out, err = a.resultOutput(path); err != nil {
		return err
	}
	if review != "" {
		if sameName(review, path) {
			return usagef("--review and the result both go to %v: name another file", l.out)
		}
		// --to and --compression are for the result.
		if l.review, err = new(app).resultOutput(review); err != nil {
			return usagef("--review takes a file that ends in .%s, not %q", strings.Join(resultFormats, ", ."), review)
		}
	}
	inputs := append(slices.Clone(paths), l.truth)
	return cmp.Or(a.try(l.out, inputs), a.try(l.review, inputs))
}

func sameName(a, b string) bool {
	fullA, _ := filepath.Abs(a)
	fullB, _ := filepath.Abs(b)
	return a == b || fullA == fullB && fullA != ""
}

func (l *linking) run(ctx context.Context, a *app, paths []string) (err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(20)) // The tables stay, so the heap need not double beside them.
	sides := make([]*linkSide, len(paths))
	for i := range paths {
		if sides[i], err = l.read(ctx, a, paths, i); err != nil {
			return err
		}
	}
	result := linkResult{left: sides[0], right: sides[len(sides)-1], fields: len(l.on)}
	var truth [][2]int
	if l.truth != "" {
		if truth, err = result.readTruth(ctx, a, l.truth); err != nil {
			return err
		}
	}
	// The fields go by the names that the files have.
	fields := make([]link.Field, len(l.on)+len(l.block))
	for i, field := range slices.Concat(l.on, l.block) {
		fields[i] = link.Field{Left: result.left.nameOf(i), Right: result.right.nameOf(i), Weight: field.Weight}
	}
	opts := a.stage("linking", link.Block(fields[len(l.on):]...))
	if l.threshold != nil {
		opts = append(opts, link.Threshold(*l.threshold))
	}
	job := l.join
	if len(sides) == 1 {
		job = l.group
	}
	outcome, err := job(ctx, a, result, fields[:len(l.on)], opts)
	if err != nil {
		return err
	}
	if l.review.path != "" {
		if err := result.writeDoubtful(ctx, a, l.review, outcome.Cut); err != nil {
			return err
		}
	}
	l.report(a, outcome, truth)
	return nil
}

func (l *linking) join(ctx context.Context, a *app, r linkResult, on []link.Field, opts []lacuna.Option) (linkOutcome, error) {
	if l.oneToOne {
		opts = append(opts, link.OneToOne())
	}
	found, err := link.Tables(ctx, r.left.Table, r.right.Table, on, opts...)
	if err != nil {
		return linkOutcome{}, err
	}
	left, right := r.left.withoutBlanks(found.UnmatchedLeft), r.right.withoutBlanks(found.UnmatchedRight)
	outcome := linkOutcome{found.Cut, found.Accuracy, joinSummary(len(found.Pairs), len(left), len(right), r)}
	if l.unmatched != "left" && l.unmatched != "both" {
		left = nil
	}
	if l.unmatched != "right" && l.unmatched != "both" {
		right = nil
	}
	return outcome, r.writePairs(ctx, a, l.out, found.Pairs, left, right)
}

func (l *linking) group(ctx context.Context, a *app, r linkResult, on []link.Field, opts []lacuna.Option) (linkOutcome, error) {
	found, err := link.Groups(ctx, r.left.Table, on, opts...)
	if err != nil {
		return linkOutcome{}, err
	}
	return linkOutcome{found.Cut, found.Accuracy, groupSummary(len(found.Pairs), r.left)}, r.writeGroups(ctx, a, l.out, found)
}
