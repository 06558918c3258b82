package format_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func denseFile(t *testing.T, shape []int, elements ...float64) *format.File {
	return &format.File{Tensor: sparsetest.Must(tensor.Wrap(shape, elements))(t)}
}

func TestCompressedFiles(t *testing.T) {
	for name, magic := range map[string]string{"a.npy.gz": "\x1f\x8b", "A.CSR.ZST": "\x28\xb5", "a.npz.gz": "\x1f\x8b"} {
		path := filepath.Join(t.TempDir(), name)
		if err := format.Write(t.Context(), path, denseFile(t, []int{1, 2}, 0, 3)); err != nil {
			t.Fatal(err)
		}
		wantContent(t, sparsetest.Must(format.Read(t.Context(), path))(t), []int{1, 2}, 0, 3)
		content := sparsetest.Must(os.ReadFile(path))(t)
		if !bytes.HasPrefix(content, []byte(magic)) {
			t.Errorf("%s starts with %q", name, content[:2])
		}
		_, err := format.Decode(t.Context(), bytes.NewReader(content[:len(content)-2]), name)
		wantFailure(t, err, lacuna.ErrMalformed, name, "cut short")
	}
}

func TestBinaryFileMayStartLikeGzip(t *testing.T) {
	const rows = 0x8b1f
	f := throughStream(t, "a.csr", &format.File{Tensor: sparsetest.Must(sparse.Zeros[float32](sparse.CSR, []int{rows, 1}))(t)})
	if shape := f.Tensor.Shape(); shape[0] != rows {
		t.Errorf("got the shape %v", shape)
	}
}

func TestFormatIsChosenOrRefused(t *testing.T) {
	ctx, path := t.Context(), putFile(t, "vector", npyFloats(0, 2))
	m := sparsetest.Must(format.ReadMatrix[int32](ctx, path, format.As("NPY")))(t)
	wantContent(t, &format.File{Tensor: m}, []int{1, 2}, 0, 2)

	_, err := format.Read(ctx, path)
	wantFailure(t, err, lacuna.ErrUnsupported, "format.Read: ", "vector", "format.As", "npz")
	_, err = format.Read(ctx, path, call.NamerKey.Set(func(option string, _ any) string { return "--" + option }))
	wantFailure(t, err, lacuna.ErrUnsupported, "give --As one")
	_, err = format.Read(ctx, path, format.As("xls"))
	wantFailure(t, err, lacuna.ErrInvalid, "xls", "npz")
	_, err = format.Read(ctx, path, format.As("npy"), format.IndexBase(2))
	wantFailure(t, err, lacuna.ErrInvalid, "format.IndexBase(2)")
	_, err = format.Read(ctx, path, format.As("npy"), format.Columns(5))
	wantFailure(t, err, lacuna.ErrShape, "[2]", "format.Columns(5)")
	_, err = format.Read(ctx, path+".npz")
	wantFailure(t, err, fs.ErrNotExist, "vector.npz")
	_, err = format.ForWriting("a.safetensors")
	wantFailure(t, err, lacuna.ErrUnsupported, "not written")
	_, err = format.ForWriting("a.npy.bz2")
	wantFailure(t, err, lacuna.ErrUnsupported, "bzip2")
	for _, name := range []string{"a.h5", "a.H5AD", "a.mat", "a.pt"} {
		_, err = format.Read(ctx, putFile(t, name, "?"))
		wantFailure(t, err, lacuna.ErrUnsupported, "Python", "\nimport ", name+`"`)
	}
	for name, advice := range map[string]string{"a.tar.gz": "unpack", "a.svm.xz": "unpack", "a.XLSX": "as CSV"} {
		_, err = format.Read(ctx, putFile(t, name, "?"))
		wantFailure(t, err, lacuna.ErrUnsupported, advice)
	}
}

func TestValuesThatATypeCannotHoldAreRefused(t *testing.T) {
	for _, sample := range []struct {
		content string
		dtype   tensor.DType
		saying  string
	}{
		{npyFloats(2.75), tensor.Int64, "2.75"},
		{npyFloats(1 << 31), tensor.Int32, "2.147483648e+09"},
		{npyFloats(1e300), tensor.Float32, "1e+300"},
		{npyInts(-1 << 40), tensor.Int32, "-1099511627776"},
		{npyFile("<c16", "1,", 1i), tensor.Float64, "complex"},
	} {
		_, err := format.Decode(t.Context(), strings.NewReader(sample.content), "a.npy", format.DType(sample.dtype))
		wantFailure(t, err, lacuna.ErrInvalid, "a.npy", sample.saying)
	}
}

func TestRepeatsAreSummedBeforeRounding(t *testing.T) {
	entries := sparsetest.Must(sparse.UnsafeCOO([]int{1, 1}, make([]int32, 4), []float64{1e9 + 1, -1e9}))(t)
	if m := sparsetest.Must(format.ToMatrix[float32](t.Context(), &format.File{Tensor: entries}))(t); m.At(0, 0) != 1 {
		t.Errorf("got %v, want 1", m.At(0, 0))
	}
}

func TestSparseChoosesTheForm(t *testing.T) {
	for want, shape := range map[string][]int{"Compressed": {3, 1 << 40}, "COO": {1 << 40, 3}} {
		f := &format.File{Tensor: sparsetest.Must(sparse.UnsafeCOO(shape, []int64{1, 1}, []float32{1}))(t)}
		if got := fmt.Sprintf("%T", sparsetest.Must(f.ToSparse(t.Context()))(t).Tensor); !strings.Contains(got, want) {
			t.Errorf("the shape %v gives %s, want %s", shape, got, want)
		}
	}
}

func TestTransposeTakesTheNamesAlong(t *testing.T) {
	dense := denseFile(t, []int{2, 3}, 1, 2, 0, 4, 5, 6)
	for _, form := range []format.Tensor{
		dense.Tensor,
		sparsetest.Must(format.ToCOO[int64](t.Context(), dense))(t),
		sparsetest.Must(format.ToMatrix[float32](t.Context(), dense))(t),
	} {
		f := sparsetest.Must((&format.File{Tensor: form, RowNames: []string{"a", "b"}}).Transpose(t.Context()))(t)
		wantContent(t, f, []int{3, 2}, 1, 4, 2, 5, 0, 6)
		if f.RowNames != nil || len(f.ColumnNames) != 2 {
			t.Errorf("got the names %q and %q", f.RowNames, f.ColumnNames)
		}
	}
}

func TestProgressReachesTheFileSize(t *testing.T) {
	content := npyFloats(make([]float64, 5000)...)
	var last [2]int64
	sparsetest.Must(format.Read(t.Context(), putFile(t, "a.npy", content),
		lacuna.Progress(func(done, total int64) { last = [2]int64{done, total} })))(t)
	if size := int64(len(content)); last != [2]int64{size, size} {
		t.Errorf("the last report is %v for %d bytes", last, size)
	}
}

func TestFailedWritesKeepTheOldFile(t *testing.T) {
	path, row := putFile(t, "a.npy", "earlier"), sparsetest.Must(tensor.Zeros[float64]([]int{1, 2}))(t)
	writeRows := func(shape []int, then error) error {
		return format.WriteRows(t.Context(), path, shape, func(emit func(*tensor.Dense[float64]) error) error {
			_ = emit(row)
			return then
		})
	}
	wantFailure(t, writeRows([]int{2, 2}, nil), lacuna.ErrShape, "1 of the 2 rows")
	wantFailure(t, writeRows([]int{0, 2}, nil), lacuna.ErrShape, "[1 2]")
	wantFailure(t, writeRows([]int{1, 3}, nil), lacuna.ErrShape, "[1 3]")
	own := errors.New("the producer failed")
	wantFailure(t, writeRows([]int{1, 2}, own), own)

	wantFailure(t, format.WriteTensor(t.Context(), path, (*sparse.COO[int32])(nil)), lacuna.ErrInvalid)
	named := &format.File{Tensor: row, ColumnNames: []string{"a"}}
	wantFailure(t, format.Write(t.Context(), path, named), lacuna.ErrShape, "1 column names")

	ctx, cancel := context.WithCancel(t.Context())
	err := format.WriteTensor(ctx, path, row, lacuna.Progress(func(_, _ int64) { cancel() }))
	wantFailure(t, err, context.Canceled)
	_, err = format.Read(ctx, path)
	wantFailure(t, err, context.Canceled)
	row.Free()
	wantFailure(t, format.WriteTensor(t.Context(), path, row), lacuna.ErrFreed)

	content, files := sparsetest.Must(os.ReadFile(path))(t), sparsetest.Must(os.ReadDir(filepath.Dir(path)))(t)
	if string(content) != "earlier" || len(files) != 1 {
		t.Errorf("the file holds %q, and the folder %v", content, files)
	}
}
