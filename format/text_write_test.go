package format_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var writtenTexts = []string{"a.mtx", "a.svm", "a.tns", "a.csv", "a.tsv", "a.jsonl"}

func encodeText(t *testing.T, name string, f *format.File, opts ...lacuna.Option) (string, error) {
	var text strings.Builder
	err := format.Encode(t.Context(), &text, name, f, opts...)
	return text.String(), err
}

// diagonalFile spreads values over a diagonal, a step apart.
func diagonalFile[T tensor.Element](t *testing.T, step int64, values ...T) *format.File {
	var coords []int64
	for i := range int64(len(values)) {
		coords = append(coords, i, i*step)
	}
	m, err := sparse.UnsafeCOO([]int{len(values), (len(values)-1)*int(step) + 1}, coords, values)
	if err != nil {
		t.Fatal(err)
	}
	return &format.File{Tensor: m}
}

func checkTextRoundTrip[T tensor.Element](t *testing.T, names []string, step int64, values ...T) {
	t.Helper()
	f := diagonalFile(t, step, values...)
	for _, name := range names {
		text, err := encodeText(t, name, f)
		if err != nil {
			t.Fatal(err)
		}
		var opts []lacuna.Option
		if name != "a.mtx" { // It alone records the type.
			opts = append(opts, format.DType(tensor.DTypeOf[T]()))
		}
		back, err := decodeText(t, name, text, opts...)
		if err != nil {
			t.Fatal(err)
		}
		m, err := format.ToCOO[T](t.Context(), back)
		if err != nil || back.Tensor.DType() != f.Tensor.DType() || !slices.Equal(m.Shape(), f.Tensor.Shape()) ||
			!slices.Equal(m.Values().Data(), values) {
			t.Fatalf("%s of %T does not read back: %v\n%.200s", name, values, err, text)
		}
		if again, _ := encodeText(t, name, back, lacuna.Threads(1)); again != text {
			t.Fatalf("%s of %T is written in another way the second time", name, values)
		}
	}
}

func TestTextRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	long := make([]float64, 30_000) // several chunks and parts
	for i := range long {
		long[i] = random.NormFloat64() * math.Pow10(random.IntN(30)-15)
	}
	checkTextRoundTrip(t, writtenTexts, 100_000, long...) // The columns outgrow 32 bits on the way.
	checkTextRoundTrip[float64](t, writtenTexts, 1, 0.30000000000000004, 5e-324, 0, -math.MaxFloat64, 1.234)
	checkTextRoundTrip[float32](t, writtenTexts, 2, 0.1, 3, math.MaxFloat32, 1e-45)
	checkTextRoundTrip[int32](t, writtenTexts, 1, math.MinInt32, math.MaxInt32)
	checkTextRoundTrip[int64](t, writtenTexts, 1, math.MinInt64, 1<<53)
	checkTextRoundTrip[int64](t, writtenTexts[:1], 1, 1<<53+1)
	checkTextRoundTrip(t, writtenTexts[:5], 1, math.Inf(-1))
	checkTextRoundTrip[complex64](t, writtenTexts[:1], 1, 0.1+2i, -3i)
	checkTextRoundTrip(t, writtenTexts[:1], 1, 0.1+2i, -3i)
}

func TestFloat32SurvivesAFormatWithoutTypes(t *testing.T) {
	const value = float32(0.1)
	for _, name := range writtenTexts {
		wantContent(t, throughStream(t, name, diagonalFile(t, 1, value)), []int{1, 1}, float64(value))
	}
}

func TestCompressedTextIsWrittenAndRead(t *testing.T) {
	f := diagonalFile(t, 2, 1.5, -4)
	for _, name := range writtenTexts {
		for _, extension := range []string{".gz", ".ZST"} {
			wantContent(t, throughStream(t, name+extension, f), []int{2, 3}, 1.5, 0, 0, 0, 0, -4)
		}
	}
}

func TestTextKeepsNamesAndLabels(t *testing.T) {
	names := []string{"=1+1", "'=x", "'plain", "-5", "a,b;c", "\"q\"", "two\r\nlines", "\ttab", " é ", "\x1b[0m", "# x", "\ufeffb"}
	named := diagonalFile(t, 1, make([]float64, len(names))...)
	named.RowNames, named.ColumnNames = names, names
	labelled := diagonalFile(t, 1, 1.0, 2, 3)
	labelled.Labels, labelled.QueryIDs = [][]float64{{0.5, -2}, {}, {3}}, []int64{1<<53 + 1, 0, -1}
	array, _ := decodeText(t, "a.mtx", mmArray+"real general\n2 3\n1\n2\n3\n4\n5\n6\n")
	for name, f := range map[string]*format.File{
		"a.csv": named, "a.tsv": named, "a.jsonl": named, "a.svm": labelled, "a.mtx": array,
	} {
		text, err := encodeText(t, name, f, format.Warnings(func(message string) { t.Error(name, message) }))
		if err != nil {
			t.Fatal(err)
		}
		back, err := decodeText(t, name, text)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := showText(t, back), showText(t, f); got != want {
			t.Errorf("%s reads back as %s, want %s", name, got, want)
		}
	}
}

func TestTextWritersRefuseOrWarn(t *testing.T) {
	for _, name := range writtenTexts[1:] {
		for _, f := range []*format.File{diagonalFile(t, 1, 1i), diagonalFile[int64](t, 1, 1<<53+1)} {
			if _, err := encodeText(t, name, f); !errors.Is(err, lacuna.ErrUnsupported) {
				t.Errorf("%s of %v gives %v", name, f.Tensor.DType(), err)
			}
		}
		f, _ := decodeText(t, "a.mtx", mmReal+"2 9 1\n2 1 5\n")
		var warning string
		if _, err := encodeText(t, name, f, format.Warnings(func(message string) { warning = message })); err != nil ||
			!strings.Contains(warning, "[2 9] will read back as [2 1]") {
			t.Errorf("%s warns %q, %v", name, warning, err)
		}
	}
	if _, err := encodeText(t, "a.jsonl", diagonalFile(t, 1, math.NaN())); !errors.Is(err, lacuna.ErrUnsupported) {
		t.Errorf("NaN in JSON gives %v", err)
	}
	twins := diagonalFile(t, 1, 1.0, 2)
	twins.RowNames = []string{"a", "a"}
	if _, err := encodeText(t, "a.csv", twins); !errors.Is(err, lacuna.ErrInvalid) {
		t.Errorf("two rows of one name give %v", err)
	}
	twins.RowNames[1] = strings.Repeat("b", 4<<20+1)
	if _, err := encodeText(t, "a.csv", twins); !errors.Is(err, lacuna.ErrTooLarge) {
		t.Errorf("a name too long for a row gives %v", err)
	}
}

func TestTenXFolder(t *testing.T) {
	folder := t.TempDir()
	put := func(name, text string) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(path, want string) {
		t.Helper()
		f, err := format.Read(t.Context(), path, format.As("10x"))
		got := fmt.Sprint(err)
		if err == nil {
			got = showText(t, f)
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	const sample = `[3 2] [1.5 0 0 0 0 -4] rows ["AA" "CC" "GG"] columns ["g1" "g2"]`
	expect(folder, "no matrix.mtx")
	put("s1_matrix.mtx", mmClean)
	put("s1_genes.tsv", "g1\tA\r\n\"g2\"\r\n\r\n")
	expect(folder, `no "s1_barcodes.tsv"`)
	put("s1_barcodes.tsv", "AA\nCC\n")
	expect(folder, "2 features and 2 barcodes")
	put("s1_barcodes.tsv", "AA\nCC\nGG")
	expect(folder, sample)
	if info, err := format.Describe(t.Context(), folder); err != nil || !slices.Equal(info.Shape, []int{3, 2}) {
		t.Errorf("the folder is described as %v, %v", info, err)
	}
	for features, want := range map[string]string{
		"g1,A,Gene Expression\ng2,\"B,C\",Peaks\n": sample,
		"g1;A\ng2;B\n":                 sample,
		"g1,x\ng2\n":                   `columns ["g1,x" "g2"]`,
		"g1|A\ng2|B\n":                 `columns ["g1|A" "g2|B"]`,
		"\"g1\" \"A\"\n\"g2\" \"B\"\n": "line 1: ",
	} {
		put("s1_genes.tsv", features)
		expect(folder, want)
	}
	put("s1_genes.tsv", "g1\t\"A\ng2\t\"A\n")
	if f, err := format.Read(t.Context(), folder, format.GeneSymbols()); err != nil || !slices.Equal(f.ColumnNames, []string{`"A`, `"A-1`}) {
		t.Errorf("got %v and %v", f, err)
	}
	put("s1_genes.tsv", "g1\ng2\n")
	put("s2_matrix.mtx.gz", "")
	expect(folder, `["s1_matrix.mtx" "s2_matrix.mtx.gz"]`)
	expect(filepath.Join(folder, "s1_matrix.mtx"), sample)
}

func ExampleDecimalMark() {
	ctx := context.Background()
	sheet := "Kunde;Artikel;Umsatz\nMeier;Tee;1.250\nMeier;Kaffee;980\n"
	f, err := format.Decode(ctx, bytes.NewBufferString(sheet), "sales.csv", format.DecimalMark(","))
	if err == nil {
		err = format.Encode(ctx, os.Stdout, "sales.jsonl", f)
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output: {"id":"Meier","vector":{"Tee":1250,"Kaffee":980}}
}
