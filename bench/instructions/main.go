//go:build linux

// Command instructions counts the instructions that kernels and whole jobs execute in Go and in
// assembly, and prints the tables of docs/internals/arm.md. It runs under qemu-aarch64 with the
// plugin counter.c, which this builds and loads:
//
//	.ci/run instructions
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// The scheduler may interrupt any work, which shows in a kernel's count but not in a job's.
const kernelRuns = 5

// A trial makes its data at the level in use, and returns the work that is counted.
type trial struct {
	name    string
	prepare func() (work func())
}

func main() {
	runtime.LockOSThread() // Only this thread is counted, and so it does all the work.
	runtime.GOMAXPROCS(1)
	c := newCounter()

	fmt.Println("| Kernel | Go | NEON | Ratio | Ratio in `float64` |\n|---|--:|--:|--:|--:|")
	doubles := typedKernels[float64]()
	for i, t := range typedKernels[float32]() {
		_, ratio := c.compare(doubles[i], kernelRuns)
		c.printRow(t, kernelRuns, 1, fmt.Sprintf(" %.2f |", ratio))
	}
	for _, t := range otherKernels() {
		c.printRow(t, kernelRuns, 1, " |")
	}
	fmt.Println("\n| Job | Go, millions | NEON, millions | Ratio |\n|---|--:|--:|--:|")
	for _, t := range jobs() {
		c.printRow(t, 1, 1e6, "")
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A counter is the pipe through which the plugin answers.
type counter struct{ answers, plugin *os.File }

func newCounter() counter {
	answers, plugin, err := os.Pipe()
	check(err)
	return counter{answers, plugin}
}

// count returns the instructions of some work, with the few dozen of asking for them.
func (c counter) count(work func()) uint64 {
	file, collecting := c.plugin.Fd(), debug.SetGCPercent(-1)
	_, _, _ = syscall.RawSyscall(syscall.SYS_GETPPID, file, 0, 0)
	work()
	_, _, _ = syscall.RawSyscall(syscall.SYS_GETPPID, file, 0, 0)
	debug.SetGCPercent(collecting)
	var counts [2]uint64
	check(c.answers.SetReadDeadline(time.Now().Add(time.Minute)))
	if err := binary.Read(c.answers, binary.NativeEndian, &counts); err != nil {
		log.Fatal("the emulator's plugin did not answer: ", err)
	}
	return counts[1] - counts[0]
}

// compare returns the least counts of some runs in Go and in assembly, and their ratio.
func (c counter) compare(t trial, runs int) (counts [2]float64, ratio float64) {
	for i, level := range []kernel.Level{kernel.Go, kernel.Supported()} {
		kernel.Use(level)
		counts[i] = math.Inf(1)
		for range runs {
			counts[i] = min(counts[i], float64(c.count(t.prepare())))
		}
	}
	return counts, counts[1] / counts[0]
}

func (c counter) printRow(t trial, runs int, unit float64, rest string) {
	counts, ratio := c.compare(t, runs)
	fmt.Printf("| %s | %.0f | %.0f | %.2f |%s\n", t.name, counts[0]/unit, counts[1]/unit, ratio, rest)
}
