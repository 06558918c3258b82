package main

import (
	"strings"
	"testing"
)

func TestLossFallsToTheGoal(t *testing.T) {
	var report strings.Builder
	if err := train(t.Context(), &report); err != nil {
		t.Fatalf("%v\n%s", err, &report)
	}
	if strings.Count(report.String(), "loss") < 2 {
		t.Fatalf("the network had nothing to learn:\n%s", &report)
	}
}
