package format_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// fixtures says what each file under testdata holds. A release wrote them, so
// neither they nor these lines are ever changed.
var fixtures = map[string]string{
	"version1/named.npz": `CSR [2 3], 3 entries, 32 bits, float32 [0 0 0.1 -4 0 0], ` +
		`rows ["Zürich" ""], columns ["a" "b\n" "c"], labels [[1 2.5] []], queries [7 9007199254740993]`,
	"version1/wide.npz":   "CSC [2 2], 2 entries, 64 bits, int64 [0 -2 9007199254740993 0]",
	"version1/blocks.npz": "BSC [2 4], 2 entries, 32 bits, complex64 [(0+0i) (0+0i) (3+0i) (4+0i) (1+0i) (0+2i) (0+0i) (0+0i)]",
	"version1/shared.npz": "CSR [2 1 2 2], a batch of one pattern, dense axes 1, 2 entries, 32 bits, int32 [0 0 1 2 0 0 3 4]",
	"version1/ragged.npz": "CSR [2 1 2], a batch of several patterns, 3 entries, 32 bits, float64 [0 1 2 3]",
	"version1/hybrid.npz": "COO [3 2], dense axes 1, 2 entries, 32 bits, complex128 [(3+0i) (0+4i) (0+0i) (0+0i) (1+0i) (2+0i)]",
	"version1/plain.csr":  "CSR [2 3], 3 entries, 32 bits, float32 [0 0 0.1 -4 0 0]",
	"version1/typed.mtx":  "CSR [2 3], 3 entries, 32 bits, float32 [0 0 0.1 -4 0 0]",
	"version1/formulas.csv": `CSR [2 2], 2 entries, 32 bits, float64 [1.5 0 0 -4], ` +
		`rows ["=1+1" "'=x"], columns ["@a,b" "-1"]`,
}

func TestFilesOfEveryReleaseOpen(t *testing.T) {
	paths := sparsetest.Must(fs.Glob(os.DirFS("testdata"), "version*/*"))(t)
	if len(paths) != len(fixtures) {
		t.Errorf("there are the files %q, but %d are described", paths, len(fixtures))
	}
	for _, path := range paths {
		f := sparsetest.Must(format.Read(t.Context(), "testdata/"+path))(t)
		if !strings.HasSuffix(path, ".npz") { // The others promise no form.
			f = sparsetest.Must(f.ToSparse(t.Context()))(t)
		}
		if got := contentOf(t, f); got != fixtures[path] {
			t.Errorf("%s holds\n%s\nwant\n%s", path, got, fixtures[path])
		}
	}
}

func TestTheWrittenVersionHasFixtures(t *testing.T) {
	f, path := denseFile(t, []int{1, 1}, 1), putFile(t, "a.npz", "")
	f.RowNames = []string{"a"}
	if err := format.Write(t.Context(), path, f); err != nil {
		t.Fatal(err)
	}
	version := sparsetest.Must(format.ReadDense[int64](t.Context(), path, format.TensorName("lacuna_version")))(t)
	if _, err := os.Stat(fmt.Sprint("testdata/version", version.At())); err != nil {
		t.Error(err)
	}
}

func contentOf(t *testing.T, f *format.File) string {
	m := f.Tensor.(interface {
		NNZ() int
		IndexBits() int
		DenseAxes() int
	})
	facts := []string{fmt.Sprint("COO ", f.Tensor.Shape())}
	add := func(has bool, layout string, args ...any) {
		if has {
			facts = append(facts, fmt.Sprintf(layout, args...))
		}
	}
	if c, ok := m.(interface {
		Layout() sparse.Layout
		BatchAxes() int
		Pattern() *sparse.Pattern
	}); ok {
		facts[0] = fmt.Sprint(c.Layout(), f.Tensor.Shape())
		add(c.BatchAxes() > 0 && c.Pattern() != nil, "a batch of one pattern")
		add(c.Pattern() == nil, "a batch of several patterns")
	}
	add(m.DenseAxes() > 0, "dense axes %d", m.DenseAxes())
	add(true, "%d entries, %d bits, %v %v", m.NNZ(), m.IndexBits(), f.Tensor.DType(), ownElements(t, f))
	add(f.RowNames != nil, "rows %q", f.RowNames)
	add(f.ColumnNames != nil, "columns %q", f.ColumnNames)
	add(f.Labels != nil, "labels %v", f.Labels)
	add(f.QueryIDs != nil, "queries %v", f.QueryIDs)
	return strings.Join(facts, ", ")
}

// ownElements returns a file's elements in a type that prints them as its own does.
func ownElements(t *testing.T, f *format.File) any {
	switch f.Tensor.DType() {
	case tensor.Int32, tensor.Int64:
		return sparsetest.Must(format.ToDense[int64](t.Context(), f))(t).Data()
	case tensor.Float32:
		return sparsetest.Must(format.ToDense[float32](t.Context(), f))(t).Data()
	case tensor.Float64:
		return sparsetest.Must(format.ToDense[float64](t.Context(), f))(t).Data()
	}
	return sparsetest.Must(format.ToDense[complex128](t.Context(), f))(t).Data()
}
