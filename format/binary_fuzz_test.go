package format_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/format"
)

func FuzzNPY(f *testing.F)         { fuzzBinary(f, ".npy") }
func FuzzNPZ(f *testing.F)         { fuzzBinary(f, ".npz") }
func FuzzBigANN(f *testing.F)      { fuzzBinary(f, ".csr") }
func FuzzSafetensors(f *testing.F) { fuzzBinary(f, ".safetensors") }

func fuzzBinary(f *testing.F, extension string) {
	for _, sample := range soundFiles {
		if strings.HasSuffix(sample.name, extension) {
			f.Add(sample.content, sample.pick)
		}
	}
	for _, sample := range brokenFiles {
		if strings.HasSuffix(sample.name, extension) && len(sample.content) < 4096 {
			f.Add(sample.content, "")
		}
	}
	f.Fuzz(func(t *testing.T, content, pick string) { readsOrRefuses(t, "a"+extension, content, pick) })
}

// FuzzNPZMembers changes what lies behind the archive's checksums.
func FuzzNPZMembers(f *testing.F) {
	blocks := npyFile("<f4", "2, 1, 1", []float32{1, 2})
	for _, layout := range []string{"csr", "csc", "bsr", "coo", "dia", "lacuna-bsc", "lacuna-coo"} {
		f.Add(layout, npyInts(1, 2), npyInts(0, 2), npyInts(1, 0), npyFloats(1, 2), int64(0))
		f.Add(layout, npyInts(1, 1, 2), npyInts(0, 2), npyInts(0, 1), blocks, int64(1))
		f.Add(layout, npyInts(2, 1), npyFile("<i4", "1, 2", []int32{0, 1}), npyInts(0, 1),
			npyFile("<i4", "2, 1", []int32{1, 2}), int64(0))
	}
	f.Fuzz(func(t *testing.T, layout, shape, first, second, data string, batchAxes int64) {
		members := []string{"data", data, "lacuna_batch_axes", npyFile("<i8", "", batchAxes)}
		switch layout {
		case "coo":
			members = append(members, "row", first, "col", second)
		case "dia", "lacuna-coo":
			members = append(members, "coords", first, "offsets", second)
		default:
			members = append(members, "indptr", first, "indices", second)
		}
		readsOrRefuses(t, "a.npz", npzFile(layout, shape, members...), "")
	})
}

// readsOrRefuses wants an error of a known kind, or a tensor that can be written.
func readsOrRefuses(t *testing.T, name, content, pick string) {
	f, err := format.Decode(t.Context(), strings.NewReader(content), name, format.TensorName(pick), fuzzLimit)
	if err == nil {
		var stream bytes.Buffer
		if err = format.Encode(t.Context(), &stream, "b.npz", f, format.Compression("none"), fuzzLimit); err == nil {
			again, err := format.Decode(t.Context(), &stream, "b.npz")
			if err != nil || !slices.Equal(again.Tensor.Shape(), f.Tensor.Shape()) {
				t.Fatalf("a tensor of shape %v does not read back: %v", f.Tensor.Shape(), err)
			}
			return
		}
	}
	wantCleanRefusal(t, err)
}
