package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

func readAll(t *testing.T, text string, delimiter byte) (rows [][]string, err error) {
	lines, err := textio.NewReader(call.New(t.Context(), "test", nil), strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	r, err := NewReader(lines, Dialect{Delimiter: delimiter, Usual: ','})
	for err == nil && r.Next() {
		var cells []string
		for _, cell := range r.Row().Cells {
			cells = append(cells, string(cell))
		}
		rows = append(rows, cells)
	}
	return rows, cmp.Or(err, r.Err())
}

func TestDelimiterIsFound(t *testing.T) {
	for text, want := range map[string]string{
		"a;b;1,5\nc;d;2,5\n":          `[["a" "b" "1,5"] ["c" "d" "2,5"]]`,
		"May, 2020\na;b;1,5\nc;d;2\n": `[["May, 2020"] ["a" "b" "1,5"] ["c" "d" "2"]]`,
		"a,w;x;y;z,1\nb,w;x;y;z,2\n":  `[["a" "w;x;y;z" "1"] ["b" "w;x;y;z" "2"]]`,
		"Doe, J\tx\t1\nRoe, R\t\t2":   `[["Doe, J" "x" "1"] ["Roe, R" "" "2"]]`,
		"\"a;b\" , c\n,\n":            `[["a;b" "c"]]`,
		"sep=:\na:b,c\n":              `[["a" "b,c"]]`,
		"one\n5\" disk\n":             `[["one"] ["5\" disk"]]`,
	} {
		if rows, err := readAll(t, text, 0); fmt.Sprintf("%q", rows) != want || err != nil {
			t.Errorf("%q reads as %q, %v; want %s", text, rows, err, want)
		}
	}
}

func TestAStrayQuoteBetweenTabsIsText(t *testing.T) {
	rows := strings.Repeat("x\ty\n", mostRetried+5)
	for text, want := range map[string]string{
		"a\t\"Big\" Sky\t\"b\"\n":          `[["a" "\"Big\" Sky" "b"]]`,
		"a\t\"b\tc\nd\t\"e\nf\t5\" disk\n": `[["a" "\"b" "c"] ["d" "\"e"] ["f" "5\" disk"]]`,
		"a\t\"b\nc\"\td\n":                 `[["a" "b\nc" "d"]]`,
		"a\t\"b\n\tc\"\n":                  `[["a" "b\n\tc"]]`,
		"a\t\"b\n" + rows + "c\td\"\n":     `[["a" "\"b"] ` + strings.Repeat(`["x" "y"] `, mostRetried+5) + `["c" "d\""]]`,
	} {
		if rows, err := readAll(t, text, '\t'); fmt.Sprintf("%q", rows) != want || err != nil {
			t.Errorf("%.50q reads as %.50q, %v; want %.50s", text, fmt.Sprint(rows), err, want)
		}
	}
	if _, err := readAll(t, "a\t\"b\nc\td\ne\tf\"\n", '\t'); !errors.Is(err, ErrSwallowed) {
		t.Errorf("got %v", err)
	}
}

func TestTextStaysText(t *testing.T) {
	cells := []string{"=A1", "-5", "-x", "\"a", "b\tc\x1b\u009b\xff"}
	for style, want := range map[Style]string{
		CSV:     "'=A1,-5,'-x,\"\"\"a\",\"b\tc\x1b\u009b\xff\"\n",
		Piped:   "=A1\t-5\t-x\t\"\"\"a\"\t\"b\tc" + `\x1b\u009b\xff"` + "\n",
		Saved:   "=A1\t-5\t-x\t\"\"\"a\"\t\"b\tc\x1b\u009b\xff\"\n",
		Printed: "=A1\t-5\t-x\t\"\"\"a\"\t" + `b\tc\x1b\u009b\xff` + "\n",
	} {
		if got := string(style.AppendRow(nil, cells...)); got != want {
			t.Errorf("style %d writes %q, want %q", style, got, want)
		}
	}
}

func TestDecimals(t *testing.T) {
	for column, want := range map[string]string{
		"1,234|0,5": "1.234|0.5", "1.234|2": "1.234|2", "1,234,567|1,234.5": "1234567|1234.5",
		"1 234,5|−2": "1234.5|-2", "1'234": "1234", "1,5e3": "1.5e3", "1,2,3": "1,2,3",
		"1,234": "error", "1,234|2.5": "error", "1,5|2.5": "error",
	} {
		d := Decimals{Delimiter: '\t', Option: strings.Clone}
		var got []string
		failed := false
		for cell := range strings.SplitSeq(column, "|") {
			plain, err := d.Plain([]byte(cell), 1)
			got, failed = append(got, string(plain)), failed || err != nil
		}
		if failed || d.Check() != nil {
			got = []string{"error"}
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s gives %q, want %s", column, got, want)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add("'=a\r\n\"b\"", strings.Repeat("line\n", 5000))
	f.Fuzz(func(t *testing.T, a, b string) {
		_, _ = readAll(t, a+b, 0) // It may fail, but not panic.
		want := []string{"x", a, b, a}
		for _, style := range []Style{CSV, TSV} {
			text := string(style.AppendRow(style.AppendRow(nil, want...), want...))
			rows, err := readAll(t, text, style.Delimiter())
			if err != nil || len(rows) != 2 || !slices.Equal(rows[0], want) || !slices.Equal(rows[1], want) {
				t.Fatalf("%q reads back as %q, %v", text, rows, err)
			}
		}
	})
}

func TestRowsHaveLimits(t *testing.T) {
	for saying, text := range map[string]string{
		"line 2: the line is too large":      strings.Repeat("a", MaxRow+1),
		"line 2: a quoted cell is too large": `"` + strings.Repeat(strings.Repeat("a", 1023)+"\n", MaxRow>>10+1),
		"line 2: the row is too large":       strings.Repeat(",", MaxCells),
	} {
		if _, err := readAll(t, "a,b\n"+text, ','); !errors.Is(err, fault.TooLarge) || !strings.Contains(err.Error(), saying) {
			t.Errorf("got %v, want %q", err, saying)
		}
	}
}
