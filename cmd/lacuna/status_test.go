package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// watch returns a status on a terminal, and a function that lets the fake clock
// run and returns what was printed meanwhile.
func watch() (*status, func(time.Duration) string) {
	var printed strings.Builder
	s := newStatus(&printed)
	s.screen = plainScreen
	return s, func(wait time.Duration) string {
		time.Sleep(wait)
		synctest.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		defer printed.Reset()
		return printed.String()
	}
}

func TestBarShowsOnlyForLongWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, after := watch()
		expect := func(wait time.Duration, text string) {
			t.Helper()
			if got := after(wait); !strings.Contains(got, text) || text == "" && got != "" {
				t.Errorf("printed %q, want %q", got, text)
			}
		}
		s.begin("reading")
		expect(barDelay-barPeriod, "")
		expect(barPeriod, "reading")
		report := s.begin("searching")
		report(0, 4)
		expect(barPeriod, "0%")
		report(1, 4)
		expect(2*time.Second, "25%")
		expect(barPeriod, "searching, 7s left")
		s.note("look")
		expect(0, "\rlacuna: note: look\n")
		report(4, 4)
		expect(barPeriod, "99%")
		s.close()
		expect(0, "   \r")
		expect(time.Minute, "")
	})
}

func TestNoBarWhenQuietOrOffATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, change := range []func(*status){func(s *status) { s.quiet = true }, func(s *status) { s.screen = screen{} }} {
			s, after := watch()
			change(s)
			s.begin("reading")
			if got := after(time.Minute); got != "" {
				t.Errorf("printed %q", got)
			}
		}
	})
}
