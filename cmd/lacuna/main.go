// Lacuna finds nearest neighbours and distances among the rows of sparse
// matrices, and converts, multiplies and shows their files.
//
// Run "lacuna help" for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		// The collector must get to work before the system's limit is reached.
		debug.SetMemoryLimit(int64(memory.Room()))
	}
	signal.Ignore(syscall.SIGPIPE)
	stops := make(chan os.Signal, 1)
	for _, stop := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(stop) { // As under nohup, or in a script's background.
			signal.Notify(stops, stop)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var caught os.Signal
	go func() {
		caught = <-stops
		signal.Stop(stops) // A second Ctrl-C kills at once.
		cancel()
	}()
	code := newApp(os.Stdin, os.Stdout, os.Stderr).run(ctx, os.Args[1:])
	if code == interrupted {
		dieOf(caught)
	}
	os.Exit(code)
}

// dieOf ends the process by a signal, where the system can. A shell stops its
// loop or script for that, but not for a mere exit status.
func dieOf(stop os.Signal) {
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(stop) == nil {
		time.Sleep(time.Second) // Another thread may be the one to take it.
	}
}
