// Package tabletest holds what the tests of every format of tables share.
package tabletest

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Show closes a table, and returns its columns, each record as " row@line|cell|cell", and its number of rows.
func Show(table *format.Table, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer table.Close()
	var shown strings.Builder
	shown.WriteString(strings.Join(table.Columns(), "|"))
	for table.Next() {
		fmt.Fprintf(&shown, " %d@%d", table.Row(), table.Line())
		for i := range table.Columns() {
			shown.WriteString("|" + table.Cell(i))
		}
	}
	return fmt.Sprintf("%s %d", &shown, table.Row()), table.Err()
}

// Columns are one of each type, and not in the order of their names.
var Columns = []format.Column{{Name: "id"}, {Name: "n", DType: tensor.Int64}, {Name: "a,b", DType: tensor.Float32}}

// RoundTrip checks that awkward texts and numbers come back from a file of the given name.
func RoundTrip(t *testing.T, name string) {
	t.Helper()
	texts := []string{"007", "=1+1", "'=x", "a\t\"b\";\r\n", `\t`, "é\u2028", "1/2", "_x0041_", "<&>", "TRUE"}
	path := filepath.Join(t.TempDir(), name)
	err := format.WriteTable(t.Context(), path, Columns, func(emit func(...any) error) (err error) {
		for _, text := range texts {
			err = errors.Join(err, emit(text, -1<<62, float32(0.1)))
		}
		return errors.Join(err, emit("x", nil, nil), emit("", 5, 2.5))
	})
	if err != nil {
		t.Fatal(err)
	}
	for column, want := range map[string][]string{
		"id":  slices.Concat(texts, []string{"x", ""}),
		"n":   append(slices.Repeat([]string{"-4611686018427387904"}, len(texts)), "", "5"),
		"a,b": append(slices.Repeat([]string{"0.1"}, len(texts)), "", "2.5"),
	} {
		if got, err := format.ReadStrings(t.Context(), path, format.TextColumn(column)); err != nil || !slices.Equal(got.Texts, want) {
			t.Errorf("%s: got %+v and %v, want %q", name, got, err, want)
		}
	}
}

// Survive checks that any content gives records in order, or else an error of a known kind.
func Survive(t *testing.T, name string, content []byte) {
	t.Helper()
	table, err := format.DecodeTable(t.Context(), bytes.NewReader(content), name, lacuna.MemoryLimit(64<<20))
	if err == nil {
		defer table.Close()
		for last := -1; table.Next() && table.Row() < 1<<16; last = table.Row() {
			if table.Row() <= last || table.Row() >= table.Line() {
				t.Fatalf("%s: row %d, on line %d, follows row %d", name, table.Row(), table.Line(), last)
			}
			for i := range table.Columns() {
				table.Cell(i)
			}
		}
		err = table.Err()
	}
	if err != nil && !errors.Is(err, lacuna.ErrMalformed) && !errors.Is(err, lacuna.ErrTooLarge) && !errors.Is(err, lacuna.ErrUnsupported) {
		t.Errorf("%s: the error %v is of no known kind", name, err)
	}
}
