package format_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
)

func FuzzMatrixMarket(f *testing.F)  { fuzzText(f, ".mtx") }
func FuzzSVMLight(f *testing.F)      { fuzzText(f, ".svm") }
func FuzzFROSTT(f *testing.F)        { fuzzText(f, ".tns") }
func FuzzDLMC(f *testing.F)          { fuzzText(f, ".smtx") }
func FuzzCSV(f *testing.F)           { fuzzText(f, ".csv") }
func FuzzTSV(f *testing.F)           { fuzzText(f, ".tsv") }
func FuzzEdges(f *testing.F)         { fuzzText(f, ".edges") }
func FuzzHarwellBoeing(f *testing.F) { fuzzText(f, ".hb") }
func FuzzJSONLines(f *testing.F)     { fuzzText(f, ".jsonl") }

func FuzzDenseTable(f *testing.F)   { fuzzReading(f, ".csv", format.Dense()) }
func FuzzLabelWeights(f *testing.F) { fuzzReading(f, ".svm", format.LabelWeights(true)) }

var fuzzLimit = lacuna.MemoryLimit(16 << 20)

func addTexts(f *testing.F, extension string) {
	for _, c := range slices.Concat(soundTexts, brokenTexts, ambiguousTexts) {
		if strings.HasSuffix(c.name, extension) && len(c.text) < 1000 {
			f.Add(c.text)
		}
	}
}

// fuzzReading checks that an option's reader refuses a text cleanly, or gives names that fit the shape.
func fuzzReading(f *testing.F, extension string, option lacuna.Option) {
	addTexts(f, extension)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := decodeText(t, extension, text, fuzzLimit, option)
		if err != nil {
			wantCleanRefusal(t, err)
			return
		}
		for axis, names := range [][]string{file.RowNames, file.ColumnNames} {
			if shape := file.Tensor.Shape(); names != nil && len(names) != shape[axis] {
				t.Fatalf("the shape %v has the names %q", shape, names)
			}
		}
	})
}

// fuzzText checks that a reader refuses a text cleanly, or gives what survives
// being written and read again.
func fuzzText(f *testing.F, extension string) {
	addTexts(f, extension)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := decodeText(t, extension, text, fuzzLimit)
		if err != nil {
			wantCleanRefusal(t, err)
			return
		}
		wantHarmless(t, strings.Join(file.Notes, ""))
		opts := []lacuna.Option{format.Quoting("csv")}
		name := "copy" + extension
		switch {
		case extension == ".smtx" || extension == ".hb" || extension == ".edges":
			name = "copy.mtx"
		case file.RowNames != nil && file.ColumnNames != nil:
			opts = append(opts, format.IDsAsNames())
		case extension != ".jsonl" && (file.RowNames != nil || file.ColumnNames != nil):
			name = "copy.mtx" // Names on one axis alone may all be whole numbers.
		}
		first, err := encodeText(t, name, file, fuzzLimit)
		if err != nil {
			wantCleanRefusal(t, err)
			return
		}
		again, err := decodeText(t, name, first, opts...)
		if err != nil {
			t.Fatalf("%q is refused: %v", first, err)
		}
		second, err := encodeText(t, name, again)
		if err != nil || !slices.Equal(sortedFields(first), sortedFields(second)) {
			t.Fatalf("%q is copied as %q: %v", first, second, err)
		}
	})
}

// sortedFields leaves out the order of named columns, which is that of first use.
func sortedFields(text string) []string {
	fields := strings.FieldsFunc(text, func(char rune) bool { return strings.ContainsRune("\n{},", char) })
	slices.Sort(fields)
	return fields
}

func wantCleanRefusal(t *testing.T, err error) {
	t.Helper()
	kinds := []error{lacuna.ErrMalformed, lacuna.ErrUnsupported, lacuna.ErrTooLarge, lacuna.ErrInvalid}
	if !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
		t.Fatalf("an error of no known kind: %v", err)
	}
	wantHarmless(t, err.Error())
}

func wantHarmless(t *testing.T, message string) {
	t.Helper()
	if strings.ContainsFunc(message, unicode.IsControl) {
		t.Fatalf("a control character reaches the message %q", message)
	}
}

func FuzzTenX(f *testing.F) {
	f.Add(mmClean, "g1\tA\tGene Expression\n\"g2\"\n", "AA\nCC\nGG\n")
	f.Add(mmArray+"integer general\n1 1\n3\n", inUTF16("g1\r\n"), "AA")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, matrix, features, barcodes string) {
		for name, text := range map[string]string{"matrix.mtx": matrix, "features.tsv": features, "barcodes.tsv": barcodes} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		file, err := format.Read(t.Context(), folder, fuzzLimit)
		if err != nil {
			wantCleanRefusal(t, err)
		} else if shape := file.Tensor.Shape(); !slices.Equal(shape, []int{len(file.RowNames), len(file.ColumnNames)}) {
			t.Fatalf("the shape %v has the names %q and %q", shape, file.RowNames, file.ColumnNames)
		}
	})
}

// FuzzLines also reaches each decompressor.
func FuzzLines(f *testing.F) {
	f.Add("a\r\n\nb")
	f.Add(inUTF16("a\nb"))
	f.Add(cleanBzip2)
	for _, name := range []string{"a.mtx.gz", "a.mtx.zst"} {
		var packed bytes.Buffer
		file := sparsetest.Must(format.Decode(f.Context(), strings.NewReader(mmClean), "a.mtx"))(f)
		if err := format.Encode(f.Context(), &packed, name, file); err != nil {
			f.Fatal(err)
		}
		f.Add(packed.String())
	}
	f.Fuzz(func(t *testing.T, text string) {
		names, err := format.DecodeStrings(t.Context(), strings.NewReader(text), "names", fuzzLimit)
		if err != nil {
			wantCleanRefusal(t, err)
		} else if all := strings.Join(names.Texts, " "); strings.ContainsAny(all, "\r\n") || strings.ToValidUTF8(all, "") != all {
			t.Fatalf("got the names %q", names.Texts)
		}
	})
}
