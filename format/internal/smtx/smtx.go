// Package smtx reads the patterns of the Deep Learning Matrix Collection: a line
// of sizes, a line of row pointers and a line of columns.
package smtx

import (
	"bytes"
	"cmp"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Format is DLMC's.
var Format = &codec.Format{Name: "smtx", Extensions: []string{".smtx"}, Read: read, Describe: describe}

func open(c call.Call, src *codec.Source, s *codec.Settings) (*textio.Reader, codec.Info, error) {
	r, err := entries.Open(c, src, s)
	if err != nil {
		return nil, codec.Info{}, err
	}
	line := r.NextData('#')
	if line == nil {
		return nil, codec.Info{}, cmp.Or(r.Err(), textio.Errorf("the file is empty"))
	}
	sizes, err := parseCounts(c, bytes.ReplaceAll(line, []byte{','}, []byte{' '}), "size", 3)
	if err != nil {
		return nil, codec.Info{}, r.Errorf("expected rows, columns, entries, but found %s", textio.Quote(line))
	}
	return r, codec.Info{Shape: sizes[:2], Type: tensor.Float32, Layout: "CSR", Entries: sizes[2]}, nil
}

func describe(c call.Call, src *codec.Source, s *codec.Settings) (codec.Info, error) {
	_, info, err := open(c, src, s)
	return info, err
}

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	r, info, err := open(c, src, s)
	if err != nil {
		return nil, err
	}
	pointers, err := parseCounts(c, r.NextData('#'), "row pointer", info.Shape[0]+1)
	if err == nil {
		err = codec.CheckPointers(codec.Values{Type: tensor.Int64, Bytes: memory.Bytes(pointers)}, info.Entries)
	}
	if err != nil {
		return nil, cmp.Or(r.Err(), textio.OnLine(r.Number(), err))
	}
	var b entries.Batch
	if b.Coords, err = parseCounts(c, r.NextData('#'), "column", info.Entries); err != nil {
		return nil, cmp.Or(r.Err(), textio.OnLine(r.Number(), err))
	}
	if b.Words, err = call.Raw[uint64](c, info.Entries); err != nil {
		return nil, err
	}
	values := entries.NewValues(element.Float32, s)
	one, base := values.One(), entries.Base(s, 0)
	for i, column := range b.Coords {
		if column < base {
			return nil, textio.OnLine(r.Number(), entries.BelowBase(s))
		}
		if column-base >= info.Shape[1] {
			return nil, r.Errorf("the column %d is out of range for the shape %v", column, info.Shape)
		}
		b.Coords[i], b.Words[i] = column-base, one
	}
	if extra := r.NextData('#'); extra != nil || r.Err() != nil {
		return nil, cmp.Or(r.Err(), r.Errorf("expected nothing after the columns, but found %s", textio.Quote(extra)))
	}
	list := entries.NewList(c, 1, values.Type)
	if err := list.Add(&b); err != nil {
		return nil, err
	}
	t, err := list.Rows(pointers, info.Shape[1], s)
	return &codec.File{Tensor: t, Notes: entries.NoteCut(nil, r)}, err
}

func parseCounts(c call.Call, line []byte, what string, want int) ([]int, error) {
	if have := textio.CountFields(line); have != want {
		return nil, textio.Errorf("there are %d %ss, but the header calls for %d", have, what, want)
	}
	counts, err := call.Raw[int](c, want)
	for i := 0; i < want && err == nil; i++ {
		var field []byte
		field, line = textio.Field(line)
		counts[i], err = entries.Count(what, field)
	}
	return counts, err
}
