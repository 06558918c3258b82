package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"
)

// The rule for how often to repeat is that of peers/peers.py.
const (
	budget           = 700 * time.Millisecond
	longRun          = 3 * time.Second // a longer run is timed once
	minRuns, maxRuns = 3, 1000
)

// A trial is work to be timed, with all that is not timed already done.
type trial struct {
	name string
	// run does the work once. The check that it returns keeps the result alive;
	// nothing else does, so a run's garbage is collected during the next ones.
	run func() (check func() error, err error)
	// A trial of the machine reports its best rate, amount a second, in unit.
	unit   string
	amount float64
	runs   int
}

func newTrial[R any](work func() (R, error), check func(R) error) *trial {
	return &trial{run: func() (func() error, error) {
		result, err := work()
		return func() error { return check(result) }, err
	}}
}

// warmUp runs the trial once, checks the result, and settles how often to repeat.
func (t *trial) warmUp() error {
	start := time.Now()
	check, err := t.run()
	took := time.Since(start)
	if err != nil {
		return err
	}
	if err := check(); err != nil {
		return fmt.Errorf("wrong result: %w", err)
	}
	if t.runs = 1; took <= longRun {
		t.runs = min(max(int(budget/max(took, 1)), minRuns), maxRuns)
	}
	runtime.GC() // The garbage of preparing and checking is not the library's.
	return nil
}

func (t *trial) repeat() ([]time.Duration, error) {
	times := make([]time.Duration, t.runs)
	for i := range times {
		start := time.Now()
		if _, err := t.run(); err != nil {
			return nil, err
		}
		times[i] = time.Since(start)
	}
	return times, nil
}

// line returns what is printed for the given times.
func (t *trial) line(times []time.Duration) string {
	slices.Sort(times)
	if t.unit != "" {
		return fmt.Sprintf("%s\t%s\t%.1f", t.name, t.unit, t.amount/times[0].Seconds())
	}
	median := (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	return fmt.Sprintf("%s\tlacuna\t%.9f", t.name, median.Seconds())
}
