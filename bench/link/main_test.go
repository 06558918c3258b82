package main

import (
	"strings"
	"testing"
)

func TestBenchmarkReportsItsAccuracy(t *testing.T) {
	var out strings.Builder
	if err := benchmark(&out, 100, 1, ""); err != nil || !strings.HasSuffix(out.String(), "\nF1\t1.0000\n") {
		t.Errorf("got %q and the error %v", &out, err)
	}
}
