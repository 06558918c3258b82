package format_test

import (
	"fmt"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// The files with a header have no body, which shows that none is read.
func TestDescribeReadsOnlyAHeader(t *testing.T) {
	for _, c := range []textCase{
		textWith("a.mtx", mmBanner+"integer symmetric\n70000 70000 3000000000\n", "mtx [70000 70000] int64 COO 3000000000"),
		textWith("b.mtx", mmArray+"real general\n% element type: float32\n2 3\n", "mtx [2 3] float32 dense 6"),
		textWith("a.smtx", "2, 3, 5\n", "smtx [2 3] float32 CSR 5"),
		textWith("a.csr", littleEndian([]int64{2, 3, 5}), "csr [2 3] float32 CSR 5"),
		textWith("a.npy", npyFile("<f2", "4, 5", []byte{}), "npy [4 5] float32 dense 20"),
		textWith("a.npz", npzFile("csc", npyInts(2, 3), "data", npyFile("<u4", "5,", []byte{})), "npz [2 3] int64 CSC 5"),
		textWith("a.safetensors", checkpoint, "safetensors [1 2] float32 dense 2", format.TensorName("half")),
		textWith("a.svm", "1 2:1\n", "svm [1 9] float32 CSR 1", format.Columns(9), format.DType(tensor.Float32)),
	} {
		info, err := format.Describe(t.Context(), putFile(t, c.name, c.text), c.opts...)
		got := fmt.Sprintf("%s %v %v %s %d", info.Format, info.Shape, info.DType, info.Layout, info.Entries)
		if err != nil || got != c.want {
			t.Errorf("%s is described as %s, %v; want %s", c.name, got, err, c.want)
		}
	}
	_, err := format.Describe(t.Context(), putFile(t, "a.mtx", mmReal))
	wantFailure(t, err, lacuna.ErrMalformed, "format.Describe: ", "a.mtx: line 1")
}
