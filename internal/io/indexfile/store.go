package indexfile

import (
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/io/atomicfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Store ties an index to its files. It keeps the one that the index was opened from
// mapped while calls use it, and knows what each that it read or wrote held then.
// The zero value is that of an index made in memory.
type Store struct {
	mu      sync.Mutex
	idle    sync.Cond
	file    *File
	seals   map[string]seal // by canonical path
	running int             // calls
	paused  int
	freed   bool
}

// Open opens the store's file.
func (s *Store) Open(path string) (_ *File, err error) {
	if s.file, err = Open(path); err == nil {
		s.seals = map[string]seal{canonical(path): s.file.seal}
	}
	return s.file, err
}

// canonical gives the names of one existing file the same spelling.
func canonical(path string) string {
	absolute, _ := filepath.Abs(path) // Without a working folder a relative name opens nothing.
	if actual, err := filepath.EvalSymlinks(absolute); err == nil {
		return actual
	}
	return absolute
}

// Enter begins a call on the index, which Leave must end unless this fails.
func (s *Store) Enter(c call.Call) error {
	if err := c.Wrap(nil); err != nil { // A refused call must change nothing.
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.freed {
		return c.Errorf(fault.Freed, "the index was used after Free")
	}
	s.running++
	return nil
}

// Leave ends a call.
func (s *Store) Leave() { s.count(-1, 0) }

// Paused runs the user's code inside a call. Free does not wait for that, since it
// may be what calls Free, but the file stays mapped until the call ends.
func (s *Store) Paused(run func() error) error {
	s.count(-1, 1)
	defer s.count(1, -1)
	return run()
}

func (s *Store) count(running, paused int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running, s.paused = s.running+running, s.paused+paused; s.freed && s.running == 0 {
		s.idle.Broadcast()
		if s.paused == 0 && s.file != nil {
			s.file.Close()
			s.file = nil
		}
	}
}

// Free refuses new calls, waits for the running ones, and closes the file. In between it
// calls stop, which must end whatever else reads the file.
func (s *Store) Free(stop func()) {
	s.mu.Lock()
	s.freed, s.idle.L = true, &s.mu
	for s.paused++; s.running > 0; {
		s.idle.Wait()
	}
	s.mu.Unlock()
	stop()
	s.count(0, -1)
}

// Verify checks the file, if there is one, against its checksums. A call must be running.
func (s *Store) Verify(c call.Call) error {
	if s.file == nil {
		return nil
	}
	return s.file.Verify(c)
}

// Save writes a file, unless someone else has replaced it since the store last read or wrote it.
// Content is called once it is this writer's turn, so the later of two saves holds the later state.
func (s *Store) Save(c call.Call, path string, content Content) error {
	return Locked(c, path, func(lock *atomicfile.Lock) error {
		s.mu.Lock()
		known, isKnown := s.seals[canonical(path)]
		s.mu.Unlock()
		var now seal
		if isKnown && readAt(path, now[:], -footerSize) && now != known {
			return c.Errorf(fault.Conflict,
				"another writer has replaced %s, and saving would undo that: open it again and repeat the change", path)
		}
		err := lock.Write(c.Context(), func(w io.Writer) (err error) {
			now, err = encode(c, w, content)
			return err
		})
		if err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.seals == nil {
			s.seals = map[string]seal{}
		}
		s.seals[canonical(path)] = now
		return nil
	})
}

// Locked runs a function once no other writer is at work on a file.
func Locked(c call.Call, path string, run func(*atomicfile.Lock) error) error {
	if err := c.Err(); err != nil {
		return err
	}
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return c.Errorf(fault.Invalid, "%s cannot hold an index: it is not a regular file", path)
	}
	lock, err := atomicfile.Acquire(c.Context(), path)
	if err != nil {
		return c.Wrap(err)
	}
	defer lock.Release()
	return c.Wrap(run(lock))
}

// Replace writes a locked file. It calls free before the new file takes the old one's
// place, since Windows replaces none that is mapped.
func Replace(c call.Call, lock *atomicfile.Lock, content Content, free func()) error {
	return lock.Write(c.Context(), func(w io.Writer) error {
		defer free()
		_, err := encode(c, w, content)
		return err
	})
}
