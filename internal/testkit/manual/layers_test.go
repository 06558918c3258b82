package manual_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/manual"
)

const module = "github.com/lacuna-sparse/lacuna"

// foldersOf returns the row of each folder in the first column of the table under a header.
func foldersOf(t *testing.T, header string) map[string]int {
	page, err := fs.ReadFile(os.DirFS(manual.Root), "docs/architecture.md")
	_, table, found := strings.Cut(strings.ReplaceAll(string(page), "\r", ""), "\n| "+header+" |")
	if err != nil || !found {
		t.Fatalf("the architecture has no table of %s (error %v)", header, err)
	}
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]int{}
	for row, line := range strings.Split(table, "\n")[1:] {
		for _, name := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
			rows[name[1]] = row
		}
	}
	return rows
}

func TestImportsPointDownTheTableOfLayers(t *testing.T) {
	rows, used, root := foldersOf(t, "Folder"), map[string]bool{}, os.DirFS(manual.Root)
	layerOf := func(folder string) string {
		for layer := folder; ; layer = path.Dir(layer) {
			if _, ok := rows[layer]; ok && (layer != "." || folder == ".") {
				return layer
			} else if layer == "." {
				t.Fatalf("the table lacks %s", folder)
			}
		}
	}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(manual.Root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := layerOf(path.Dir(name))
		used[from] = true
		for _, spec := range file.Imports {
			if folder, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ok {
				if to := layerOf(path.Join(".", folder)); to != from && rows[to] <= rows[from] {
					t.Errorf("%s imports %s, which is not below it", name, spec.Path.Value)
				}
			}
		}
		return nil
	})
	if err != nil || len(used) != len(rows) {
		t.Errorf("the table has %v, and the code %v (error %v)", rows, used, err)
	}
}

func TestTheArchitectureNamesEveryEngine(t *testing.T) {
	named := foldersOf(t, "In `internal/engine`")
	engines, err := fs.ReadDir(os.DirFS(manual.Root), "internal/engine")
	for _, engine := range engines {
		if _, ok := named[engine.Name()]; !ok {
			t.Errorf("it lacks %s", engine.Name())
		}
	}
	if err != nil || len(named) != len(engines) {
		t.Errorf("it names %d of %d engines (error %v)", len(named), len(engines), err)
	}
}
