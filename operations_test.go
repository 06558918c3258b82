package lacuna_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	st "github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ledger is an allocator that counts the buffers that have not come back.
type ledger struct{ lent atomic.Int64 }

func (l *ledger) Allocate(size int) ([]byte, error) {
	l.lent.Add(1)
	return memory.As[byte](make([]uint64, (size+7)/8)), nil
}

func (l *ledger) Free([]byte) { l.lent.Add(-1) }

// countdown is a context that is cancelled once it has been asked so many times.
// Unlike a timer, it reaches every stage of a call on any machine.
type countdown struct {
	context.Context
	cancel func()
	left   atomic.Int64
}

func cancelledAfter(parent context.Context, checks int64) *countdown {
	c := new(countdown)
	c.Context, c.cancel = context.WithCancel(parent)
	c.left.Store(checks)
	return c
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

// consume returns the bits of a call's results, which it frees, or else its error.
func consume(t *testing.T, results []any) (bits []byte, err error) {
	if err, failed := results[len(results)-1].(error); failed {
		return nil, err
	}
	for _, result := range results[:len(results)-1] {
		bits = appendBits(t, bits, result)
	}
	return bits, nil
}

func appendBits(t *testing.T, bits []byte, results ...any) []byte {
	for _, result := range results {
		switch r := result.(type) {
		case dense:
			bits = appendElements(t, bits, r)
		case *tensor.Dense[float64]:
			bits = appendElements(t, bits, r)
		case matrix:
			bits = appendElements(t, bits, st.Must(r.Pointers())(t))
			bits = appendElements(t, bits, st.Must(r.Indices())(t))
			bits = appendElements(t, bits, r.Values())
			r.Free()
		case *sparse.COO[float32]:
			bits = append(bits, memory.As[byte](st.Must(sparse.UnsafeCoords[int32](r))(t))...)
			bits = appendElements(t, bits, r.Values())
		case solve.Result[float32]:
			bits = appendBits(t, bits, r.X, r.Iterations, r.Residual)
		case *solve.SVD[float32]:
			bits = appendBits(t, bits, r.U, r.Values, r.VT)
		case *solve.PCA[float32]:
			bits = appendBits(t, bits, r.Components, r.Variances, r.Mean)
		default:
			bits = fmt.Append(bits, r)
		}
	}
	return bits
}

func appendElements[T tensor.Element](t *testing.T, bits []byte, d *tensor.Dense[T]) []byte {
	defer d.Free()
	packed := st.Must(d.Contiguous())(t)
	defer packed.Free()
	return append(bits, memory.As[byte](packed.Data())...)
}

// TestOperationsUnderThreadsAndCancellation holds the calls of four packages to
// what this one promises of every operation.
func TestOperationsUnderThreadsAndCancellation(t *testing.T) {
	const manyThreads = 64
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	goroutines, storage := runtime.NumGoroutine(), new(ledger)
	for topic, operationsOn := range operationsByTopic {
		for name, operation := range operationsOn(t, tensor.On(device.CPUWith(storage))) {
			run := func(ctx context.Context, threads int) ([]byte, error) {
				runtime.GOMAXPROCS(threads)
				before := storage.lent.Load()
				bits, err := consume(t, operation(ctx))
				if kept := storage.lent.Load() - before; kept != 0 {
					t.Errorf("%s %s: %d buffers were not freed; the error is %v", topic, name, kept, err)
				}
				return bits, err
			}
			want, err := run(t.Context(), 1)
			if got, again := run(t.Context(), manyThreads); err != nil || again != nil || !bytes.Equal(got, want) {
				t.Errorf("%s %s: one thread (error %v) and many (error %v) differ", topic, name, err, again)
				continue
			}
			for checks := int64(0); ; checks += 1 + checks/2 {
				got, err := run(cancelledAfter(t.Context(), checks), 2)
				if errors.Is(err, context.Canceled) {
					continue
				}
				if err != nil || checks == 0 || !bytes.Equal(got, want) {
					t.Errorf("%s %s: cancelled after %d checks, it gave the error %v", topic, name, checks, err)
				}
				break
			}
		}
	}
	if more := runtime.NumGoroutine() - goroutines; more > max(manyThreads, runtime.NumCPU())-1 {
		t.Errorf("%d goroutines remain, which is more than the pool has", more)
	}
}
