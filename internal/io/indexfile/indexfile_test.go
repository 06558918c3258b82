package indexfile

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/testkit/indextest"
)

var everyCore = call.New(context.Background(), "test", nil)

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

type sample struct {
	Kind     string
	Sections Extents
}

func contentOf(words ...string) Content {
	return func(w *Writer) (any, error) {
		list, err := NewStrings(everyCore, len(words), func(i int) string { return words[i] })
		sections := Sections{}
		list.List("words", sections)
		return sample{Text, w.Add(sections)}, err
	}
}

func wordsOf(f *File) (list *Strings, err error) {
	var m sample
	list, sections := new(Strings), Sections{}
	if list.List("words", sections); f.Manifest(Text, &m) != nil {
		return nil, f.Manifest(Text, &m)
	}
	return list, f.Bind(sections, m.Sections)
}

func encoded(content Content) []byte {
	var file bytes.Buffer
	must(encode(everyCore, &file, content))
	return file.Bytes()
}

func TestTheContainerIsAsTheManualSays(t *testing.T) {
	for _, size := range []int{0, 1, 3900, 3990, pageSize, 3 * pageSize} {
		if file := encoded(contentOf(strings.Repeat("a", size))); !bytes.Equal(indextest.Seal(indextest.Split(file)), file) {
			t.Errorf("a string of %d bytes is sealed otherwise", size)
		}
	}
}

func TestEveryCutAndEveryWrongByteIsFound(t *testing.T) {
	file, write := encoded(contentOf("one", strings.Repeat("a", pageSize), "")), indextest.Writer(t)
	refuses := func(data []byte) bool {
		f, err := Open(write(data))
		if err == nil {
			defer f.Close()
			err = f.Verify(everyCore)
		}
		return errors.Is(err, fault.Malformed) || errors.Is(err, fault.Unsupported)
	}
	for at := range file {
		wrong := slices.Clone(file)
		if wrong[at] ^= 1 << (at % 8); (at < 100 || at > pageSize || at%50 == 0) && (!refuses(file[:at]) || !refuses(wrong)) {
			t.Fatalf("damage at byte %d of %d passes", at, len(file))
		}
	}
	if refuses(file) {
		t.Error("the sound file is refused")
	}
}

func TestOnlyThePagesThatAreReadAreVerified(t *testing.T) {
	file := encoded(contentOf("sound", strings.Repeat("a", 3*pageSize)))
	file[2*pageSize] = 'b'
	f := must(Open(indextest.Writer(t)(file)))
	defer f.Close()
	list := must(wordsOf(f))
	if got := must(list.At(0)); string(got) != "sound" {
		t.Errorf("got %q", got)
	}
	if _, err := list.At(1); !errors.Is(err, fault.Malformed) || !strings.Contains(err.Error(), "byte 8192") {
		t.Errorf("got %v", err)
	}
	_, err := encode(everyCore, new(bytes.Buffer), func(w *Writer) (any, error) { return w.Add(Sections{"copy": &list.bytes}), nil })
	if !errors.Is(err, fault.Malformed) {
		t.Errorf("a copy of the damage: got %v", err)
	}
}

func TestANewerVersionAsksForAnUpgrade(t *testing.T) {
	file := encoded(contentOf())
	file[len(magic)]++
	if _, err := Open(indextest.Writer(t)(file)); !errors.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestNoWriterUndoesAnother(t *testing.T) {
	folder := t.TempDir()
	path, link := filepath.Join(folder, "a"), filepath.Join(folder, "link")
	var first, second Store
	must(0, first.Save(everyCore, path, contentOf("1")))
	if os.Symlink("a", link) != nil {
		link = path
	}
	reader := must(wordsOf(must(second.Open(link))))
	defer second.Free(func() {})
	must(0, first.Save(everyCore, path, contentOf("2")))
	if err := second.Save(everyCore, path, contentOf("3")); !errors.Is(err, fault.Conflict) {
		t.Errorf("got %v, want a conflict", err)
	}
	must(0, first.Save(everyCore, link, contentOf("4")))
	if got := must(reader.At(0)); string(got) != "1" {
		t.Errorf("the reader now sees %q", got)
	}
	if hidden := must(filepath.Glob(filepath.Join(folder, ".*"))); len(hidden) > 0 {
		t.Errorf("%q are left", hidden)
	}
}

func TestFreeWaitsWhileACallRuns(t *testing.T) {
	path := indextest.Writer(t)(encoded(contentOf("word")))
	synctest.Test(t, func(t *testing.T) {
		var s Store
		list, freed := must(wordsOf(must(s.Open(path)))), make(chan bool, 1)
		must(0, s.Enter(everyCore))
		go s.Free(func() { freed <- true })
		if synctest.Wait(); len(freed) > 0 || !errors.Is(s.Enter(everyCore), fault.Freed) {
			t.Error("Free did not wait, or let another call in")
		}
		must(0, s.Paused(func() error { <-freed; synctest.Wait(); return nil }))
		if string(must(list.At(0))) != "word" {
			t.Error("the call lost its file")
		}
		if s.Leave(); s.file != nil {
			t.Error("the file stays open")
		}
	})
}
