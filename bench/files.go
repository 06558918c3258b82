package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func (in *input[T]) writeMTX() (*trial, error) {
	path := filepath.Join(in.scratch, "a.mtx")
	coo, err := in.a.ToCOO(in.ctx)
	return newTrial(func() (string, error) { return path, format.WriteTensor(in.ctx, path, coo) }, func(path string) error {
		file, err := format.Read(in.ctx, path)
		if err != nil {
			return err
		}
		return in.checkEntries(file)
	}), err
}

func (in *input[T]) readMTX() (*trial, error) {
	path := filepath.Join(in.scratch, "a.mtx")
	return newTrial(func() (*format.File, error) { return format.Read(in.ctx, path) }, in.checkEntries),
		format.WriteTensor(in.ctx, path, in.a)
}

// checkEntries checks a file that should hold A.
func (in *input[T]) checkEntries(file *format.File) error {
	m, err := format.ToMatrix[T](in.ctx, file)
	if err != nil {
		return err
	}
	return in.checkSame(m)
}

// readSVM reads the text that scikit-learn writes, whose 16 digits are more to
// parse than Lacuna's own shortest form.
func (in *input[T]) readSVM() (*trial, error) {
	var text []byte
	for i := range in.plain.rows {
		text = append(text, '0')
		for j, v := range in.plain.row(i) {
			text = fmt.Appendf(text, " %d:%.16g", j, v)
		}
		text = append(text, '\n')
	}
	return in.readTrial("a.svm", text, format.IndexBase(0), format.Columns(in.plain.columns))
}

// readNPZ reads an archive that the standard library deflated, so that the
// reader gains nothing from the way that Lacuna writes.
func (in *input[T]) readNPZ() (*trial, error) {
	var stored, deflated bytes.Buffer
	if err := format.Encode(in.ctx, &stored, "a.npz", &format.File{Tensor: in.a}, format.Compression("none")); err != nil {
		return nil, err
	}
	members, err := zip.NewReader(bytes.NewReader(stored.Bytes()), int64(stored.Len()))
	if err != nil {
		return nil, err
	}
	archive := zip.NewWriter(&deflated)
	if err := errors.Join(archive.AddFS(members), archive.Close()); err != nil {
		return nil, err
	}
	return in.readTrial("a.npz", deflated.Bytes())
}

func (in *input[T]) readTrial(name string, content []byte, opts ...lacuna.Option) (*trial, error) {
	path := filepath.Join(in.scratch, name)
	read := func() (*sparse.Compressed[T], error) { return format.ReadMatrix[T](in.ctx, path, opts...) }
	return newTrial(read, in.checkSame), os.WriteFile(path, content, 0o600)
}
