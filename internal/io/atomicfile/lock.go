package atomicfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A Lock is the sole right, among the processes that ask for it, to replace a file. The
// system takes it back from one that dies.
type Lock struct {
	path, hidden string // hidden is the start of the names of the lock and of the temporary file
	lock         *flock.Flock
}

// Acquire waits for the lock on a file, which need not exist.
func Acquire(ctx context.Context, path string) (*Lock, error) {
	const pause = 10 * time.Millisecond
	target, _ := follow(path)
	folder, name := filepath.Split(target)
	l := &Lock{path: path, hidden: folder + "." + shortened(name)}
	for {
		l.lock = flock.New(l.hidden+".lock", flock.SetPermissions(0o666))
		if _, err := l.lock.TryLockContext(ctx, pause); err != nil {
			if failure, ok := errors.AsType[*fs.PathError](err); ok {
				return nil, &fs.PathError{Op: "write", Path: path, Err: failure.Err}
			}
			return nil, err
		}
		// The last holder removes the lock's file, and a lock on a removed one excludes nobody.
		held, _ := l.lock.Stat()
		if named, err := os.Stat(l.lock.Path()); err == nil && os.SameFile(held, named) {
			return l, nil
		}
		if err := l.lock.Unlock(); err != nil {
			return nil, err
		}
	}
}

// shortened leaves room for a few more bytes in a name, which has at most 255. Files whose
// names begin alike for so long share a lock, and so only take turns.
func shortened(name string) string {
	const longest = 240
	if len(name) <= longest {
		return name
	}
	return strings.ToValidUTF8(name[:longest], "")
}

// Write is the function [Write] for the locked file. It also clears away what a killed writer left.
func (l *Lock) Write(ctx context.Context, write func(io.Writer) error) error {
	_ = os.Remove(l.hidden + ".tmp") // If it stays, creating it says why.
	var b Batch
	if err := b.stage(ctx, l.path, filepath.Base(l.hidden)+".tmp", write); err != nil {
		return err
	}
	return b.Commit()
}

// Release gives the lock back.
func (l *Lock) Release() {
	_ = os.Remove(l.lock.Path()) // A file that stays does no harm.
	_ = l.lock.Unlock()          // It ends with the process at the latest.
}
