package main

import (
	"context"
	"io"
	"strings"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/text"
)

var (
	matchHeader = []string{"row", "text", "match_row", "match_text", "similarity"}
	groupHeader = []string{"row", "text", "group", "group_text"}
)

// pairs is the table that match prints: rows of one list beside rows of another.
type pairs struct {
	left, right *format.Strings
	header      []string

	cells            [4]labels
	unmatched, named int // rows of left without a match, and all of them, blank ones aside
}

// isBlank reports whether a row of left is only a gap in its file.
func (p *pairs) isBlank(row int) bool {
	return strings.TrimSpace(p.left.Texts[row]) == "" && (p.left.IDs == nil || p.left.IDs[row] == "")
}

// groupHits returns the centres of groups as one hit for each row.
func (p *pairs) groupHits(centres []int) [][]text.Hit {
	hits := make([][]text.Hit, len(centres))
	for row, centre := range centres {
		if p.left.IDs == nil || !p.isBlank(row) {
			hits[row] = []text.Hit{{Row: centre}}
		}
	}
	return hits
}

// print writes the hits that find hands over, as they come.
func (p *pairs) print(ctx context.Context, a *app, out output, find func(visit func(int, [][]text.Hit) error) error) error {
	for i, side := range []*format.Strings{p.left, p.right} {
		p.cells[2*i] = labels{names: side.IDs, count: len(side.Texts), style: out.style()}
		p.cells[2*i+1] = labels{names: side.Texts, count: len(side.Texts), style: out.style()}
	}
	c := call.New(ctx, "match", a.options())
	return a.print(ctx, out, func(w io.Writer) error {
		if len(p.left.Texts) == 0 {
			return p.writeHeader(w, a, out, nil)
		}
		return find(func(first int, lists [][]text.Hit) error {
			if first == 0 {
				if err := p.writeHeader(w, a, out, lists); err != nil {
					return err
				}
			}
			p.count(first, lists)
			return writeLists(c, w, lists, func(dst []byte, i int, hits []text.Hit) []byte {
				return p.appendLines(dst, first+i, hits)
			})
		})
	})
}

// writeHeader settles the widths of the cells, given the first lists.
func (p *pairs) writeHeader(w io.Writer, a *app, out output, lists [][]text.Hit) error {
	if a.isShown(out) && out.format == "tsv" {
		for i := range p.cells {
			if p.cells[i].width = len(p.header[i]); len(lists) < len(p.left.Texts) {
				p.cells[i].fitAll()
			}
		}
		for row, hits := range lists {
			for _, hit := range hits {
				for i, shown := range [4]int{row, row, hit.Row, hit.Row} {
					p.cells[i].fit(shown)
				}
			}
		}
	}
	var header []byte
	if out.format == "csv" && out.path != standard {
		header = []byte("\uFEFF") // Without it, Excel does not take a file for UTF-8.
	}
	for i := range len(p.header) - 1 {
		header = p.cells[i].appendText(header, p.header[i])
	}
	_, err := w.Write(out.style().AppendRow(header, p.header[len(p.header)-1]))
	return err
}

func (p *pairs) count(first int, lists [][]text.Hit) {
	for i, hits := range lists {
		if !p.isBlank(first + i) {
			if p.named++; len(hits) == 0 {
				p.unmatched++
			}
		}
	}
}

func (p *pairs) appendLines(dst []byte, row int, hits []text.Hit) []byte {
	start := len(dst)
	dst = p.cells[1].append(p.cells[0].append(dst, row), row)
	left := dst[start:]
	for i, hit := range hits {
		if i > 0 {
			dst = append(dst, left...)
		}
		if dst = p.cells[2].append(dst, hit.Row); len(p.header) > len(p.cells) {
			dst = append(number.Append(p.cells[3].append(dst, hit.Row), hit.Similarity), '\n')
		} else {
			dst = p.cells[3].style.AppendRow(dst, p.right.Texts[hit.Row])
		}
	}
	return dst
}
