package search

import (
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
)

// The background may still be building for such a table when its index has been dropped without Free.
func TestALoadedTableKeepsItsFileMapped(t *testing.T) {
	f := newFixture[float32](t, metricOf(metric.Cosine), manyRows[:100])
	f.reopen(t)
	must(0, f.Segments[0].loadIntoMemory(everyCore))
	loaded, sections := f.Segments[0].current(), weak.Make(f.Segments[0].stored)
	f.Collection, f.workers = f.saved, nil
	for range 3 { // Pools are emptied in two.
		runtime.GC()
	}
	if sections.Value() == nil {
		t.Fatal("the file is unreachable, and will be unmapped")
	}
	if !slices.Equal(loaded.Values, f.Segments[0].Values) {
		t.Error("the rows have changed")
	}
}
