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

	"github.com/lacuna-sparse/lacuna/internal/memory"
)

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		// The collector must get to work before the system's limit is reached.
		debug.SetMemoryLimit(int64(memory.Limit() / 8 * 7))
	}
	signal.Ignore(syscall.SIGPIPE)
	stops := []os.Signal{syscall.SIGTERM}
	for _, stop := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(stop) { // As under nohup, or in a script's background.
			stops = append(stops, stop)
		}
	}
	ctx, restore := signal.NotifyContext(context.Background(), stops...)
	context.AfterFunc(ctx, restore) // A second Ctrl-C kills at once.
	os.Exit(newApp(os.Stdin, os.Stdout, os.Stderr).run(ctx, os.Args[1:]))
}
