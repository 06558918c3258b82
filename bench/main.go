// Command bench times Lacuna's public calls, and checks their results against
// plain loops. README.md lists the cases.
//
//	go run ./bench --data data --case knn/cities/cosine
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"

	"github.com/lacuna-sparse/lacuna/cuda"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/gpu/deviceflag"
)

func main() {
	var cases []string
	flag.Func("case", "time `OP/MATRIX[/ARGUMENT]`; may be repeated", func(name string) error {
		cases = append(cases, name)
		return nil
	})
	data := flag.String("data", "data", "the `folder` that holds MATRIX.npz")
	profile := flag.String("cpuprofile", "", "write a profile of the timed runs to `file`")
	threads := flag.Int("threads", 0, "use `n` threads (default: every core)")
	var where deviceflag.Flag
	flag.Var(&where, "device", "compute on `device`: cpu, cuda or cuda:N")
	flag.Parse()
	if len(cases) == 0 || flag.NArg() > 0 || *threads < 0 {
		flag.Usage()
		os.Exit(2)
	}
	runtime.GOMAXPROCS(*threads) // 0 changes nothing
	d, err := where.Open(cuda.Open)
	if err == nil {
		err = benchmark(os.Stdout, d, *data, cases, *profile)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// benchmark prints a line for each case.
func benchmark(out io.Writer, d device.Device, data string, cases []string, profile string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp("", "lacuna-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	var waiting []*trial
	for _, name := range cases {
		trials, err := prepare(ctx, d, name, data, scratch)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if profile != "" { // A profile cannot pause, so all preparation comes first.
			waiting = append(waiting, trials...)
		} else if err := report(out, trials); err != nil {
			return err
		}
	}
	if profile == "" {
		return nil
	}
	file, err := os.Create(profile)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = report(out, waiting)
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

func report(out io.Writer, trials []*trial) error {
	for _, t := range trials {
		times, err := t.repeat()
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		if _, err := fmt.Fprintln(out, t.line(times)); err != nil {
			return err
		}
	}
	return nil
}
