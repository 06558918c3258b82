// Package hb reads assembled matrices in the Harwell-Boeing format and in its successor, as
// Duff, Grimes and Lewis define them in "The Rutherford-Boeing Sparse Matrix Collection" (1997).
package hb

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Format is Harwell-Boeing and Rutherford-Boeing. A file's extension is often its matrix's type.
var Format = &codec.Format{
	Name: "hb", Read: read,
	Extensions: []string{
		".hb", ".rb", ".rua", ".rsa", ".rra", ".rza", ".cua", ".csa", ".cra", ".cha", ".cza",
		".pua", ".psa", ".pra", ".iua", ".isa", ".ira", ".iza",
	},
}

const batchSize = 4096

type reader struct {
	*header
	c     call.Call
	s     *codec.Settings
	lines *textio.Reader

	pointers, rows []int // from 0
}

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	lines, err := entries.Open(c, src, s)
	if err != nil {
		return nil, err
	}
	r := &reader{c: c, s: s, lines: lines}
	if r.header, err = readHeader(lines); err != nil {
		return nil, err
	}
	if err := r.readPattern(); err != nil {
		return nil, err
	}
	list, err := r.readValues()
	if err != nil {
		return nil, err
	}
	f := &codec.File{Columns: codec.Columns{Base: 1}, Notes: entries.NoteCut(nil, lines)}
	if r.hasRightSides {
		f.Notes = append(f.Notes, "the right-hand sides in the file are left out")
	}
	if err := r.mirror(list); err != nil {
		return nil, err
	}
	f.Tensor, err = list.COO(r.shape, s)
	return f, err
}

func (r *reader) readPattern() error {
	err := r.pointerCards.each(r.lines, "pointers", r.shape[1]+1, func(field []byte) error {
		pointer, err := entries.Count("pointer", field)
		least, most := 1, 1
		if n := len(r.pointers); n == r.shape[1] && n > 0 {
			least, most = r.entries+1, r.entries+1
		} else if n > 0 {
			least, most = r.pointers[n-1]+1, r.entries+1
		}
		if err == nil && (pointer < least || pointer > most) {
			err = textio.Errorf("the pointer %d is out of order: they rise from 1 to %d", pointer, r.entries+1)
		}
		return cmp.Or(err, r.append(&r.pointers, pointer-1))
	})
	if err != nil {
		return err
	}
	if r.pointers[r.shape[1]] != r.entries {
		return r.lines.Errorf("a matrix without columns cannot have %d entries", r.entries)
	}
	return r.rowCards.each(r.lines, "rows", r.entries, func(field []byte) error {
		row, err := entries.Count("row", field)
		if err == nil && (row < 1 || row > r.shape[0]) {
			err = textio.Errorf("the row %d is out of range for the shape %v", row, r.shape)
		}
		return cmp.Or(err, r.append(&r.rows, row-1))
	})
}

func (r *reader) append(list *[]int, index int) (err error) {
	if *list, err = call.Grow(r.c, *list, 1); err == nil {
		*list = append(*list, index)
	}
	return err
}

func (r *reader) readValues() (*entries.List, error) {
	values := entries.NewValues(r.dtype, r.s)
	list, batch, entry, column := entries.NewList(r.c, 2, values.Type), entries.Batch{}, 0, 0
	list.Expect(r.entries)
	add := func(word uint64) error {
		if batch.Words = append(batch.Words, word); len(batch.Words)%values.Parts() != 0 {
			return nil
		}
		for r.pointers[column+1] <= entry {
			column++
		}
		batch.Coords = append(batch.Coords, r.rows[entry], column)
		if entry++; len(batch.Words) < batchSize && entry < r.entries {
			return nil
		}
		err := list.Add(&batch)
		batch.Coords, batch.Words = batch.Coords[:0], batch.Words[:0]
		return err
	}
	var err error
	if r.isPattern {
		for one := values.One(); entry < r.entries && err == nil; {
			err = add(one)
		}
		return list, err
	}
	var plain []byte
	return list, r.valueCards.each(r.lines, "values", r.entries*values.Parts(), func(field []byte) error {
		plain = r.valueCards.appendPlain(plain[:0], field)
		word, err := values.Parse(plain)
		return cmp.Or(err, add(word))
	})
}

func (r *reader) mirror(list *entries.List) error {
	if !slices.Contains(mirrored, r.symmetry) {
		return nil
	}
	row, column, found, err := list.MirroredPair()
	if found {
		err = textio.Errorf("a symmetric file lists each pair once, but both (%[1]d, %[2]d) and (%[2]d, %[1]d) appear", row+1, column+1)
	}
	if err != nil {
		return err
	}
	return list.Mirror(r.symmetry == skew, r.symmetry != symmetric)
}
