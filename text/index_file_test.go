package text_test

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/indextest"
	"github.com/lacuna-sparse/lacuna/text"
)

// specimen is the index in testdata/text-1.lacuna, or without its bulk a small one. It has two segments, a deleted
// document, a bitmap and a count above 255.
func specimen(t testing.TB, bulk int) *text.Index {
	ctx := t.Context()
	index := indexOf(t, append([]string{
		"Grey herons wait", "The heron's nest", "A gone fox", "Œufs de héron", strings.Repeat("reed ", 300) + "heron",
	}, slices.Repeat([]string{"reeds"}, bulk)...), text.Language("english"))
	must(index.Delete(ctx, []string{"2"}))
	must(0, index.Put(ctx, []text.Document{{ID: "new", Text: "a waiting fox"}}))
	return index
}

func TestVersion1KeepsOpening(t *testing.T) {
	ctx := t.Context()
	index := must(text.OpenIndex(ctx, "testdata/text-1.lacuna"))
	defer index.Free()
	must(0, index.Verify(ctx))
	fresh := specimen(t, 2100)
	for query, first := range map[string]string{"waited": "new", "oeuf": "3", "nesting herons": "1", "reed": "4", "foxes gone": "new"} {
		got, want := must(index.Search(ctx, query, 5)), must(fresh.Search(ctx, query, 5))
		if !sameResults(got, want) || got[0].ID != first {
			t.Errorf("%q: got %v, want %v, with %s first", query, got, want, first)
		}
	}
	if index.Len() != 2105 || index.Language() != "english" {
		t.Errorf("%d documents in %q", index.Len(), index.Language())
	}
}

func TestOpenKeepsTheAnalysisAndNamesWhatIsWrong(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "a.lacuna")
	commas := text.Tokenizer(func(s string) []string { return strings.Split(s, ",") })
	must(0, indexOf(t, []string{"a b,C", "a,b,c"}, commas, text.KeepCase()).Save(ctx, path))
	if got := idsFound(t, must(text.OpenIndex(ctx, path, commas)), "a b,C"); got != "0" {
		t.Errorf("found %q", got)
	}
	for path, want := range map[string]string{
		path: "give it again with text.Tokenizer", "index.go": "is not an index", "testdata": "not a regular file",
		"../distance/testdata/vectors-1.lacuna": "is an index of vectors, not of text",
	} {
		if _, err := text.OpenIndex(ctx, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// tryFile does all that can be done with any file. One that verifies must work, and give what its own copy gives.
func tryFile(t *testing.T, path string) {
	ctx := t.Context()
	index, err := text.OpenIndex(ctx, path)
	if err != nil {
		return
	}
	defer index.Free()
	found, searchErr := index.Search(ctx, "grey heron reed fox", 3)
	_, filterErr := index.Search(ctx, "heron", 3, text.Only([]string{"1", "new"}))
	isSound := index.Verify(ctx) == nil
	_, deleteErr := index.Delete(ctx, []string{"4"}) // It rebuilds the first segment.
	if err := errors.Join(searchErr, filterErr, deleteErr); err != nil && (isSound || !errors.Is(err, lacuna.ErrMalformed)) {
		t.Fatalf("verified: %v; then %v", isSound, err)
	}
	if slices.ContainsFunc(found, func(r text.Result) bool { return !(r.Score > 0) || math.IsInf(r.Score, 0) }) {
		t.Fatalf("found %v", found)
	}
}

func smallFile(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "a.lacuna")
	must(0, specimen(t, 3).Save(t.Context(), path))
	return must(os.ReadFile(path))
}

func TestCraftedIndexesGiveErrors(t *testing.T) {
	write := indextest.Writer(t)
	for _, crafted := range indextest.Crafted(smallFile(t)) {
		tryFile(t, write(crafted))
	}
}

// Give -fuzzminimizetime 1x, or all the time goes into shrinking the first new input.
func FuzzOpenIndex(f *testing.F) {
	sections, manifest := indextest.Split(smallFile(f))
	f.Add(sections, manifest)
	write := indextest.Writer(f)
	f.Fuzz(func(t *testing.T, sections, manifest []byte) { tryFile(t, write(indextest.Seal(sections, manifest))) })
}

func TestConcurrentUpdatesAreAllKept(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "a.lacuna")
	first := indexOf(t, nil)
	must(0, first.Save(ctx, path))
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			must(0, text.UpdateIndex(ctx, path, func(x *text.Index) error {
				return x.Put(ctx, []text.Document{{ID: strconv.Itoa(writer), Text: "word"}})
			}))
		})
	}
	writers.Wait()
	if err := first.Save(ctx, path); !errors.Is(err, lacuna.ErrConflict) {
		t.Errorf("a stale index is saved with %v", err)
	}
	if got := idsFound(t, must(text.OpenIndex(ctx, path)), "word"); got != "0 1 2 3 4 5 6 7" {
		t.Errorf("found %q", got)
	}
}

const writerVariable = "LACUNA_TEST_WRITER"

// Each update adds two documents, and prints the new number once that is safe.
func TestAKilledWriterLeavesTheOldIndexOrTheNew(t *testing.T) {
	ctx := t.Context()
	for path := os.Getenv(writerVariable); path != ""; {
		var count int
		must(0, text.UpdateIndex(ctx, path, func(x *text.Index) error {
			count = x.Len() + 2
			return x.Put(ctx, []text.Document{{ID: strconv.Itoa(count - 2), Text: "added"}, {ID: strconv.Itoa(count - 1), Text: "added"}})
		}))
		fmt.Println(count)
	}
	if os.Getenv("LACUNA_TEST_EXEC") != "" {
		t.Skip("the test's own program cannot be started under an emulator")
	}
	r, texts, folder := rand.New(rand.NewPCG(3, 3)), make([]string, 10_000), t.TempDir()
	for i := range texts {
		texts[i] = prose(r, 20)
	}
	path := filepath.Join(folder, "a.lacuna")
	must(0, indexOf(t, texts).Save(ctx, path))
	for range 40 {
		writer := exec.CommandContext(ctx, must(os.Executable()), "-test.run", "^"+t.Name()+"$")
		writer.Env = append(os.Environ(), writerVariable+"="+path)
		lines := bufio.NewScanner(must(writer.StdoutPipe()))
		must(0, writer.Start())
		lines.Scan()
		start := time.Now()
		lines.Scan()
		time.Sleep(time.Duration(r.Float64() * float64(time.Since(start)))) // anywhere in the next update
		must(0, writer.Process.Kill())
		promised := must(strconv.Atoi(lines.Text()))
		for lines.Scan() {
			promised = must(strconv.Atoi(lines.Text()))
		}
		_ = writer.Wait() // It was killed.
		index := must(text.OpenIndex(ctx, path))
		must(0, index.Verify(ctx))
		if n := index.Len(); n != promised && n != promised+2 || len(must(index.Search(ctx, "added", n))) != n-len(texts) {
			t.Fatalf("%d documents after %d were promised", n, promised)
		}
		index.Free()
	}
	must(0, text.UpdateIndex(ctx, path, func(*text.Index) error { return nil }))
	if left := must(os.ReadDir(folder)); len(left) != 1 {
		t.Errorf("the next writer leaves %v", left)
	}
}

// BenchmarkChurn searches 1,000 documents after rounds that each put 1,000 and delete as many.
func BenchmarkChurn(b *testing.B) {
	for _, rounds := range []int{0, 30, 3000} {
		b.Run(fmt.Sprint("rounds=", rounds), func(b *testing.B) {
			ctx, r := b.Context(), rand.New(rand.NewPCG(1, 1))
			texts := make([]string, 2000)
			for i := range texts {
				texts[i] = prose(r, 20)
			}
			heap := indextest.HeapSince()
			index, order := indexOf(b, texts[:1000]), r.Perm(1000)
			for round := range rounds {
				for part := range slices.Chunk(order, 100) {
					docs, ids := make([]text.Document, len(part)), make([]string, len(part))
					for i, n := range part {
						docs[i], ids[i] = text.Document{ID: strconv.Itoa(1000*(round+1) + n), Text: texts[n]}, strconv.Itoa(1000*round+n)
					}
					must(0, index.Put(ctx, docs))
					must(index.Delete(ctx, ids))
				}
			}
			held := heap()
			for i := 0; b.Loop(); i++ {
				must(index.Search(ctx, texts[1000+i%1000][:12], 10))
			}
			b.ReportMetric(held, "heap-kB")
		})
	}
}
