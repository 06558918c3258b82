package xlsx_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	_ "github.com/lacuna-sparse/lacuna/format/xlsx"
	"github.com/lacuna-sparse/lacuna/internal/testkit/tabletest"
)

type options = []lacuna.Option

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCellsAreAsAPersonSeesThem(t *testing.T) {
	const people = "|id|name|born|code 0@5||00123|Zoë|1990-01-31|4006381333931 " +
		"2@7||00124|two\nlines|03/02/2001|1,234.50 3@8||7|TRUE|2001-02-03|123456789012 4"
	for _, c := range []struct {
		file, want string
		opts       options
	}{
		{"openpyxl", people, options{format.NeedColumns("name")}},
		{"openpyxl", people, options{format.Sheet("people")}},
		{"openpyxl", "Exported in May 0", nil},
		{"openpyxl", "id|name 0", options{format.Sheet("Old")}},
		{"pandas", "|id|n|seen 0@2|0|007|1|2024-01-31 09:30:00 1@3|1|8|| 2", nil},
	} {
		if got, err := tabletest.Show(format.OpenTable(t.Context(), "testdata/"+c.file+".xlsx", c.opts...)); got != c.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", c.file, got, err, c.want)
		}
	}
}

// withSheet returns a workbook whose sheet is edited, and stored without compression.
func withSheet(edit func(string) string) string {
	var file bytes.Buffer
	old, archive := must(zip.OpenReader("testdata/pandas.xlsx")), zip.NewWriter(&file)
	defer old.Close()
	for _, part := range old.File {
		content := string(must(io.ReadAll(must(part.Open()))))
		if strings.HasSuffix(part.Name, "sheet1.xml") {
			content = edit(content)
		}
		must(io.WriteString(must(archive.CreateHeader(&zip.FileHeader{Name: part.Name})), content))
	}
	must(0, archive.Close())
	return file.String()
}

func TestABadWorkbookIsRefusedWithItsCause(t *testing.T) {
	good, sheets := withSheet(strings.Clone), string(must(os.ReadFile("testdata/openpyxl.xlsx")))
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	must(archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: 1 << 40}))
	must(0, archive.Close())
	for _, c := range []struct {
		content, cause string
		kind           error
		opts           options
	}{
		{"id,name\n", `give format.As("csv")`, lacuna.ErrMalformed, nil},
		{good[:len(good)/2], "cut short", lacuna.ErrMalformed, nil},
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "password", lacuna.ErrUnsupported, nil},
		{strings.Replace(good, "007", "008", 1), "checksum", lacuna.ErrMalformed, nil},
		{withSheet(func(s string) string { return strings.Split(s, `<row r="3"`)[0] }), "XML", lacuna.ErrMalformed, nil},
		{withSheet(func(string) string { return "<" }), "XML", lacuna.ErrMalformed, nil},
		{bomb.String(), "unpacks to over", lacuna.ErrTooLarge, nil},
		{withSheet(func(s string) string { return s + strings.Repeat(" ", 1<<20) }), "too large", lacuna.ErrTooLarge, options{lacuna.MemoryLimit(2 << 20)}},
		{sheets, `has "Cover", "Old", "People"`, lacuna.ErrInvalid, options{format.Sheet("x")}},
		{sheets, `no column "x": row 4 has "", "id", "name"`, lacuna.ErrInvalid, options{format.NeedColumns("x")}},
	} {
		_, err := tabletest.Show(format.DecodeTable(t.Context(), strings.NewReader(c.content), "a.xlsx", c.opts...))
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %v that says %s", err, c.kind, c.cause)
		}
	}
}

func TestAWrittenSheetReadsBack(t *testing.T) { tabletest.RoundTrip(t, "a.xlsx") }

func TestWritingMakesNoFormulaAndLosesNothingInSilence(t *testing.T) {
	var file bytes.Buffer
	var warning string
	write := func(text string) error {
		return format.EncodeTable(t.Context(), &file, "a.xlsx", tabletest.Columns[:1], func(emit func(...any) error) error { return emit(text) },
			format.Sheet("Pairs"), format.Warnings(func(message string) { warning = message }))
	}
	must(0, write("=A1\x07"))
	sheet := must(io.ReadAll(must(must(zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))).Open("xl/worksheets/sheet1.xml"))))
	if bytes.Contains(sheet, []byte("<f>")) || !bytes.Contains(sheet, []byte("<t>=A1")) || !strings.Contains(warning, "control") {
		t.Errorf("got the warning %q and the sheet %s", warning, sheet)
	}
	must(format.DecodeStrings(t.Context(), &file, "a.xlsx", format.Sheet("Pairs")))
	if err := write(strings.Repeat("a", 1<<15)); !strings.Contains(fmt.Sprint(err), "too large for a cell") {
		t.Errorf("got %v", err)
	}
}

// A mutated archive would seldom pass its checksums, so the sheet is mutated.
func FuzzSheet(f *testing.F) {
	withSheet(func(sheet string) string {
		f.Add(sheet)
		return sheet
	})
	f.Fuzz(func(t *testing.T, sheet string) {
		tabletest.Survive(t, "a.xlsx", []byte(withSheet(func(string) string { return sheet })))
	})
}
