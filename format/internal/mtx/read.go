// Package mtx reads and writes Matrix Market files.
package mtx

import (
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Format is Matrix Market.
var Format = &codec.Format{
	Name: "mtx", Extensions: []string{".mtx", ".mm"}, Read: read, Describe: describe, Write: write,
}

func open(c call.Call, src *codec.Source, s *codec.Settings) (*textio.Reader, *header, error) {
	r, err := entries.Open(c, src, s)
	if err != nil {
		return nil, nil, err
	}
	h, err := readHeader(r)
	return r, h, err
}

func describe(c call.Call, src *codec.Source, s *codec.Settings) (codec.Info, error) {
	_, h, err := open(c, src, s)
	if err != nil {
		return codec.Info{}, err
	}
	info := codec.Info{Shape: h.shape, Type: tensor.DType(h.dtype), Layout: codec.COOLayout, Entries: h.entries}
	if h.array {
		info.Layout = codec.DenseLayout
	}
	return info, nil
}

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	r, h, err := open(c, src, s)
	if err != nil {
		return nil, err
	}
	lines := &entries.Lines{
		Values: entries.NewValues(h.dtype, s), Base: entries.Base(s, 1),
		Pattern: h.pattern, Comment: '%', Expected: h.expected(),
	}
	if !h.array {
		lines.Shape = h.shape
	}
	list, err := h.readBody(c, r, lines, src.Size)
	if err != nil {
		return nil, err
	}
	t, err := h.assemble(c, list, s)
	return &codec.File{Tensor: t, Columns: codec.Columns{Base: lines.Base}, Notes: entries.NoteCut(nil, r)}, err
}

func (h *header) readBody(c call.Call, r *textio.Reader, lines *entries.Lines, size int) (*entries.List, error) {
	// A number takes two bytes at least, which is how far the size bears out the header.
	rank, room := len(lines.Shape), min(h.entries, size/(2*lines.Fields())+1)
	var triangle *triangleWalk
	if h.symmetry != general {
		rank, room = 2, 2*room
		if h.array {
			triangle = &triangleWalk{size: h.shape[0], skip: h.firstDiagonal(), row: h.firstDiagonal()}
		}
	}
	list := entries.NewList(c, rank, lines.Type)
	list.Expect(h.entries)
	if err := list.Reserve(room); err != nil {
		return nil, err
	}
	err := textio.Parse(r, lines.Parse, func(b *entries.Batch, chunk []byte) error {
		count, left := len(b.Words)/lines.Parts(), h.entries-list.Len()
		if count > left {
			return textio.At(lines.Offset(chunk, left),
				textio.Errorf("there are more entries than the %d that the header promises", h.entries))
		}
		if triangle != nil {
			triangle.place(b, count)
		}
		return list.Add(b)
	})
	if err == nil && list.Len() < h.entries {
		err = r.Errorf("the file ends after %d of the %d entries that the header promises", list.Len(), h.entries)
	}
	return list, err
}

// A triangleWalk goes down the columns of the lower triangle of an array.
type triangleWalk struct{ size, skip, row, column int }

// place gives the next count values their coordinates.
func (w *triangleWalk) place(b *entries.Batch, count int) {
	for range count {
		b.Coords = append(b.Coords, w.row, w.column)
		if w.row++; w.row == w.size {
			w.column++
			w.row = w.column + w.skip
		}
	}
}

func (h *header) assemble(c call.Call, list *entries.List, s *codec.Settings) (codec.Tensor, error) {
	if h.symmetry != general {
		row, column, found, err := list.MirroredPair()
		if err != nil {
			return nil, err
		}
		if base := entries.Base(s, 1); found {
			return nil, textio.Errorf("a %s file lists each pair once, but both (%[2]d, %[3]d) and (%[3]d, %[2]d) appear; "+
				"if it lists the whole matrix, its banner should say general", h.symmetry, row+base, column+base)
		}
		if err := list.Mirror(h.symmetry == skew, h.symmetry != symmetric); err != nil {
			return nil, err
		}
	}
	var (
		t   codec.Tensor
		err error
	)
	switch {
	case !h.array:
		return list.COO(h.shape, s)
	case h.vector:
		return list.Dense(h.shape)
	case h.symmetry != general:
		t, err = list.COO(h.shape, s)
	default: // The values run down the columns.
		if t, err = list.Dense([]int{h.shape[1], h.shape[0]}); err == nil {
			t, err = codec.Transpose(c, t, s)
		}
	}
	if err != nil {
		return nil, err
	}
	return codec.ToDense(c, t, s)
}
