package main

import (
	"slices"
	"testing"
)

func TestEachRingIsOneCluster(t *testing.T) {
	labels, err := clusterRings(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	taken := map[int]bool{}
	for _, counts := range tally(labels) {
		if most := slices.Max(counts[:]); most > perRing*99/100 {
			taken[slices.Index(counts[:], most)] = true
		}
	}
	if len(taken) != rings {
		t.Errorf("the rings have %v points in each cluster", tally(labels))
	}
}
