package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/link"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A linkResult lays out the tables that link writes. With one input, that is both sides.
type linkResult struct {
	left, right *linkSide
	fields      int // the compared ones
}

// noRow is the partner of an unmatched row.
const noRow = -1

func (s *linkSide) keyColumn(name string) format.Column {
	if s.id < 0 {
		return format.Column{Name: name, DType: tensor.Int64}
	}
	return format.Column{Name: name}
}

// key returns a row's id, or else its number.
func (s *linkSide) key(row int) any {
	if s.id < 0 && row != noRow {
		return row
	}
	return s.cell(row, s.id)
}

func (s *linkSide) cell(row, column int) any {
	if row == noRow || s.Rows[row] == nil || s.Rows[row][column] == "" {
		return nil
	}
	return s.Rows[row][column]
}

func (s *linkSide) appendColumns(columns []format.Column, prefix string, positions ...int) []format.Column {
	for _, at := range positions {
		columns = append(columns, format.Column{Name: prefix + cmp.Or(s.Columns[at], "column")})
	}
	return columns
}

func (s *linkSide) appendCells(cells []any, row int, positions ...int) []any {
	for _, at := range positions {
		cells = append(cells, s.cell(row, at))
	}
	return cells
}

// distinct numbers the names that an earlier column has, as an input's own "score" would be.
func distinct(columns []format.Column) []format.Column {
	for i, column := range columns {
		isTaken := func(other format.Column) bool { return strings.EqualFold(other.Name, columns[i].Name) }
		for n := 2; slices.ContainsFunc(columns[:i], isTaken); n++ {
			columns[i].Name = fmt.Sprint(column.Name, "_", n)
		}
	}
	return columns
}

// pairColumns returns the columns of a table of pairs, with some more after the score.
func (r linkResult) pairColumns(more ...format.Column) []format.Column {
	columns := append([]format.Column{r.left.keyColumn("row"), r.right.keyColumn("match_row"), {Name: "score", DType: tensor.Float32}}, more...)
	for field := range r.fields {
		columns = r.right.appendColumns(r.left.appendColumns(columns, "", r.left.fields[field]), "match_", r.right.fields[field])
		columns = append(columns, format.Column{Name: r.left.nameOf(field) + "_similarity", DType: tensor.Float32})
	}
	return distinct(r.right.appendColumns(r.left.appendColumns(columns, "", r.left.carried...), "match_", r.right.carried...))
}

// appendPair appends the cells of pairColumns. An unmatched row is a pair with no similarities.
func (r linkResult) appendPair(cells []any, p link.Pair, more ...any) []any {
	var score any
	if p.Similarities != nil {
		score = p.Score
	}
	cells = append(append(cells, r.left.key(p.Left), r.right.key(p.Right), score), more...)
	for field := range r.fields {
		var similarity any
		if p.Similarities != nil && !math.IsNaN(float64(p.Similarities[field])) {
			similarity = p.Similarities[field]
		}
		cells = append(cells, r.left.cell(p.Left, r.left.fields[field]), r.right.cell(p.Right, r.right.fields[field]), similarity)
	}
	return r.right.appendCells(r.left.appendCells(cells, p.Left, r.left.carried...), p.Right, r.right.carried...)
}

// writePairs writes the pairs, with some unmatched left rows in their places and some right ones at the end.
func (r linkResult) writePairs(ctx context.Context, a *app, out output, pairs []link.Pair, left, right []int) error {
	for _, row := range left {
		pairs = append(pairs, link.Pair{Left: row, Right: noRow})
	}
	slices.SortStableFunc(pairs, func(p, q link.Pair) int { return cmp.Compare(p.Left, q.Left) })
	for _, row := range right {
		pairs = append(pairs, link.Pair{Left: noRow, Right: row})
	}
	return a.writeTable(ctx, out, r.pairColumns(), func(emit func(...any) error) (err error) {
		var cells []any
		for i := 0; i < len(pairs) && err == nil; i++ {
			cells = r.appendPair(cells[:0], pairs[i])
			err = emit(cells...)
		}
		return err
	})
}

func (r linkResult) writeDoubtful(ctx context.Context, a *app, out output, cut link.Cut) error {
	return a.writeTable(ctx, out, r.pairColumns(format.Column{Name: "accepted"}), func(emit func(...any) error) error {
		for _, p := range cut.Doubtful {
			accepted := "no"
			if p.Score >= float32(cut.Threshold) {
				accepted = "yes"
			}
			if err := emit(r.appendPair(nil, p, accepted)...); err != nil {
				return err
			}
		}
		return nil
	})
}

// writeGroups writes each row with its group, and the score of its best link in that.
func (r linkResult) writeGroups(ctx context.Context, a *app, out output, found *link.Grouping) error {
	s, sizes, scores := r.left, make([]int, len(found.Groups)), make([]float32, len(found.Groups))
	for _, group := range found.Groups {
		sizes[group]++
	}
	for _, p := range found.Pairs {
		scores[p.Left], scores[p.Right] = max(scores[p.Left], p.Score), max(scores[p.Right], p.Score)
	}
	shown := slices.Concat(s.fields[:r.fields], s.carried)
	columns := []format.Column{s.keyColumn("row"), s.keyColumn("group"), {Name: "group_size", DType: tensor.Int64}, {Name: "score", DType: tensor.Float32}}
	return a.writeTable(ctx, out, distinct(s.appendColumns(columns, "", shown...)), func(emit func(...any) error) error {
		var cells []any
		for row, group := range found.Groups {
			if s.Rows[row] == nil && s.id >= 0 {
				continue
			}
			var score any
			if sizes[group] > 1 {
				score = scores[row]
			}
			cells = s.appendCells(append(cells[:0], s.key(row), s.key(group), sizes[group], score), row, shown...)
			if err := emit(cells...); err != nil {
				return err
			}
		}
		return nil
	})
}
