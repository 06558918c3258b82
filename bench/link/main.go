// Command link times the linking of two tables of generated people, with no blocking,
// and reports its peak memory and its accuracy.
//
//	go run ./bench/link --rows 1000000
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/lacuna-sparse/lacuna/internal/testkit/people"
	"github.com/lacuna-sparse/lacuna/link"
)

func main() {
	rows := flag.Int("rows", 1_000_000, "the `number` of people in each table")
	share := flag.Float64("share", 0.8, "the `part` of them that are in both")
	profile := flag.String("cpuprofile", "", "write a profile to `file`")
	flag.Parse()
	if flag.NArg() > 0 || *rows < 1 || !(0 <= *share && *share <= 1) {
		flag.Usage()
		os.Exit(2)
	}
	debug.SetGCPercent(20) // as lacuna link does
	if err := benchmark(os.Stdout, *rows, *share, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "link:", err)
		os.Exit(1)
	}
}

func benchmark(out io.Writer, rows int, share float64, profile string) error {
	left, right, truth := people.New(1).Tables(rows, int(share*float64(rows)))
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	start := time.Now()
	found, err := link.Tables(context.Background(), link.Table{Columns: people.Columns, Rows: left},
		link.Table{Columns: people.Columns, Rows: right}, link.On(people.Columns...), link.OneToOne())
	if err != nil {
		return err
	}
	took, peak := time.Since(start), peakMemory()
	runtime.KeepAlive([2][][]string{left, right}) // A caller goes on to use its tables.
	a := found.Accuracy(truth)
	_, err = fmt.Fprintf(out, "rows\t%d\nseconds\t%.1f\npeak memory\t%s\nthreshold\t%.2f\nprecision\t%.4f\nrecall\t%.4f\nF1\t%.4f\n",
		rows, took.Seconds(), peak, found.Threshold, a.Precision(), a.Recall(), a.F1())
	return err
}

// peakMemory returns the most that the process has held, the tables included, where Linux tells.
func peakMemory() string {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return "unknown"
	}
	return fmt.Sprintf("%d MB", kibibytes<<10/1e6)
}
