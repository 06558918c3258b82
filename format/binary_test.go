package format_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var soundFiles = []struct {
	name, content, pick string
	dtype               tensor.DType
	shape               []int
	elements            []float64
}{
	{"plain.npy", npyFloats(1.5, -4), "", tensor.Float64, []int{2}, []float64{1.5, -4}},
	{"UPPER.NPY", npyFile("<i4", "", int32(7)), "", tensor.Int32, []int{}, []float64{7}},
	{"python2.npy", npyFile("|i1", "1L, 2L", []int8{-1, 2}), "", tensor.Int32, []int{1, 2}, []float64{-1, 2}},
	{"bool.npy", npyFile("|b1", "2,", []byte{0, 255}), "", tensor.Int32, []int{2}, []float64{0, 1}},
	{"half.npy", npyFile("<f2", "1,", uint16(0xc400)), "", tensor.Float32, []int{1}, []float64{-4}},
	{"unsigned.npy", npyFile("<u4", "1,", uint32(1<<31)), "", tensor.Int64, []int{1}, []float64{1 << 31}},
	{
		"big-endian-fortran.npy",
		npyWithHeader(`{"shape":(2,3),"fortran_order":True,"descr":">i2"}`, "\x00\x01\x00\x04\x00\x02\x00\x05\x00\x03\xff\xfa"),
		"", tensor.Int32, []int{2, 3}, []float64{1, 2, 3, 4, 5, -6},
	},
	{
		"unsorted.npz", csrNPZ(npyInts(2, 3), npyInts(0, 3, 3), npyInts(2, 0, 2), npyFloats(1, 2, 4)),
		"", tensor.Float64, []int{2, 3}, []float64{2, 0, 5, 0, 0, 0},
	},
	{
		"unsorted-columns.npz",
		npzFile("csc", npyInts(3, 1), "indptr", npyInts(0, 2), "indices", npyInts(2, 0), "data", npyFloats(1, 2)),
		"", tensor.Float64, []int{3, 1}, []float64{2, 0, 1},
	},
	{
		"unsorted-blocks.npz", npzFile("bsr", npyInts(2, 2), "indptr", npyInts(0, 2), "indices", npyInts(1, 0),
			"data", npyFile("<f4", "2, 2, 1", []float32{1, 2, 3, 4})),
		"", tensor.Float32, []int{2, 2}, []float64{3, 1, 4, 2},
	},
	{
		"vector.npz", csrNPZ(npyInts(3), npyInts(0, 1), npyInts(2), npyFloats(8)),
		"", tensor.Float64, []int{3}, []float64{0, 0, 8},
	},
	{
		"empty-lists.npz", csrNPZ(npyInts(1, 1), npyInts(0, 0), npyFloats(), npyFloats()),
		"", tensor.Float64, []int{1, 1}, []float64{0},
	},
	{
		"narrow-sum.npz", npzFile("coo", npyInts(1, 1), "row", npyInts(0, 0), "col", npyInts(0, 0),
			"data", npyFile("|u1", "2,", []uint8{200, 100})),
		"", tensor.Int32, []int{1, 1}, []float64{300},
	},
	{
		"three-axes.npz", npzFile("coo", npyInts(2, 1, 2), "coords", npyFile("<i4", "3, 2", []int32{1, 0, 0, 0, 0, 1}),
			"data", npyFloats(5, 6)),
		"", tensor.Float64, []int{2, 1, 2}, []float64{0, 6, 5, 0},
	},
	{
		"diagonals.npz", npzFile("dia", npyInts(2, 3), "offsets", npyInts(-1, 1, math.MinInt64),
			"data", npyFile("<i2", "3, 3", []int16{1, 2, 3, 4, 5, 6, 7, 8, 9})),
		"", tensor.Int32, []int{2, 3}, []float64{0, 5, 0, 1, 0, 6},
	},
	{
		"unicode-format.npz", zipOf("format", npyFile("<U4", "", []rune("coo\x00")), "shape", npyInts(1),
			"coords", npyFile("<i8", "1, 1", int64(0)), "data", npyFloats(2)),
		"", tensor.Float64, []int{1}, []float64{2},
	},
	{
		"truths.npz", npzFile("coo", npyInts(1, 1), "row", npyInts(0, 0), "col", npyInts(0, 0), "data", npyFile("|b1", "2,", []byte{1, 1})),
		"", tensor.Int32, []int{1, 1}, []float64{1},
	},
	{
		"truths-in-rows.npz", csrNPZ(npyInts(1, 1), npyInts(0, 2), npyInts(0, 0), npyFile("|b1", "2,", []byte{1, 1})),
		"", tensor.Int32, []int{1, 1}, []float64{1},
	},
	{"spare.npz", csrNPZ(npyInts(1, 2), npyInts(0, 1), npyInts(1, 77), npyFloats(4, 9)), "", tensor.Float64, []int{1, 2}, []float64{0, 4}},
	{"member.npz", zipOf("a", npyInts(1), "b", npyInts(2)), "b", tensor.Int64, []int{1}, []float64{2}},
	{"plain.csr", bigANN(2, 0, 2), "", tensor.Float32, []int{2, 3}, []float64{1.5, 0, 0, 0, 0, -4}},
	{"half.safetensors", checkpoint, "half", tensor.Float32, []int{1, 2}, []float64{1.5, -4}},
	{"brain.safetensors", checkpoint, "brain", tensor.Float32, []int{2}, []float64{1.5, -4}},
	{
		"only.safetensors", safetensorsFile(`{"x":{"dtype":"I64","shape":[],"data_offsets":[0,8]}}  `, int64(-3)),
		"", tensor.Int64, []int{}, []float64{-3},
	},
}

func TestBinaryFilesAreRead(t *testing.T) {
	for _, sample := range soundFiles {
		t.Run(sample.name, func(t *testing.T) {
			ctx, path, pick := t.Context(), putFile(t, sample.name, sample.content), format.TensorName(sample.pick)
			wantContent(t, sparsetest.Must(format.Read(ctx, path, pick))(t), sample.shape, sample.elements...)
			f := sparsetest.Must(format.Decode(ctx, strings.NewReader(sample.content), sample.name, pick))(t)
			wantContent(t, f, sample.shape, sample.elements...)
			info := sparsetest.Must(format.Describe(ctx, path, pick))(t)
			if f.Tensor.DType() != sample.dtype || info.DType != sample.dtype || !slices.Equal(info.Shape, sample.shape) {
				t.Errorf("read %v and described %+v, want %v", f.Tensor.DType(), info, sample.dtype)
			}
		})
	}
}

func TestCutBinaryFilesAreRefused(t *testing.T) {
	for _, sample := range soundFiles {
		if sample.content == checkpoint {
			continue // The wanted tensor is not the last.
		}
		for length := range len(sample.content) {
			cut := strings.NewReader(sample.content[:length])
			_, err := format.Decode(t.Context(), cut, sample.name, format.TensorName(sample.pick))
			wantFailure(t, err, lacuna.ErrMalformed, sample.name)
		}
	}
}

var (
	oneByTwo = npyInts(1, 2)
	terabyte = npyFile("<f8", "137438953472,", 1.0)
)

var brokenFiles = []struct {
	name, content string
	kind          error
	saying        string
}{
	{"text.npy", "1 2 3 4 5 6", lacuna.ErrMalformed, "not an npy"},
	{"terabyte.npy", terabyte, lacuna.ErrMalformed, "1099511627776 bytes"},
	{"overflow.npy", npyFile("<f8", "4611686018427387904, 4", 1.0), lacuna.ErrMalformed, "too large"},
	{"negative.npy", npyFile("<f8", "-1,", 1.0), lacuna.ErrMalformed, "-1"},
	{"rank.npy", npyFile("<f8", strings.Repeat("1,", 65), 1.0), lacuna.ErrMalformed, "rank 65"},
	{"longer.npy", npyFloats(1) + "x", lacuna.ErrMalformed, "more data"},
	{"long-header.npy", "\x93NUMPY\x02\x00\xff\xff\xff\x7f", lacuna.ErrMalformed, "limit"},
	{"pickle.npy", npyFile("|O", "1,", 1.0), lacuna.ErrUnsupported, "object"},
	{"long-double.npy", npyFile("<f16", "1,", 1.0), lacuna.ErrUnsupported, "astype"},
	{"unsigned.npy", npyFile("<u8", "1,", uint64(1<<63)), lacuna.ErrUnsupported, "9223372036854775808"},
	{"index.npz", csrNPZ(oneByTwo, npyInts(0, 1), npyInts(77), npyFloats(1)), lacuna.ErrMalformed, "77"},
	{"wraps.npz", csrNPZ(oneByTwo, npyInts(0, 1), npyInts(1<<32), npyFloats(1)), lacuna.ErrMalformed, "4294967296"},
	{"falls.npz", csrNPZ(npyInts(2, 2), npyInts(0, 9, 1), npyInts(0), npyFloats(1)), lacuna.ErrMalformed, "from 9 to 1"},
	{"values.npz", csrNPZ(oneByTwo, npyInts(0, 1), npyInts(0), npyFloats(1, 2)), lacuna.ErrMalformed, "2 values"},
	{"fraction.npz", csrNPZ(oneByTwo, npyInts(0, 1), npyFloats(0.5), npyFloats(1)), lacuna.ErrMalformed, "indices"},
	{"terabyte.npz", csrNPZ(oneByTwo, npyInts(0, 1), npyInts(0), terabyte), lacuna.ErrMalformed, `"data"`},
	{"missing.npz", npzFile("csr", oneByTwo, "data", npyFloats()), lacuna.ErrMalformed, "indptr"},
	{"other.npz", zipOf("weights", npyFloats(1)), lacuna.ErrMalformed, `"weights"; format.TensorName`},
	{"lil.npz", npzFile("lil", oneByTwo), lacuna.ErrUnsupported, "lil"},
	{
		"newer.npz", npzFile("lacuna-ell", oneByTwo, "lacuna_version", npyFile("<i8", "", int64(2))),
		lacuna.ErrUnsupported, "lacuna_version is 2",
	},
	{
		"coordinate.npz", npzFile("coo", oneByTwo, "row", npyInts(0), "col", npyInts(-5), "data", npyFloats(1)),
		lacuna.ErrMalformed, "-5",
	},
	{
		"names.npz", csrNPZ(oneByTwo, npyInts(0, 0), npyInts(), npyFloats(), "lacuna_version", npyFile("<i8", "", int64(1)),
			"row_names", npyFile("|u1", "2,", []byte("ab")), "row_names_indptr", npyInts(0, 1, 2)),
		lacuna.ErrMalformed, "2 row names",
	},
	{"terabyte.csr", bigANN(1<<40, 0, 2), lacuna.ErrMalformed, "column indices"},
	{"index.csr", bigANN(2, 0, 3), lacuna.ErrMalformed, "index 3"},
	{"several.safetensors", checkpoint, lacuna.ErrMalformed, `format.TensorName: "brain", "half", "tiny"`},
	{"long-header.safetensors", littleEndian(uint64(1 << 63)), lacuna.ErrMalformed, "limit"},
	{"nested.safetensors", safetensorsFile(`{"x":` + strings.Repeat("[", 1<<15)), lacuna.ErrMalformed, "JSON"},
	{
		"offsets.safetensors", safetensorsFile(`{"x":{"dtype":"F32","shape":[2],"data_offsets":[0,4]}}`, 1.0),
		lacuna.ErrMalformed, "offsets",
	},
	{
		"terabyte.safetensors",
		safetensorsFile(`{"x":{"dtype":"U8","shape":[1099511627776],"data_offsets":[0,1099511627776]}}`, 1.0),
		lacuna.ErrMalformed, "cut short",
	},
}

func TestBrokenBinaryFilesAreRefusedInLittleMemory(t *testing.T) {
	for _, sample := range brokenFiles {
		t.Run(sample.name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := format.Read(t.Context(), putFile(t, sample.name, sample.content))
			wantFailure(t, err, sample.kind, sample.name, sample.saying)
			_, err = format.Decode(t.Context(), strings.NewReader(sample.content), sample.name)
			wantFailure(t, err, sample.kind, sample.name, sample.saying)
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 32<<20 {
				t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
			}
		})
	}
}

func TestNPZChecksumIsVerified(t *testing.T) {
	var stream bytes.Buffer
	f := &format.File{Tensor: sparsetest.Must(tensor.Full([]int{1, 1}, 1.5))(t)}
	if err := format.Encode(t.Context(), &stream, "a.npz", f, format.Compression("none")); err != nil {
		t.Fatal(err)
	}
	damaged := strings.Replace(stream.String(), littleEndian(1.5), littleEndian(2.5), 1)
	_, err := format.Decode(t.Context(), strings.NewReader(damaged), "a.npz")
	wantFailure(t, err, lacuna.ErrMalformed, "checksum")
}

func TestNPZKeepsEveryCompressedTensor(t *testing.T) {
	sparsetest.Each(t, func(t *testing.T, s sparsetest.Sample[complex64]) {
		want := s.Tensor
		f := throughStream(t, "a.npz", &format.File{Tensor: want}, format.Compression("none"))
		got := f.Tensor.(*sparse.Compressed[complex64])
		sparsetest.Check(t, got, s.Reference)
		if got.String() != want.String() || got.IndexBits() != want.IndexBits() || got.BatchAxes() != want.BatchAxes() ||
			(got.Pattern() == nil) != (want.Pattern() == nil) || !slices.Equal(got.Values().Shape(), want.Values().Shape()) {
			t.Errorf("got %v, want %v", got, want)
		}
		wide := sparsetest.Must(format.ToCOO[complex128](t.Context(), f))(t)
		narrow := sparsetest.Must(format.ToDense[complex64](t.Context(), &format.File{Tensor: wide}))(t)
		if wide.DenseAxes() != 0 || !slices.Equal(narrow.Data(), s.Dense) {
			t.Errorf("as COO it has %d dense axes and holds %v, want %v", wide.DenseAxes(), narrow.Data(), s.Dense)
		}
	})
}

func TestNPZKeepsEveryCOO(t *testing.T) {
	odd := sparsetest.Oddities()[:4]
	for _, sample := range []struct {
		shape     []int
		coords    []int64
		denseAxes int
	}{
		{[]int{3, 4}, []int64{2, 1, 0, 3, 2, 1, 1, 1}, 0},
		{[]int{1 << 40}, []int64{1<<40 - 1, 0, 0, 5}, 0},
		{[]int{3, 2}, []int64{2, 0}, 1},
		{[]int{2, 2, 2, 2}, []int64{1, 1, 0, 0, 0, 1}, 1},
		{[]int{2, 2}, nil, 2},
	} {
		want := sparsetest.Must(sparse.UnsafeCOO(sample.shape, sample.coords, odd, sparse.DenseAxes(sample.denseAxes)))(t)
		got := throughStream(t, "a.npz", &format.File{Tensor: want}).Tensor.(*sparse.COO[float64])
		if !slices.Equal(got.Shape(), sample.shape) || got.DenseAxes() != sample.denseAxes ||
			!slices.Equal(sparsetest.Must(sparse.UnsafeCoords[int64](got))(t), sample.coords) ||
			!bytes.Equal(memory.Bytes(got.Values().Data()), memory.Bytes(odd)) {
			t.Errorf("got %v with %v, want %+v", got, got.Values(), sample)
		}
	}
}

func TestNPZKeepsNamesAndLabels(t *testing.T) {
	want := &format.File{
		Tensor:   sparsetest.Must(sparse.Zeros[int32](sparse.CSR, []int{3, 0}))(t),
		RowNames: []string{"Zürich\n", "", "\xff\x00"}, ColumnNames: []string{},
		Labels: [][]float64{{1, 0.1}, {}, {-1}}, QueryIDs: []int64{1<<53 + 1, 0, -1},
	}
	got := throughStream(t, "a.npz", want)
	lists := func(f *format.File) []any { return []any{f.RowNames, f.ColumnNames, f.Labels, f.QueryIDs} }
	if !reflect.DeepEqual(lists(got), lists(want)) {
		t.Errorf("got %v, want %v", lists(got), lists(want))
	}
}

// Equal values inflate further than is allocated at once, and fill several pieces.
func TestLargeNPZIsTheSameOnAnyThreads(t *testing.T) {
	const n = 700_000
	f := &format.File{Tensor: sparsetest.Must(
		sparse.UnsafeCOO([]int{1}, make([]int32, n), slices.Repeat([]float64{0.5}, n)))(t)}
	var one, all bytes.Buffer
	err := errors.Join(
		format.Encode(t.Context(), &one, "a.npz", f, lacuna.Threads(1)), format.Encode(t.Context(), &all, "a.npz", f))
	if err != nil || !bytes.Equal(one.Bytes(), all.Bytes()) {
		t.Fatalf("the files differ, or there was the error %v", err)
	}
	wantContent(t, sparsetest.Must(format.Read(t.Context(), putFile(t, "a.npz", all.String())))(t), []int{1}, n/2)
}

func TestBinaryWritersGiveTheKnownBytes(t *testing.T) {
	columns := sparsetest.Must(tensor.Wrap([]int{3, 2}, []float64{1.5, 0, 0, 0, 0, -4}))(t)
	header := "{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }"
	for name, want := range map[string]string{
		"a.csr": bigANN(2, 0, 2),
		"a.npy": npyWithHeader(header+strings.Repeat(" ", 117-len(header))+"\n", littleEndian([]float64{1.5, 0, 0, 0, 0, -4})),
	} {
		var got, warnings strings.Builder
		f := &format.File{Tensor: columns.T(), RowNames: []string{"a", "b"}}
		err := format.Encode(t.Context(), &got, name, f, format.Warnings(func(s string) { warnings.WriteString(s) }))
		if err != nil || got.String() != want || !strings.Contains(warnings.String(), "names") {
			t.Errorf("%s: got %q, the warnings %q and the error %v; want %q", name, &got, &warnings, err, want)
		}
	}
}

func TestBigANNRefusesWhatFloat32CannotHold(t *testing.T) {
	for saying, values := range map[string]format.Tensor{
		"0.1":                 sparsetest.Must(tensor.Full([]int{1, 1}, 0.1))(t),
		"2147483647":          sparsetest.Must(tensor.Full[int32]([]int{1, 1}, math.MaxInt32))(t),
		"9007199254740993":    sparsetest.Must(tensor.Full[int64]([]int{1, 1}, 1<<53+1))(t),
		"9223372036854775807": sparsetest.Must(tensor.Full[int64]([]int{1, 1}, math.MaxInt64))(t),
		"complex":             sparsetest.Must(tensor.Full([]int{1, 1}, 1i))(t),
	} {
		err := format.Encode(t.Context(), &bytes.Buffer{}, "a.csr", &format.File{Tensor: values})
		wantFailure(t, err, lacuna.ErrInvalid, saying)
	}
}

func TestSafetensorsArePickedByName(t *testing.T) {
	path := putFile(t, "model.safetensors", checkpoint)
	if names := sparsetest.Must(format.TensorNames(t.Context(), path))(t); !slices.Equal(names, []string{"brain", "half", "tiny"}) {
		t.Errorf("got the names %q", names)
	}
	_, err := format.Read(t.Context(), path, format.TensorName("tiny"))
	wantFailure(t, err, lacuna.ErrUnsupported, "F8_E4M3")
	_, err = format.Read(t.Context(), path, format.TensorName("bias"))
	wantFailure(t, err, lacuna.ErrInvalid, `"bias"`, `"half"`)
}
