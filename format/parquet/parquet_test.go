package parquet_test

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	_ "github.com/lacuna-sparse/lacuna/format/parquet"
	"github.com/lacuna-sparse/lacuna/internal/testkit/tabletest"
)

var specimens = map[string]string{
	"testdata/types.parquet": "id|big|ok|price|born|seen|at|tags|address.city|key|raw|none " +
		"0@1|00123|18446744073709551615|true|-0.05|0001-01-01|1969-07-20 20:17:40.5|09:30:00|a, b|Oslo|" +
		"00000000-0000-0000-0000-0000000000ff|ff00| " +
		"1@2||0|false|1234.50|1990-01-31|2024-01-31|||||text| 2@3|Zoë|||||||c|||| 3",
	"testdata/spark.parquet":  "seen 0@1|1969-07-20 20:17:40.5 1@2|2024-01-31 2@3| 3",
	"testdata/pandas.parquet": "n|kind|__index_level_0__ 0@1|4006381333931|x|a 1@2||y|b 2@3|0.1|x|c 3",
}

func TestValuesAreAsAPersonSeesThem(t *testing.T) {
	for path, want := range specimens {
		if got, err := tabletest.Show(format.OpenTable(t.Context(), path)); got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", path, got, err, want)
		}
	}
}

func TestAWrittenFileReadsBack(t *testing.T) { tabletest.RoundTrip(t, "a.parquet") }

func TestAColumnCatchesUpWithItsRow(t *testing.T) {
	const rows = 60_000 // several pages
	var file bytes.Buffer
	err := format.EncodeTable(t.Context(), &file, "a.parquet", tabletest.Columns[:2], func(emit func(...any) error) (err error) {
		for row := 0; row < rows && err == nil; row++ {
			err = emit(strconv.Itoa(row), row)
		}
		return err
	})
	table, opening := format.DecodeTable(t.Context(), &file, "a.parquet")
	if err != nil || opening != nil {
		t.Fatal(err, opening)
	}
	defer table.Close()
	for table.Next() {
		if want := strconv.Itoa(table.Row()); table.Row()%4999 == 7 && (table.Cell(1) != want || table.Cell(0) != want) {
			t.Errorf("row %s has %q and %q", want, table.Cell(0), table.Cell(1))
		}
	}
	if table.Row() != rows || table.Err() != nil {
		t.Errorf("got %d rows and %v", table.Row(), table.Err())
	}
}

func TestACutFileIsRefused(t *testing.T) {
	good, err := os.ReadFile("testdata/spark.parquet")
	if err != nil {
		t.Fatal(err)
	}
	for size := range len(good) {
		if _, err := format.DecodeTable(t.Context(), bytes.NewReader(good[:size]), "a.parquet"); !errors.Is(err, lacuna.ErrMalformed) ||
			!strings.Contains(err.Error(), "Parquet") {
			t.Fatalf("at %d bytes, got %v", size, err)
		}
	}
}

func FuzzFile(f *testing.F) {
	for path := range specimens {
		content, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) { tabletest.Survive(t, "a.parquet", content) })
}
