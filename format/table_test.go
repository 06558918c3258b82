package format_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/testkit/tabletest"
)

func TestTablesOfEachTextFormat(t *testing.T) {
	for _, c := range []struct {
		name, content, want string
		opts                []lacuna.Option
	}{
		{"a.txt", "a,b \n\n c\n\n", "text 0@1|a,b 2@3| c 4", nil},
		{"a", "", "text 0", nil},
		{"a.csv", "id,name\n", "id|name 0", nil},
		{"a.csv", "People\n\nid;name\n007;\"a\nb\"\n;\n8\n9;c\n1;d\n", "id|name 0@4|007|a\nb 2@7|8| 3@8|9|c 4@9|1|d 5", nil},
		{"a.csv", "Name,\nid,name\n1,a\n", "id|name 0@3|1|a 1", []lacuna.Option{format.NeedColumns("name")}},
		{"a.txt", "x\ty\nid\tname\n1\tZ\xfc\n", "id|name 0@3|1|Zü 1", []lacuna.Option{format.NeedColumns("", "ID"), format.Encoding("latin1")}},
		{"a.xls", "id\tname\n1\ta\n", "id|name 0@2|1|a 1", []lacuna.Option{format.NeedColumns("id")}},
		{
			"a.jsonl", `{"_id": 12345678901234567890, "text": "a\n\u00e9"}` + "\n\n" + `{"m": {"k": [1]}, "_id": "x", "text": null}` + "\r\n\n",
			`_id|text|m 0@1|12345678901234567890|a` + "\n" + `é| 2@3|x||{"k": [1]} 4`, nil,
		},
	} {
		if got, err := tabletest.Show(format.DecodeTable(t.Context(), strings.NewReader(c.content), c.name, c.opts...)); got != c.want || err != nil {
			t.Errorf("%q: got %q and %v, want %q", c.content, got, err, c.want)
		}
	}
}

func TestABadTableIsRefusedWithItsCause(t *testing.T) {
	long := strings.Repeat(`{"id": 1}`+"\n", 10_001)
	for _, c := range []struct {
		name, content, cause string
		kind                 error
	}{
		{"a.csv", "key,name\n1,a\n", `a.csv: there is no column "id": line 1 has "key", "name"`, lacuna.ErrInvalid},
		{"a.csv", "id,id\n1,a\n", "two columns", lacuna.ErrMalformed},
		{"a.csv", "id,b\n1,a\n2,\xff\n", "line 3", lacuna.ErrMalformed},
		{"a.tsv", "", "empty", lacuna.ErrMalformed},
		{"a.jsonl", `{"_id": 1}`, `has "_id"`, lacuna.ErrInvalid},
		{"a.jsonl", `{"id": 1, "id": 2}`, "twice", lacuna.ErrMalformed},
		{"a.jsonl", long + `{"id": "a`, "line 10002: the line is not JSON", lacuna.ErrMalformed},
		{"a.json", `[{"id": 1}]`, "object on each line", lacuna.ErrMalformed},
		{"a.xls", "\xd0\xcf\x11\xe0\xa1\xb1", "save it as .xlsx", lacuna.ErrUnsupported},
		{"a.xlsx", "PK", `import _ "github.com/lacuna-sparse/lacuna/format/xlsx"`, lacuna.ErrUnsupported},
		{"a.parquet", "PAR1", `import _ "github.com/lacuna-sparse/lacuna/format/parquet"`, lacuna.ErrUnsupported},
	} {
		_, err := tabletest.Show(format.DecodeTable(t.Context(), strings.NewReader(c.content), c.name, format.NeedColumns("id")))
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.40q: got %v, want %v that says %s", c.content, err, c.kind, c.cause)
		}
	}
}

func TestATableReportsBytesAndStopsWhenCancelled(t *testing.T) {
	content := "a,b\n" + strings.Repeat("1,2\n", 50_000)
	path := putFile(t, "a.csv", content)
	var done, total int64
	_, err := tabletest.Show(format.OpenTable(t.Context(), putFile(t, "b.csv", content[:8]), lacuna.Progress(func(d, n int64) { done, total = d, n })))
	if err != nil || done != 8 || total != 8 {
		t.Errorf("got %d of %d bytes, and %v", done, total, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	table, err := format.OpenTable(ctx, path)
	cancel()
	if _, err = tabletest.Show(table, err); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAWrittenTableReadsBack(t *testing.T) {
	for _, name := range []string{"a.csv", "a.tsv.gz", "a.jsonl"} {
		tabletest.RoundTrip(t, name)
	}
}

func TestOnlyTheirPackagesLinkExcelAndParquet(t *testing.T) {
	const libraries = `{{if ne .Name "main"}}{{.ImportPath}} {{.Deps}}{{end}}`
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", libraries, "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for library, want := range map[string]string{"xuri/excelize": "format/xlsx", "parquet-go": "format/parquet"} {
		var got []string
		for line := range strings.Lines(string(listing)) {
			if name, deps, _ := strings.Cut(line, " "); strings.Contains(deps, library) {
				got = append(got, strings.TrimPrefix(name, "github.com/lacuna-sparse/lacuna/"))
			}
		}
		if !slices.Equal(got, []string{want}) {
			t.Errorf("%s is linked by %q, want only %s", library, got, want)
		}
	}
}

func TestABadRowLeavesTheOldTable(t *testing.T) {
	path := putFile(t, "a.csv", "old")
	for cause, cells := range map[string][]any{"2 cells": {"a", 1}, `column "n"`: {"a", 1.5, 1.5}, "UTF-8": {"\xff", 1, 1.5}} {
		err := format.WriteTable(t.Context(), path, tabletest.Columns, func(emit func(...any) error) error {
			_ = emit(cells...) // Even a producer that takes no notice.
			return nil
		})
		if old, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), cause) || string(old) != "old" {
			t.Errorf("got %v and the file %q, want an error that says %s", err, old, cause)
		}
	}
}

func TestRepeatedStringsShareTheirBytes(t *testing.T) {
	const pairs = 20_000
	list, err := format.DecodeStrings(t.Context(), strings.NewReader(strings.Repeat("Acme\n\n", pairs)+"Zeta"), "a.txt")
	if err != nil || !slices.Equal(list.Texts, append(slices.Repeat([]string{"Acme", ""}, pairs), "Zeta")) {
		t.Fatalf("the strings differ, or %v", err)
	}
	if unsafe.StringData(list.Texts[2*pairs-2]) != unsafe.StringData(list.Texts[2*pairs-4]) {
		t.Error("a repeat has bytes of its own")
	}
}

func FuzzTables(f *testing.F) {
	f.Add("Title\nid,name\n1,\"a\nb\"\n\n2,c")
	f.Add(`{"id": 1, "m": [{"a": "\""}]}` + "\n\n{}")
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"a.txt", "a.csv", "a.tsv", "a.jsonl"} {
			tabletest.Survive(t, name, []byte(content))
		}
	})
}
