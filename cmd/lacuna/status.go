package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/lacuna-sparse/lacuna/internal/io/table"
)

const (
	barDelay  = time.Second // from the command's start
	barPeriod = 100 * time.Millisecond
	barSteps  = 1000
	barText   = 44 // the characters beside the bar
)

// status owns standard error: the notes, the errors and the progress bar. Work
// only stores its counts and a timer draws them, so a slow terminal slows nothing.
type status struct {
	w      io.Writer
	screen screen
	quiet  bool

	mu     sync.Mutex
	stage  *stage // nil between stages
	timer  *time.Timer
	showAt time.Time
}

type stage struct {
	label       string
	began       time.Time
	done, total atomic.Int64
	bar         *progressbar.ProgressBar // nil until it is drawn
	measured    bool                     // whether bar shows a share, or only spins
}

func newStatus(w io.Writer) *status {
	return &status{w: w, screen: screenOf(w), showAt: time.Now().Add(barDelay)}
}

// note prints a remark, unless the user asked for quiet.
func (s *status) note(message string) {
	if !s.quiet {
		s.say("note: " + message)
	}
}

func (s *status) say(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = table.Printable(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintf(s.w, "lacuna: %s\n", strings.Join(lines, "\n"))
}

// begin ends the last stage of the work and returns where the next one reports,
// which is nil if nobody watches.
func (s *status) begin(label string) func(done, total int64) {
	if s.quiet || !s.screen.isTerminal() {
		return nil
	}
	s.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	next := &stage{label: label, began: time.Now()}
	s.stage, s.timer = next, time.AfterFunc(max(barPeriod, time.Until(s.showAt)), s.draw)
	return func(done, total int64) {
		next.done.Store(done)
		next.total.Store(total)
	}
}

// close takes the bar off the screen until another stage begins.
func (s *status) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.erase(); s.stage != nil {
		s.stage = nil
		s.timer.Stop()
	}
}

func (s *status) erase() {
	if s.stage != nil && s.stage.bar != nil {
		_ = s.stage.bar.Clear() // Progress is not worth an error.
		s.stage.bar = nil
	}
}

func (s *status) draw() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stage == nil {
		return
	}
	s.timer.Reset(barPeriod)
	done, total := s.stage.done.Load(), s.stage.total.Load()
	steps := -1 // A spinner, while the total is not known.
	if total > 0 {
		steps = barSteps
	}
	if s.stage.bar == nil || s.stage.measured != (total > 0) {
		s.erase()
		s.stage.measured = total > 0
		s.stage.bar = progressbar.NewOptions(steps,
			progressbar.OptionSetWriter(s.w), progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionSetWidth(min(40, max(4, s.screen.columns-barText))), progressbar.OptionSpinnerType(14),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false))
	}
	if total <= 0 {
		s.stage.bar.Describe(s.stage.label)
		return
	}
	share := float64(done) / float64(total)
	s.stage.bar.Describe(s.stage.label + timeLeft(time.Since(s.stage.began), share)) // It draws, even at 0%.
	// A full bar could not be erased, and the stage may have more to do.
	_ = s.stage.bar.Set(min(barSteps-1, int(barSteps*share)))
}

// timeLeft estimates how long a stage has to go, once there is enough to go by.
func timeLeft(spent time.Duration, share float64) string {
	if spent < barDelay || share < 1e-5 || share >= 1 {
		return ""
	}
	left := time.Duration(float64(spent) * (1 - share) / share)
	return fmt.Sprintf(", %v left", left.Truncate(time.Second)+time.Second)
}
