package distance_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var strainTime = flag.Duration("strain", 0, "keep up the strain of many goroutines on one index for this long")

// A service is an index whose first rows stay. Those that come and go are far
// from them, and all values are whole, so every search has one right answer.
type service struct {
	index   *distance.Index[float64]
	rows    [][]float64 // of the queries
	queries *sparse.Compressed[float64]
	nearest [][]distance.Neighbor[float64]
	within  [][]distance.Neighbor[float64]
	added   atomic.Int64
}

const (
	serviceWidth, serviceK, serviceRadius = 60, 5, 20
	farAway                               = 1000
)

func newService(t *testing.T) *service {
	ctx, m := t.Context(), distance.Manhattan
	rows := draw[float64](m, samples["counts"], 1, 3000, serviceWidth)
	s := &service{index: must(distance.NewIndex(ctx, matrix[float64](t, rows...), m)), rows: rows[:12]}
	s.queries = matrix[float64](t, s.rows...)
	s.nearest, s.within = must(s.index.Nearest(ctx, s.queries, serviceK)), must(s.index.Within(ctx, s.queries, serviceRadius))
	return s
}

func (s *service) serveOne(ctx context.Context, r *rand.Rand) error {
	q := r.IntN(len(s.rows))
	columns, values := entriesOf(s.rows[q])
	switch r.IntN(8) {
	case 0:
		lists, err := s.index.Nearest(ctx, s.queries, serviceK)
		return sameLists("Nearest", err, lists, s.nearest)
	case 1:
		lists, err := s.index.Within(ctx, s.queries, serviceRadius)
		return sameLists("Within", err, lists, s.within)
	case 2:
		list, err := s.index.WithinOne(ctx, columns, values, serviceRadius)
		return sameLists("WithinOne", err, []neighbors{list}, s.within[q:q+1])
	case 3:
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		_, err := s.index.Nearest(ctx, s.queries, serviceK, lacuna.Progress(func(_, _ int64) { cancel() }))
		if !errors.Is(err, context.Canceled) {
			return errors.Join(errors.New("a search outlived its context"), err)
		}
		return nil
	case 4:
		return s.addAndDelete(ctx, s.rows[q])
	}
	list, err := s.index.NearestOne(ctx, columns, values, serviceK)
	return sameLists("NearestOne", err, []neighbors{list}, s.nearest[q:q+1])
}

// addAndDelete wants a row of its own found from Add until Delete.
func (s *service) addAndDelete(ctx context.Context, like []float64) error {
	like = slices.Clone(like)
	like[0] = float64(farAway + s.added.Add(1))
	columns, values := entriesOf(like)
	row, err := s.index.Add(ctx, must(sparse.FromDense(ctx, must(tensor.Wrap([]int{1, len(like)}, like)), sparse.CSR)))
	if err != nil {
		return err
	}
	before, errBefore := s.index.WithinOne(ctx, columns, values, 0)
	err = s.index.Delete(ctx, []int{row})
	after, errAfter := s.index.WithinOne(ctx, columns, values, 0)
	isOwn := func(n distance.Neighbor[float64]) bool { return n.Row == row }
	if !slices.ContainsFunc(before, isOwn) || slices.ContainsFunc(after, isOwn) {
		err = errors.Join(err, fmt.Errorf("row %d has %v before Delete, and %v after", row, before, after))
	}
	return errors.Join(errBefore, err, errAfter)
}

func sameLists(method string, err error, got, want []neighbors) error {
	if err == nil && !slices.EqualFunc(got, want, slices.Equal) {
		return fmt.Errorf("%s gives %v, want %v", method, got, want)
	}
	return err
}

// round has hundreds of goroutines use the index while the processors come and go.
func (s *service) round(t *testing.T, seed uint64) {
	const goroutines, requests = 300, 4
	processors := []int{1, 64, 2, 7}
	var clients sync.WaitGroup
	for client := range goroutines {
		clients.Go(func() {
			if client%75 == 0 {
				runtime.GOMAXPROCS(processors[client/75])
			}
			r := rand.New(rand.NewPCG(seed, uint64(client)))
			for i := 0; i < requests && !t.Failed(); i++ {
				if err := s.serveOne(t.Context(), r); err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestManyGoroutinesLeaveNothingBehind(t *testing.T) {
	const (
		slack           = 1 << 20
		bytesPerDeleted = 100
	)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(64))
	s := newService(t) // Its searches bring the pool to its full size.
	goroutines := runtime.NumGoroutine()
	s.round(t, 0)
	heap, rounds := liveHeap(), uint64(1)
	for start := time.Now(); (rounds < 2 || time.Since(start) < *strainTime) && !t.Failed(); rounds++ {
		s.round(t, rounds)
	}
	growth, deleted := liveHeap()-heap, s.added.Load()
	t.Logf("after %d rounds and %d deleted rows, a heap of %d bytes has grown by %d", rounds, deleted, heap, growth)
	if growth > slack+bytesPerDeleted*deleted || len(s.index.Deleted()) != int(deleted) {
		t.Errorf("the heap has grown too much, or %d rows are deleted", len(s.index.Deleted()))
	}
	// A client may have said that it is done, and not yet have ended.
	for try := 0; runtime.NumGoroutine() > goroutines; try++ {
		if time.Sleep(10 * time.Millisecond); try == 1000 {
			t.Fatalf("%d goroutines have become %d", goroutines, runtime.NumGoroutine())
		}
	}
}
