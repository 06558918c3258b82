package npz

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/klauspost/compress/zip"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/npy"
	"github.com/lacuna-sparse/lacuna/format/internal/packed"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A member is an array that is yet to be written.
type member struct {
	name   string
	header npy.Header
	size   int // of the data, in bytes
	data   func(io.Writer) error
}

// joined returns the member whose elements are the parts, end to end.
func joined(name string, t tensor.DType, shape []int, parts ...codec.Values) member {
	size := 0
	for _, part := range parts {
		size += len(part.Bytes)
	}
	return member{name, npy.HeaderOf(t, shape...), size, func(w io.Writer) error {
		for _, part := range parts {
			if err := packed.Write(w, part, nil); err != nil {
				return err
			}
		}
		return nil
	}}
}

func vector(name string, v codec.Values) member { return joined(name, v.Type, []int{v.Len()}, v) }

func integer(name string, n int) member {
	return joined(name, tensor.Int64, nil, codec.ValuesOf([]int64{int64(n)}))
}

func literal(name, descr, data string) member {
	return member{name, npy.Header{Descr: descr}, len(data), func(w io.Writer) error {
		_, err := io.WriteString(w, data)
		return err
	}}
}

// A form is the members that say where a tensor's values are.
type form struct {
	format    string
	members   []member
	own       []member // Lacuna's additions
	dataShape []int
}

func write(c call.Call, w io.Writer, f *codec.File, s *codec.Settings) (err error) {
	t := f.Tensor
	switch layout := codec.InfoOf(t).Layout; {
	case layout == codec.DenseLayout && len(t.Shape()) == 2:
		t, err = codec.ToCSR(c, t, s)
	case layout == codec.DenseLayout:
		t, err = codec.ToCOO(c, t, s)
	}
	if err != nil {
		return err
	}
	return codec.WithValues(c, t, func(values codec.Values) error {
		describe := compressedForm
		if codec.InfoOf(t).Layout == codec.COOLayout {
			describe = coordinateForm
		}
		form, err := describe(c, t)
		if err != nil {
			return err
		}
		own, err := extras(c, f)
		if err != nil {
			return err
		}
		if own = append(own, form.own...); len(own) > 0 || strings.HasPrefix(form.format, ownFormat) {
			own = append(own, integer(versionMember, version))
		}
		var shape []int64
		for _, length := range t.Shape() {
			shape = append(shape, int64(length))
		}
		members := append([]member{
			literal("format", fmt.Sprintf("|S%d", len(form.format)), form.format),
			vector("shape", codec.ValuesOf(shape)),
			literal("_is_array", "|b1", "\x01"),
			joined("data", values.Type, form.dataShape, values),
		}, form.members...)
		return writeArchive(c, w, append(members, own...), s.Compression != "none")
	})
}

// keepWidth records 64-bit indices that a reader would otherwise narrow.
func (f *form) keepWidth(indexType tensor.DType, sizes ...int) {
	if indexType != codec.IndexType(sizes...) {
		f.own = append(f.own, integer(indexBitsMember, 8*indexType.Size()))
	}
}

func compressedForm(_ call.Call, t codec.Tensor) (form, error) {
	s, shape := codec.StructureOf(t), t.Shape()
	f := form{format: strings.ToLower(s.Layout.String()), dataShape: s.ValuesShape}
	if len(shape) != 2 || s.Layout == sparse.BSC {
		f.format = ownFormat + f.format
	}
	if s.BatchAxes > 0 {
		f.own = append(f.own, integer(batchAxesMember, s.BatchAxes))
	}
	var pointers, indices []codec.Values
	count := 0
	for _, p := range s.Patterns {
		ownPointers, ownIndices, err := codec.PatternArrays(p)
		if err != nil {
			return f, err
		}
		pointers, indices, count = append(pointers, ownPointers), append(indices, ownIndices), count+p.NNZ()
	}
	first, indexType := s.Patterns[0], pointers[0].Type
	pointersShape := []int{first.Lines() + 1}
	if len(s.Patterns) > 1 {
		pointersShape = []int{len(s.Patterns), first.Lines() + 1}
	}
	f.members = []member{
		joined("indices", indexType, []int{count}, indices...), joined("indptr", indexType, pointersShape, pointers...),
	}
	f.keepWidth(indexType, first.Lines(), first.Width(), first.NNZ())
	return f, nil
}

func coordinateForm(c call.Call, t codec.Tensor) (form, error) {
	e, err := codec.EntriesOf(t)
	if err != nil {
		return form{}, err
	}
	f := form{format: "coo", dataShape: append([]int{e.Count}, e.Shape[e.Axes:]...)}
	if e.Axes == 0 || e.Axes < len(e.Shape) {
		f.format = ownFormat + f.format
	}
	f.keepWidth(e.Coords.Type, e.Shape[:e.Axes]...)
	byAxis, err := codec.NewValues(c, e.Coords.Type, e.Coords.Len())
	if err != nil {
		return f, err
	}
	for axis := range e.Axes {
		codec.Collect(byAxis.Cut(axis*e.Count, (axis+1)*e.Count), e.Coords, axis, e.Axes)
	}
	if len(e.Shape) == 2 && e.Axes == 2 {
		f.members = []member{vector("row", byAxis.Cut(0, e.Count)), vector("col", byAxis.Cut(e.Count, 2*e.Count))}
	} else {
		f.members = []member{joined("coords", byAxis.Type, []int{e.Axes, e.Count}, byAxis)}
	}
	return f, nil
}

// zipEpoch dates every member, so that equal tensors give equal files.
var zipEpoch = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

func writeArchive(c call.Call, w io.Writer, members []member, deflate bool) error {
	total := 0
	for _, m := range members {
		total += m.size
	}
	archive, meter, method := zip.NewWriter(w), c.Meter(total), zip.Store
	if deflate {
		method = zip.Deflate
		packer := newDeflater(c, total)
		archive.RegisterCompressor(method, func(w io.Writer) (io.WriteCloser, error) {
			packer.w = w
			return packer, nil
		})
	}
	buffered := bufio.NewWriter(nil)
	for _, m := range members {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: m.name + ".npy", Method: method, Modified: zipEpoch})
		if err != nil {
			return err
		}
		if err := m.header.Write(entry); err != nil {
			return err
		}
		buffered.Reset(metered{entry, meter})
		if err := m.data(buffered); err != nil {
			return err
		}
		if err := buffered.Flush(); err != nil {
			return err
		}
	}
	return archive.Close()
}

type metered struct {
	w     io.Writer
	meter *call.Meter
}

func (m metered) Write(p []byte) (int, error) {
	n, err := m.w.Write(p)
	m.meter.Add(n)
	return n, err
}
