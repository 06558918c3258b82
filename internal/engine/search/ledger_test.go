package search

import (
	"context"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

func (t *Table[T]) hasBuilt() bool {
	return t.prefixes.Load() != nil || t.maxima.Load() != nil || t.byNorm.Load() != nil
}

func TestOnlyAJobThatPaysForItBuilds(t *testing.T) {
	f := newFixture[float32](t, metricOf(metric.Cosine), manyRows)
	few, many := matrixOf[float32](f.Metric, manyRows[:150]), matrixOf[float32](f.Metric, manyRows[:20_000])
	f.search(everyCore, within(0.1), &few)
	if f.background.running.Wait(); f.Segments[0].hasBuilt() {
		t.Error("a few queries have built something")
	}
	_, done := f.search(everyCore.Serial(), within(0.1), &many)
	atMost(t, "scanned", done.scanned, 200*len(manyRows))
}

func TestSingleQueriesGetAPrefixIndexWhileTheyGoOn(t *testing.T) {
	f := newFixture[float32](t, metricOf(metric.Cosine), manyRows)
	query := matrixOf[float32](f.Metric, manyRows[3:4])
	want := must(f.SearchOne(everyCore, topK(2), &query))
	for range 30_000 {
		same(t, must(f.SearchOne(everyCore, topK(2), &query)), want)
	}
	f.background.running.Wait()
	f.takeWork()
	same(t, must(f.SearchOne(everyCore, topK(2), &query)), want)
	if done := f.takeWork(); done.scanned > 0 || done.tested == 0 {
		t.Errorf("the last query took %+v", done)
	}
}

func TestASearchGoesOnWithoutAnIndexThatDoesNotFit(t *testing.T) {
	f := newFixture[float32](t, metricOf(metric.Cosine), manyRows)
	queries := matrixOf[float32](f.Metric, manyRows[:200])
	small := call.New(context.Background(), "test", []call.Option{call.LimitKey.Set(1 << 20)})
	f.Segments[0].note(&savings{prefixes: [floors]float64{10: 1e12}})
	got, _ := f.search(small.Serial(), within(0.1), &queries)
	if f.background.running.Wait(); f.Segments[0].ledger.failures == 0 || f.Segments[0].hasBuilt() {
		t.Error("the index was not refused")
	}
	same(t, got[199], f.want(f.exhaust(&queries, 199), within(0.1), -1))

	if f.search(everyCore, within(0.1), nil); !f.Segments[0].hasBuilt() {
		t.Error("a later call without the limit has built nothing")
	}
}
