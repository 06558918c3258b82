// Package manual reads the project's docs for the tests that keep them true.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Root is the repository: the nearest folder with the manual, from where the test starts.
var Root = findRoot()

func findRoot() string {
	folder, _ := os.Getwd() // Pages reports a folder without the manual.
	for folder != filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "docs", "README.md")); err == nil {
			break
		}
		folder = filepath.Dir(folder)
	}
	return folder
}

// A Page is a Markdown file.
type Page struct{ Path, Text string }

// Pages returns the README files, CONTRIBUTING.md and the pages under docs.
func Pages(t testing.TB) (pages []Page) {
	t.Helper()
	root := os.DirFS(Root)
	for _, pattern := range []string{"README.md", "CONTRIBUTING.md", "bench/*.md", "data/*.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := fs.Glob(root, pattern)
		if len(paths) == 0 {
			t.Fatalf("no page matches %s (error %v)", pattern, err)
		}
		for _, path := range paths {
			text, err := fs.ReadFile(root, path)
			if err != nil {
				t.Fatal(err)
			}
			pages = append(pages, Page{path, strings.ReplaceAll(string(text), "\r\n", "\n")})
		}
	}
	return pages
}

// A Sample is a fenced block of a page.
type Sample struct {
	Place    string // the page and line
	Caption  string // the last line of text before it
	Language string
	Lines    []string
}

var fenced = regexp.MustCompile("(?m)^```(\\w+)\n((?s).*?)\n```$")

// Samples returns the page's fenced blocks.
func (p Page) Samples() (samples []Sample) {
	for _, at := range fenced.FindAllStringSubmatchIndex(p.Text, -1) {
		before := p.Text[:at[0]]
		prose := strings.TrimSpace(before)
		samples = append(samples, Sample{
			Place:    fmt.Sprintf("%s:%d", p.Path, strings.Count(before, "\n")+1),
			Caption:  prose[strings.LastIndex(prose, "\n")+1:],
			Language: p.Text[at[2]:at[3]],
			Lines:    strings.Split(p.Text[at[4]:at[5]], "\n"),
		})
	}
	return samples
}

// Prose returns the page without its fenced blocks.
func (p Page) Prose() string { return fenced.ReplaceAllString(p.Text, "") }

// Tables returns the CSV files that the page shows under their names.
func (p Page) Tables() map[string]string {
	tables := map[string]string{}
	for _, sample := range p.Samples() {
		if sample.Language == "csv" {
			tables[strings.Trim(sample.Caption, "`:")] = strings.Join(sample.Lines, "\n") + "\n"
		}
	}
	return tables
}
