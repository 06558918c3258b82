package table

import (
	"bytes"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Quoting says what a quote at the start of a cell means.
type Quoting uint8

// The ways of quoting.
const (
	// QuotesByDelimiter is QuotesEnclose, but between tabs a quote that encloses no whole cell is text.
	QuotesByDelimiter Quoting = iota
	QuotesEnclose
	QuotesAreText
)

// ErrSwallowed marks quotes that are well formed, but may as well be two stray ones.
var ErrSwallowed = textio.Errorf("it is not clear whether a quote starts a cell of several lines, or is text in the first of several rows")

// mostRetried bounds the lines that are kept in case their opening quote is a stray one.
const mostRetried = 1 << 16

// A quoted cell is being read.
type quoted struct {
	start   int    // in the reader's text
	spanned []line // the lines after the first, while the quote may be a stray one
	tabs    int    // of each line, or 0 once one does not look like a whole row
}

// quotedCell takes a cell that starts with a quote, and returns what is left of the line on
// which it ends. If the quote is text, it takes nothing and ok is false.
func (r *Reader) quotedCell(l line) (cell []byte, rest line, ok bool, err error) {
	if r.dialect.Quoting == QuotesAreText {
		return nil, l, false, nil
	}
	mayStray, q := r.dialect.Quoting == QuotesByDelimiter && r.delimiter == '\t', quoted{start: len(r.text)}
	first := l
	if mayStray {
		q.tabs = len(r.row.Cells) + bytes.Count(l.text, tab)
	}
	for l.text = l.text[1:]; ; {
		part, after, closed := cut(l.text, '"')
		r.text = append(r.text, part...)
		if closed && len(after) > 0 && after[0] == '"' {
			r.text, l.text = append(r.text, '"'), after[1:]
			continue
		}
		if closed {
			cell, l.text = r.text[q.start:], after
			if tail, _, _ := r.cut(after); len(trimRight(tail)) > 0 {
				err = textio.Errorf("%s follows the closing quote of %s; a quote inside quotes is written twice",
					textio.Quote(tail), textio.Quote(cell))
			} else if len(q.spanned) > 0 && q.tabs > 0 && len(r.row.Cells)+bytes.Count(after, tab) == q.tabs {
				return nil, l, false, ErrSwallowed
			}
			break
		}
		if len(q.spanned) == mostRetried {
			if mayStray = q.tabs > 0; mayStray {
				err = ErrSwallowed // So many whole rows settle it.
				break
			}
		}
		if mayStray && len(q.spanned) == 0 {
			first.text = slices.Clone(first.text)
		}
		if l, err = r.span(l, q.start); err != nil {
			break
		}
		if mayStray {
			q.add(l)
		}
	}
	if err == nil || !mayStray || r.err != nil {
		return cell, l, err == nil, err
	}
	r.text, r.number = r.text[:q.start], r.number-len(q.spanned)
	if len(q.spanned) > 0 {
		r.head = slices.Concat(q.spanned, r.head)
	}
	return nil, first, false, nil
}

var tab = []byte{'\t'}

func (q *quoted) add(l line) {
	q.spanned = append(q.spanned, line{slices.Clone(l.text), l.ending})
	if len(l.text) > 0 && (bytes.Count(l.text, tab) != q.tabs || l.text[0] == '\t') {
		q.tabs = 0
	}
}

// span carries a quoted cell over the end of a line, and returns the next.
func (r *Reader) span(l line, start int) (line, error) {
	if len(r.text) > MaxRow {
		return l, fault.Errorf(fault.TooLarge, "a quoted cell is too large: the limit is %s; is its quote closed?", memory.Size(MaxRow))
	}
	for ; r.saved < len(r.row.Cells); r.saved++ { // The next line may overwrite this one.
		r.row.Cells[r.saved] = slices.Clone(r.row.Cells[r.saved])
	}
	r.text = append(r.text, l.ending...)
	next, ok := r.nextLine()
	if !ok {
		return l, textio.Errorf("the quote before %s is never closed", textio.Quote(r.text[start:]))
	}
	return next, nil
}
