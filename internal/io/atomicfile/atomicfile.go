// Package atomicfile writes a file so that it is replaced whole or not at all.
package atomicfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// mostLinks bounds a chain of symbolic links, as the systems themselves do.
const mostLinks = 40

// Write gives write a temporary file beside path, and renames it to path if
// write succeeds and ctx is not cancelled. Otherwise, and on a panic, nothing is
// left behind and an old file stays as it was. The file is synced before the
// rename and its folder after it, so a loss of power leaves one or the other.
//
// A replaced file keeps its permissions and, where that is allowed, its owner
// and group. A symbolic link keeps pointing to it. Devices, pipes and open
// descriptors such as /dev/stdout cannot be replaced, so they are written
// directly. The writer is not buffered.
func Write(ctx context.Context, path string, write func(io.Writer) error) error {
	var b Batch
	if err := b.Write(ctx, path, write); err != nil {
		return err
	}
	return b.Commit()
}

// A Batch is files that belong together: none is replaced until all are written.
// The zero value is an empty batch.
type Batch struct{ files []staged }

// staged is a temporary file that is to replace target, to which path leads.
type staged struct{ path, target, temporary string }

// Write is the function [Write] without the rename, which is left to Commit.
func (b *Batch) Write(ctx context.Context, path string, write func(io.Writer) error) error {
	return b.stage(ctx, path, ".lacuna-"+rand.Text()[:12]+".tmp", write)
}

// stage writes under a temporary name, in the folder where path leads.
func (b *Batch) stage(ctx context.Context, path, temporary string, write func(io.Writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target, isDescriptor := follow(path)
	if old != nil && (isDescriptor || !old.Mode().IsRegular()) {
		return writeDirectly(path, write)
	}
	if old != nil {
		// A rename would replace even a file that is protected from writing.
		if err := writeDirectly(path, func(io.Writer) error { return nil }); err != nil {
			return err
		}
	}
	folder, _ := filepath.Split(target)
	file := staged{path, target, folder + temporary}
	err = create(ctx, file.temporary, old, write)
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == file.temporary {
		return &fs.PathError{Op: failure.Op, Path: path, Err: failure.Err}
	}
	if err == nil {
		b.files = append(b.files, file)
	}
	return err
}

// Commit gives the files their names, from the last to the first, and empties
// the batch. If a rename fails, the rest are discarded.
func (b *Batch) Commit() error {
	defer b.Discard()
	for i, file := range slices.Backward(b.files) {
		if err := os.Rename(file.temporary, file.target); err != nil {
			return &fs.PathError{Op: "replace", Path: file.path, Err: errors.Unwrap(err)}
		}
		b.files = b.files[:i]
		if err := syncFolderOf(file.target); err != nil {
			return &fs.PathError{Op: "sync", Path: file.path, Err: errors.Unwrap(err)}
		}
	}
	return nil
}

func syncFolderOf(path string) error {
	name, _ := filepath.Split(path)
	folder, err := os.Open(name + ".")
	if err == nil {
		defer folder.Close()
		err = flush(folder)
	}
	// A folder may be writable and not readable, and Windows syncs none.
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// flush syncs a file, which is no error on the file systems that cannot.
func flush(file *os.File) error {
	if err := file.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// Discard removes the temporary files and empties the batch.
func (b *Batch) Discard() {
	for _, file := range b.files {
		_ = os.Remove(file.temporary) // What led here is the error to tell.
	}
	b.files = nil
}

// follow returns the end of a chain of links, which need not exist, and whether
// the chain passes through one of the process's open descriptors.
func follow(path string) (target string, isDescriptor bool) {
	for range mostLinks {
		// Split, since cleaning "link/.." would name another folder.
		folder, _ := filepath.Split(path)
		if actual, _ := filepath.EvalSymlinks(folder); actual == "/dev/fd" ||
			strings.HasPrefix(actual, "/proc/") && strings.HasSuffix(actual, "/fd") {
			return path, true
		}
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = next; !filepath.IsAbs(next) {
			path = folder + next
		}
	}
	return path, false
}

func writeDirectly(path string, write func(io.Writer) error) error {
	// Appending keeps what a shell's >> has promised to keep.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	return file.Close()
}

// create leaves a whole file, or none.
func create(ctx context.Context, temporary string, old fs.FileInfo, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	whole := false
	defer func() {
		if !whole {
			_ = os.Remove(temporary) // What led here is the error to tell.
		}
	}()
	defer file.Close()
	if old != nil {
		keepOwner(file, old)
		_ = file.Chmod(mode) // Undoes the umask. Some file systems have no permissions.
	}
	if err := whileWritingBack(file, write); err != nil {
		return err
	}
	if err := cmp.Or(flush(file), file.Close()); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	whole = true
	return nil
}
