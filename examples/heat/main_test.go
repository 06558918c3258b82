package main

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestHeatSpreadsAndIsKept(t *testing.T) {
	p, err := newPlate(t.Context(), 20)
	if err != nil {
		t.Fatal(err)
	}
	var report strings.Builder
	before := p.heat()
	if err := p.simulate(t.Context(), &report, 2*stepsPerReport); err != nil {
		t.Fatal(err)
	}
	if math.Abs(p.heat()/before-1) > 1e-6 || slices.Max(p.temperature.Data()) > 0.4 ||
		strings.Count(report.String(), "\n") != 2 {
		t.Errorf("the heat was %g:\n%s", before, &report)
	}
}

// So faint a wave leaves the conductivity at 1, where cos(πx) decays as exp(-π²t).
func TestAFaintWaveDecaysAsInTheory(t *testing.T) {
	const n, steps, height = 16, 100, 1e-6
	p, err := newPlate(t.Context(), n)
	if err != nil {
		t.Fatal(err)
	}
	for node := range p.temperature.Data() {
		p.temperature.Data()[node] = height * math.Cos(math.Pi*float64(node%(n+1))/n)
	}
	if err := p.simulate(t.Context(), io.Discard, steps); err != nil {
		t.Fatal(err)
	}
	if got, want := p.temperature.At(0)/height, math.Exp(-math.Pi*math.Pi*steps*timeStep); math.Abs(got-want) > 1e-3 {
		t.Errorf("the wave fell to %g, want %g", got, want)
	}
}
