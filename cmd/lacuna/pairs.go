package main

import (
	"strings"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/tensor"
	"github.com/lacuna-sparse/lacuna/text"
)

// pairs is the table that match prints: rows of one list beside rows of another.
type pairs struct {
	left, right      *format.Strings
	unmatched, named int // rows of left without a match, and all of them, blank ones aside
}

// keyColumn is the column that holds what keyOf gives for a list.
func keyColumn(name string, list *format.Strings) format.Column {
	if list.IDs == nil {
		return format.Column{Name: name, DType: tensor.Int64}
	}
	return format.Column{Name: name}
}

// keyOf returns a row's id, or else its number.
func keyOf(list *format.Strings, row int) any {
	if list.IDs == nil {
		return row
	}
	return list.IDs[row]
}

// isBlank reports whether a row of left is only a gap in its file.
func (p *pairs) isBlank(row int) bool {
	return strings.TrimSpace(p.left.Texts[row]) == "" && (p.left.IDs == nil || p.left.IDs[row] == "")
}

func (p *pairs) matchColumns() []format.Column {
	return []format.Column{
		keyColumn("row", p.left), {Name: "text"}, keyColumn("match_row", p.right), {Name: "match_text"},
		{Name: "similarity", DType: tensor.Float32},
	}
}

// emitMatches emits the hits of the rows from first on.
func (p *pairs) emitMatches(emit func(...any) error, first int, lists [][]text.Hit) error {
	cells := make([]any, len(p.matchColumns()))
	for i, hits := range lists {
		row := first + i
		if !p.isBlank(row) {
			if p.named++; len(hits) == 0 {
				p.unmatched++
			}
		}
		cells[0], cells[1] = keyOf(p.left, row), p.left.Texts[row]
		for _, hit := range hits {
			cells[2], cells[3], cells[4] = keyOf(p.right, hit.Row), p.right.Texts[hit.Row], hit.Similarity
			if err := emit(cells...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pairs) groupColumns() []format.Column {
	return []format.Column{keyColumn("row", p.left), {Name: "text"}, keyColumn("group", p.left), {Name: "group_text"}}
}

func (p *pairs) emitGroups(emit func(...any) error, centres []int) error {
	for row, centre := range centres {
		if p.left.IDs != nil && p.isBlank(row) {
			continue
		}
		if err := emit(keyOf(p.left, row), p.left.Texts[row], keyOf(p.left, centre), p.left.Texts[centre]); err != nil {
			return err
		}
	}
	return nil
}
