package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
)

func TestATableIsOpenedByTheFlagsOfItsInput(t *testing.T) {
	var notes strings.Builder
	a := newApp(strings.NewReader("name\nkey!name!city\n7!Z\xfcrich!x\n"), nil, &notes)
	f := &tableFlags{ids: []string{"id", "key"}, encodings: perInput{"utf-8", "latin1"}, delimiters: perInput{"!"}}
	table, err := a.openTable(t.Context(), "reading", f, []string{"a.csv", standard}, 1, "name")
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	if !table.Next() || table.Cell(1) != "Zürich" || table.Line() != 3 || notes.Len() > 0 {
		t.Errorf("got %q on line %d, and the notes %q", table.Cell(1), table.Line(), &notes)
	}
}

func TestColumnsLineUpBeyondTheFittedRows(t *testing.T) {
	var got strings.Builder
	err := printTable(&got, []format.Column{{Name: "id"}, {Name: "n"}}, table.Printed, func(emit func(...any) error) (err error) {
		for row := 0; row <= rowsFitted && err == nil; row++ {
			err = emit("東京", row)
		}
		return err
	})
	if err != nil || !strings.HasPrefix(got.String(), "id    n\n東京  0\n") || !strings.HasSuffix(got.String(), fmt.Sprintf("\n東京  %d\n", rowsFitted)) {
		t.Errorf("got %.40q and %v", &got, err)
	}
}
