package main

import (
	"context"
	"io"
	"strings"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/number"
	"github.com/lacuna-sparse/lacuna/internal/textio"
	"github.com/lacuna-sparse/lacuna/text"
)

var (
	matchHeader = []string{"row", "text", "match_row", "match_text", "similarity"}
	groupHeader = []string{"row", "text", "group", "group_text"}
)

// pairs is the table that match prints: rows of one list beside rows of another.
type pairs struct {
	left, right *format.Strings
	hits        [][]text.Hit // for each row of left
	header      []string
}

// isBlank reports whether a row of left is only a gap in its file.
func (p *pairs) isBlank(row int) bool {
	return strings.TrimSpace(p.left.Texts[row]) == "" && (p.left.IDs == nil || p.left.IDs[row] == "")
}

func (p *pairs) setGroups(centres []int) {
	p.header, p.hits = groupHeader, make([][]text.Hit, len(centres))
	for row, centre := range centres {
		if p.left.IDs == nil || !p.isBlank(row) {
			p.hits[row] = []text.Hit{{Row: centre}}
		}
	}
}

// unmatched counts the rows without a match, and all rows, leaving blank ones aside.
func (p *pairs) unmatched() (unmatched, rows int) {
	for row, hits := range p.hits {
		if !p.isBlank(row) {
			if rows++; len(hits) == 0 {
				unmatched++
			}
		}
	}
	return unmatched, rows
}

func (p *pairs) print(ctx context.Context, a *app, out output) error {
	const bytesPerPart, bytesPerNumbers = 256 << 10, 24
	cells := [4]labels{{names: p.left.IDs}, {names: p.left.Texts}, {names: p.right.IDs}, {names: p.right.Texts}}
	aligned, scored := a.isShown(out) && out.format == "tsv", len(p.header) > len(cells)
	for i := range cells {
		if cells[i].style = out.style(); aligned {
			cells[i].width = len(p.header[i])
		}
	}
	var starts []int // the first row of each part
	size := bytesPerPart
	for row, hits := range p.hits {
		if size >= bytesPerPart {
			starts, size = append(starts, row), 0
		}
		for _, hit := range hits {
			if size += len(p.left.Texts[row]) + len(p.right.Texts[hit.Row]) + bytesPerNumbers; aligned {
				for i, shown := range [4]int{row, row, hit.Row, hit.Row} {
					cells[i].fit(shown)
				}
			}
		}
	}
	starts = append(starts, len(p.hits))

	var header []byte
	for i := range len(p.header) - 1 {
		header = cells[i].appendText(header, p.header[i])
	}
	header = out.style().AppendRow(header, p.header[len(p.header)-1])
	if out.format == "csv" && out.path != standard {
		header = append([]byte("\uFEFF"), header...) // Without it, Excel does not take a file for UTF-8.
	}
	c := call.New(ctx, "match", a.writeStage("writing", out))
	return a.print(ctx, out, func(w io.Writer) error {
		if _, err := w.Write(header); err != nil {
			return err
		}
		return textio.Write(c, w, len(starts)-1, func(dst []byte, part int) []byte {
			var left []byte
			for row := starts[part]; row < starts[part+1]; row++ {
				left = cells[1].append(cells[0].append(left[:0], row), row)
				for _, hit := range p.hits[row] {
					if dst = cells[2].append(append(dst, left...), hit.Row); scored {
						dst = append(number.Append(cells[3].append(dst, hit.Row), hit.Similarity), '\n')
					} else {
						dst = out.style().AppendRow(dst, p.right.Texts[hit.Row])
					}
				}
			}
			return dst
		})
	})
}
