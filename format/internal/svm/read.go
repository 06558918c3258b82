// Package svm reads and writes the svmlight format, which LIBSVM uses too.
package svm

import (
	"bytes"
	"fmt"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Format is svmlight.
var Format = &codec.Format{
	Name: "svm", Extensions: []string{".svm", ".svmlight", ".libsvm"}, Read: read, Write: write,
}

// A batch holds the rows of one chunk.
type batch struct {
	entries.Batch
	rows     []row
	labels   []float64
	queryIDs int // how many rows have one
	traits   trait
}

// A trait is what some row has.
type trait uint8

const (
	weightOrCost trait = 1 << iota
	leadingPair        // in place of a label, with no blank before it
	strayPair          // a leading pair that breaks the order of the features
	disorder           // among the features after a leading pair
)

type row struct {
	entriesEnd, labelsEnd int
	queryID               int64
}

type reader struct {
	c      call.Call
	s      *codec.Settings
	values entries.Values
	base   int // 0 while it is open
	size   int

	list     *entries.List
	file     codec.File
	pointers []int
	queryIDs int
	traits   trait
}

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	lines, err := entries.Open(c, src, s)
	if err != nil {
		return nil, err
	}
	base, declared := s.IndexBase, declaredBase(lines)
	switch {
	case base != codec.Unset:
	case declared == codec.Unset:
		base = s.AssumedBase
	case declared == 0: // A comment that says 1 may be belied by a 0.
		base = 0
	}
	r := &reader{
		c: c, s: s, values: entries.NewValues(element.Float64, s), base: max(base, 0),
		size: src.Size, pointers: []int{0},
	}
	r.list = entries.NewList(c, 1, r.values.Type)
	if err := textio.Parse(lines, r.parse, r.keep); err != nil {
		return nil, err
	}
	f, rows := &r.file, len(r.pointers)-1
	if rows == 0 {
		return nil, textio.Errorf("the file has no rows")
	}
	f.Columns = codec.Columns{Base: r.base, WidthGuessed: true, BaseGuessed: base == codec.Unset}
	if f.Columns.BaseGuessed {
		f.Columns.Base = r.list.GuessBase()
		f.Columns.BaseGuessed = f.Columns.Base != declared
	}
	if 0 < r.queryIDs && r.queryIDs < rows {
		f.Notes = append(f.Notes, fmt.Sprintf("only %d of %d rows have a query id; the others get 0", r.queryIDs, rows))
	}
	if r.traits&weightOrCost != 0 {
		f.Notes = append(f.Notes, "the rows' weights and costs are left out")
	}
	switch {
	case s.LabelWeights != nil:
	case r.traits&(strayPair|disorder) == strayPair:
		return nil, textio.Errorf("rows without a plain label may start with label:weight: give %s or %s",
			s.Option("LabelWeights", true), s.Option("LabelWeights", false))
	case r.traits&leadingPair != 0:
		f.Notes = append(f.Notes, fmt.Sprintf("a pair that starts a row is taken for a feature; if it is label:weight, give %s",
			s.Option("LabelWeights", true)))
	}
	f.Notes = entries.NoteCut(f.Notes, lines)
	f.Tensor, err = r.list.Rows(r.pointers, r.list.Extent()[0], s)
	return f, err
}

// declaredBase reads the comments at the top, in which scikit-learn gives the base.
func declaredBase(lines *textio.Reader) int {
	base := codec.Unset
	for lines.Next() {
		switch line := bytes.TrimSpace(lines.Line()); {
		case len(line) > 0 && line[0] != '#':
			lines.Back()
			return base
		case bytes.HasSuffix(line, []byte("indices are zero-based")):
			base = 0
		case bytes.HasSuffix(line, []byte("indices are one-based")):
			base = 1
		}
	}
	return base
}

// orderOf returns the traits of a row that has a leading pair.
func orderOf(indices []int) trait {
	traits := leadingPair
	for i := 1; i < len(indices); i++ {
		if indices[i-1] >= indices[i] {
			if i > 1 {
				return traits | disorder
			}
			traits |= strayPair
		}
	}
	return traits
}

func (r *reader) parse(b *batch, chunk []byte) error {
	b.rows, b.labels, b.queryIDs, b.traits = b.rows[:0], b.labels[:0], 0, 0
	if err := b.Reset(r.c, bytes.Count(chunk, []byte{':'})); err != nil {
		return err
	}
	for i := 0; i < len(chunk); {
		line, next := textio.LineAt(chunk, i)
		if err := r.parseRow(b, chunk, i, i+len(textio.Uncommented(line, '#'))); err != nil {
			return textio.At(i, err)
		}
		i = next
	}
	return nil
}

// parseRow takes chunk[i:end]. The scanners see the rest of the chunk as well,
// which lets them load whole words up to the row's end.
func (r *reader) parseRow(b *batch, chunk []byte, i, end int) (err error) {
	field, rest := textio.Field(chunk[i:end])
	if len(field) == 0 {
		return nil
	}
	labels, weight, isPair := bytes.Cut(field, []byte{':'})
	isLabel := !isPair || r.s.LabelWeights != nil && *r.s.LabelWeights
	isLeading, start := !isLabel && i+len(field)+len(rest) == end && number.Is(labels), len(b.Coords)
	if isLabel {
		if err := r.parseLabels(b, labels); err != nil {
			return err
		}
		if i = end - len(rest); isPair {
			if err := b.skipWeight(weight); err != nil {
				return err
			}
		}
	} else if bytes.HasPrefix(labels, []byte{'-'}) {
		return textio.Errorf("the index %s is negative; if it is a label with its weight, give %s", textio.Quote(labels), r.s.Option("LabelWeights", true))
	}
	var queryID int64
	hasQuery := false
	for i = r.scanFeatures(&b.Batch, chunk, i); i < end; i = r.scanFeatures(&b.Batch, chunk, i+len(field)) {
		field, _ = textio.Field(chunk[i:end])
		switch key, value, _ := bytes.Cut(field, []byte{':'}); {
		case bytes.EqualFold(key, []byte("qid")) && !hasQuery:
			if queryID, err = number.Parse[int64](value); err != nil {
				return textio.Errorf("the query id %s %w", textio.Quote(value), err)
			}
			if b.queryIDs, hasQuery = b.queryIDs+1, true; isLeading && len(b.Coords) == start+1 {
				b.traits |= strayPair
			}
		case bytes.EqualFold(key, []byte("cost")):
			err = b.skipWeight(value)
		default:
			err = r.parseFeature(&b.Batch, field)
		}
		if err != nil {
			return err
		}
	}
	if isLeading {
		b.traits |= orderOf(b.Coords[start:])
	}
	b.rows = append(b.rows, row{len(b.Coords), len(b.labels), queryID})
	return nil
}

func (b *batch) skipWeight(weight []byte) error {
	if b.traits |= weightOrCost; !number.Is(weight) {
		return textio.Errorf("the weight %s is not a number", textio.Quote(weight))
	}
	return nil
}

func (r *reader) parseLabels(b *batch, field []byte) (err error) {
	if b.labels, err = call.Grow(r.c, b.labels, len(field)/2+1); err != nil {
		return err
	}
	for more := true; more; {
		var text []byte
		text, field, more = bytes.Cut(field, []byte{','})
		label, err := number.Parse[float64](text)
		if err != nil {
			return textio.Errorf("the label %s %w", textio.Quote(text), err)
		}
		b.labels = append(b.labels, label)
	}
	return nil
}

// scanFeatures takes plain features from chunk[i] on, and returns the start of
// whatever else comes first.
func (r *reader) scanFeatures(b *entries.Batch, chunk []byte, i int) int {
	coords, words := b.Coords, b.Words
	for {
		i = textio.SkipBlanks(chunk, i)
		index, colon := number.ScanIndex(chunk, i)
		if colon == i || chunk[colon] != ':' || index < r.base {
			break
		}
		word, end := r.values.Scan(chunk, colon+1)
		if after := chunk[end]; end == colon+1 || after != ' ' && after != '\n' && after != '\t' {
			break
		}
		coords, words, i = append(coords, index-r.base), append(words, word), end
	}
	b.Coords, b.Words = coords, words
	return i
}

func (r *reader) parseFeature(b *entries.Batch, field []byte) error {
	key, value, ok := bytes.Cut(field, []byte{':'})
	if !ok {
		return textio.Errorf("expected index:value, but found %s", textio.Quote(field))
	}
	index, err := entries.Index(key, r.base, r.s)
	if err != nil {
		return err
	}
	word, err := r.values.Parse(value)
	b.Coords, b.Words = append(b.Coords, index), append(b.Words, word)
	return err
}

func (r *reader) keep(b *batch, chunk []byte) (err error) {
	f := &r.file
	if r.pointers, err = call.Grow(r.c, r.pointers, len(b.rows)); err != nil {
		return err
	}
	if f.Labels, err = call.Grow(r.c, f.Labels, len(b.rows)); err != nil {
		return err
	}
	labels, err := call.Raw[float64](r.c, len(b.labels))
	if err != nil {
		return err
	}
	copy(labels, b.labels)
	r.traits |= b.traits
	if r.queryIDs += b.queryIDs; r.queryIDs > 0 {
		if f.QueryIDs, err = call.Grow(r.c, f.QueryIDs, len(f.Labels)+len(b.rows)-len(f.QueryIDs)); err != nil {
			return err
		}
		f.QueryIDs = f.QueryIDs[:len(f.Labels)] // Earlier rows without one get 0.
	}
	start := 0
	for _, row := range b.rows {
		r.pointers = append(r.pointers, r.list.Len()+row.entriesEnd)
		f.Labels = append(f.Labels, labels[start:row.labelsEnd:row.labelsEnd])
		if r.queryIDs > 0 {
			f.QueryIDs = append(f.QueryIDs, row.queryID)
		}
		start = row.labelsEnd
	}
	r.list.Estimate(r.size, chunk, &b.Batch)
	return r.list.Add(&b.Batch)
}
