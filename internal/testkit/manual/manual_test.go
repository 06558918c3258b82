package manual_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/manual"
)

var (
	hyperlink   = regexp.MustCompile(`\]\(([^):]+)\)|src="([^":]+)"`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	pages, anchors := manual.Pages(t), map[string]bool{}
	for _, page := range pages {
		for _, title := range heading.FindAllStringSubmatch(page.Prose(), -1) {
			words := punctuation.ReplaceAllString(strings.ToLower(title[1]), "")
			anchors[page.Path+"#"+strings.ReplaceAll(words, " ", "-")] = true
		}
	}
	for _, page := range pages {
		for _, found := range hyperlink.FindAllStringSubmatch(page.Prose(), -1) {
			target := found[1] + found[2]
			if !strings.ContainsAny(target, "./#") {
				continue // a call such as Cast[U](ctx, m)
			}
			file, anchor, _ := strings.Cut(target, "#")
			if file == "" {
				file = path.Base(page.Path)
			}
			file = path.Join(path.Dir(page.Path), file)
			if _, err := os.Stat(filepath.Join(manual.Root, file)); err != nil || anchor != "" && !anchors[file+"#"+anchor] {
				t.Errorf("%s links to %s, which is not there", page.Path, target)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	const indexPath = "docs/README.md"
	index, err := os.ReadFile(filepath.Join(manual.Root, indexPath))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range manual.Pages(t) {
		name, inDocs := strings.CutPrefix(page.Path, "docs/")
		if inDocs && page.Path != indexPath && !strings.Contains(string(index), "("+name+")") {
			t.Errorf("%s does not link to %s", indexPath, page.Path)
		}
	}
}

// statements returns the lines of Go without their comments and spacing.
func statements(lines []string) (kept []string) {
	for _, line := range lines {
		line, _, _ = strings.Cut(" "+strings.TrimSpace(line), " //")
		if words := strings.Fields(line); len(words) > 0 {
			kept = append(kept, strings.Join(words, " "))
		}
	}
	return kept
}

// holds reports whether the source has the sample's lines in their order. Checks may stand between them.
func holds(source, sample []string) bool {
	for _, line := range sample {
		at := slices.Index(source, line)
		if at < 0 {
			return false
		}
		source = source[at+1:]
	}
	return true
}

// The command's tests run the shell samples.
func TestEveryGoSampleStandsInATest(t *testing.T) {
	var sources [][]string
	for _, name := range []string{
		"example_test.go", "internal/testkit/manual/samples_test.go", "cuda/example_test.go", "cluster/example_test.go",
	} {
		text, err := os.ReadFile(filepath.Join(manual.Root, name))
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, statements(strings.Split(string(text), "\n")))
	}
	for _, page := range manual.Pages(t) {
		for _, sample := range page.Samples() {
			stands := func(source []string) bool { return holds(source, statements(sample.Lines)) }
			if sample.Language == "go" && !slices.ContainsFunc(sources, stands) {
				t.Errorf("%s: no test runs this sample; copy it to samples_test.go", sample.Place)
			}
		}
	}
}
