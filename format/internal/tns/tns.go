// Package tns reads and writes FROSTT's format for tensors of any rank.
package tns

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Format is FROSTT.
var Format = &codec.Format{Name: "tns", Extensions: []string{".tns"}, Read: read, Write: write}

const title = "FROSTT"

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	r, err := entries.Open(c, src, s)
	if err != nil {
		return nil, err
	}
	h, ahead := readHeader(r)
	rank, expected := len(h.shape), "indices and a value for the header's rank"
	if h.shape == nil {
		if rank, err = rankOf(ahead); err != nil {
			return nil, cmp.Or(r.Err(), err)
		}
		expected = fmt.Sprintf("%d numbers as on line %d", rank+1, ahead[0].number)
	}
	lines := &entries.Lines{
		Values: entries.NewValues(element.Float64, s), Shape: slices.Repeat([]int{math.MaxInt}, rank),
		Base: entries.Base(s, 0), Comment: '#', Expected: expected,
	}
	list := entries.NewList(c, rank, lines.Type)
	for _, l := range ahead {
		var b entries.Batch
		if err := lines.Parse(&b, append(l.text, '\n')); err != nil {
			return nil, textio.OnLine(l.number, err)
		}
		if err := list.Add(&b); err != nil {
			return nil, err
		}
	}
	err = textio.Parse(r, lines.Parse, func(b *entries.Batch, chunk []byte) error {
		list.Estimate(src.Size, chunk, b)
		return list.Add(b)
	})
	if err != nil {
		return nil, err
	}
	f := &codec.File{Columns: codec.Columns{Base: lines.Base, WidthGuessed: h.shape == nil}, Notes: entries.NoteCut(nil, r)}
	if s.IndexBase == codec.Unset {
		if f.Columns.Base = list.GuessBase(); f.Columns.Base == 0 {
			f.Notes = append(f.Notes, "indices are taken to count from 0, since a 0 appears")
		}
	}
	shape := list.Extent()
	if h.shape != nil {
		if shape, err = h.fit(list); err != nil {
			return nil, err
		}
	}
	f.Tensor, err = list.COO(shape, s)
	return f, err
}

// rankOf returns the rank of the first entry.
func rankOf(lines []line) (rank int, err error) {
	if len(lines) == 0 {
		return 0, textio.Errorf("the file has no entries")
	}
	first := lines[0]
	if rank = textio.CountFields(first.text) - 1; rank == 0 {
		err = textio.Errorf("expected indices and a value with blanks between them, but found %s", textio.Quote(first.text))
	} else if rank > codec.MaxRank {
		err = textio.Errorf("the entry has %d indices, but the limit is %d", rank, codec.MaxRank)
	}
	return rank, textio.OnLine(first.number, err)
}

func write(c call.Call, w io.Writer, f *codec.File, s *codec.Settings) error {
	shape := f.Tensor.Shape()
	if len(shape) == 0 || len(shape) > codec.MaxRank {
		return fault.Errorf(fault.Unsupported, "%s holds 1 to %d axes, not %d", title, codec.MaxRank, len(shape))
	}
	return entries.ViewUntyped(c, f.Tensor, title, s, func(list *entries.List) error {
		if list.Len() == 0 {
			return fault.Errorf(fault.Unsupported, "%s cannot hold a tensor without entries: write .npz", title)
		}
		f.WarnOfNames(title, s)
		f.WarnOfLabels(title, s)
		list.WarnOfShape(title, shape, 0, s)
		return list.WriteLines(w, 1)
	})
}
