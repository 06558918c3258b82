package atomicfile_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/io/atomicfile"
)

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func oldFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte("old"), 0o600))
	return path
}

func wantAlone(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	files, _ := os.ReadDir(filepath.Dir(path))
	if err != nil || string(got) != want || len(files) != 1 {
		t.Errorf("got %q (error %v) among %v, want %q alone", got, err, files, want)
	}
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits and no /dev/fd")
	}
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	path, failure := oldFile(t), errors.New("failure")
	ctx, cancel := context.WithCancel(t.Context())
	if err := atomicfile.Write(ctx, path, func(w io.Writer) error {
		return errors.Join(writeNew(w), failure)
	}); !errors.Is(err, failure) {
		t.Errorf("got the error %v", err)
	}
	func() {
		defer func() { _ = recover() }()
		_ = atomicfile.Write(ctx, path, func(io.Writer) error { panic(failure) })
	}()
	if err := atomicfile.Write(ctx, path, func(w io.Writer) error {
		cancel()
		return writeNew(w)
	}); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
	wantAlone(t, path, "old")
}

func TestErrorNamesTheTarget(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "file")
	err := atomicfile.Write(t.Context(), path, writeNew)
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("got the error %v", err)
	}
}

func TestPermissionsAndLinksAreKept(t *testing.T) {
	needUnix(t)
	path, link := oldFile(t), filepath.Join(t.TempDir(), "link")
	relative, err := filepath.Rel(filepath.Dir(link), path)
	check(t, err, os.Chmod(path, 0o662), os.Symlink(relative, link), atomicfile.Write(t.Context(), link, writeNew))
	wantAlone(t, path, "new")
	if stat, err := os.Stat(path); err != nil || stat.Mode().Perm() != 0o662 {
		t.Errorf("got %v and the error %v", stat, err)
	}
	check(t, os.Remove(path), atomicfile.Write(t.Context(), link, writeNew))
	wantAlone(t, path, "new")
}

func TestDescriptorsAreWrittenDirectly(t *testing.T) {
	needUnix(t)
	path := oldFile(t)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	r, w, errOfPipe := os.Pipe()
	check(t, err, errOfPipe)
	defer r.Close()
	for _, open := range []*os.File{file, w} {
		check(t, atomicfile.Write(t.Context(), fmt.Sprint("/dev/fd/", open.Fd()), writeNew), open.Close())
	}
	wantAlone(t, path, "oldnew")
	if got, err := io.ReadAll(r); err != nil || string(got) != "new" {
		t.Errorf("the pipe gave %q and the error %v", got, err)
	}
}

func TestBatchReplacesNothingBeforeCommit(t *testing.T) {
	first, second := oldFile(t), oldFile(t)
	var b atomicfile.Batch
	check(t, b.Write(t.Context(), first, writeNew), b.Write(t.Context(), second, writeNew))
	b.Discard()
	wantAlone(t, first, "old")
	wantAlone(t, second, "old")
	check(t, b.Write(t.Context(), first, writeNew), b.Write(t.Context(), second, writeNew), b.Commit())
	wantAlone(t, first, "new")
	wantAlone(t, second, "new")
}

func TestFailedRenameKeepsEarlierFiles(t *testing.T) {
	first, second := oldFile(t), filepath.Join(t.TempDir(), "file")
	var b atomicfile.Batch
	check(t, b.Write(t.Context(), first, writeNew), b.Write(t.Context(), second, writeNew), os.Mkdir(second, 0o700))
	if err := b.Commit(); err == nil || !strings.Contains(err.Error(), second) || strings.Contains(err.Error(), ".tmp") {
		t.Errorf("got the error %v", err)
	}
	wantAlone(t, first, "old")
}
