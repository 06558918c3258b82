package format_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
)

// The sample files are put together here without the package's own writers.

func littleEndian(arrays ...any) string {
	var out []byte
	for _, array := range arrays {
		out, _ = binary.Append(out, binary.LittleEndian, array)
	}
	return string(out)
}

func npyWithHeader(header, data string) string {
	return "\x93NUMPY\x01\x00" + littleEndian(uint16(len(header))) + header + data
}

func npyFile(descr, shape string, data any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", descr, shape)
	return npyWithHeader(header, littleEndian(data))
}

func npyInts(values ...int64) string { return npyFile("<i8", fmt.Sprint(len(values), ","), values) }

func npyFloats(values ...float64) string { return npyFile("<f8", fmt.Sprint(len(values), ","), values) }

// zipOf takes the name and then the content of each member.
func zipOf(members ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for pair := range slices.Chunk(members, 2) {
		w, _ := archive.Create(pair[0] + ".npy")
		_, _ = w.Write([]byte(pair[1]))
	}
	_ = archive.Close()
	return out.String()
}

func npzFile(layout, shape string, members ...string) string {
	name := npyFile(fmt.Sprint("|S", len(layout)), "", []byte(layout))
	return zipOf(append([]string{"format", name, "shape", shape}, members...)...)
}

func csrNPZ(shape, pointers, indices, data string, more ...string) string {
	return npzFile("csr", shape, append([]string{"indptr", pointers, "indices", indices, "data", data}, more...)...)
}

func bigANN(entries int64, indices ...int32) string {
	return littleEndian([]int64{2, 3, entries, 0, 1, 2}, indices, []float32{1.5, -4})
}

func safetensorsFile(header string, data ...any) string {
	return littleEndian(uint64(len(header))) + header + littleEndian(data...)
}

var checkpoint = safetensorsFile(`{"__metadata__": {"format": "pt"},
	"half": {"dtype": "F16", "shape": [1, 2], "data_offsets": [0, 4]},
	"brain": {"dtype": "BF16", "shape": [2], "data_offsets": [4, 8]},
	"tiny": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [8, 9]}}`,
	[]uint16{0x3e00, 0xc400, 0x3fc0, 0xc080}, uint8(0))

func putFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantFailure(t *testing.T, err, kind error, saying ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one of the kind %q", err, kind)
	}
	for _, words := range saying {
		if !strings.Contains(err.Error(), words) {
			t.Errorf("the error %q does not say %q", err, words)
		}
	}
}

func wantContent(t *testing.T, f *format.File, shape []int, elements ...float64) {
	t.Helper()
	d := sparsetest.Must(format.ToDense[float64](t.Context(), f))(t)
	if !slices.Equal(d.Shape(), shape) || !slices.Equal(d.Data(), elements) {
		t.Errorf("got %v of shape %v, want %v of shape %v", d.Data(), d.Shape(), elements, shape)
	}
}

// throughStream writes f and reads it back.
func throughStream(t testing.TB, name string, f *format.File, opts ...lacuna.Option) *format.File {
	t.Helper()
	var stream bytes.Buffer
	if err := format.Encode(t.Context(), &stream, name, f, opts...); err != nil {
		t.Fatal(err)
	}
	return sparsetest.Must(format.Decode(t.Context(), &stream, name))(t)
}
