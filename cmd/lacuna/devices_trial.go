package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/gpu/deviceflag"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// trialSize is the size of the operands of devices --test. They take under 1 GB on a GPU.
var trialSize = struct{ rows, columns, rowEntries, width, queries int }{100_000, 20_000, 40, 64, 128}

const (
	trialRuns = 4 // The first lets the driver compile.
	// Each device may miss a float32 distance by 1e-4 of it and 1e-5 more. No result is a
	// sum that cancels, so the products are closer than that.
	trialRelative, trialAbsolute = 2e-4, 2e-5
)

// trialOperands is random operands on one device.
type trialOperands struct {
	workplace
	opts                []lacuna.Option
	data, queries       *sparse.Compressed[float32]
	vector, left, right *tensor.Dense[float32]
}

func newTrialOperands(d device.Device, opts []lacuna.Option) (*trialOperands, error) {
	size, on := trialSize, tensor.On(d)
	x := &trialOperands{workplace: workplace{device: d}, opts: opts}
	var errs []error
	own := func(m interface{ Free() }, err error) {
		if errs = append(errs, err); err == nil {
			x.copies = append(x.copies, m)
		}
	}
	matrix := func(rows int, seed uint64) *sparse.Compressed[float32] {
		m, err := sparse.Random[float32](rows, size.columns, rows*size.rowEntries, seed, on)
		own(m, err)
		return m
	}
	dense := func(seed uint64, shape ...int) *tensor.Dense[float32] {
		m, err := tensor.Random[float32](shape, seed, on)
		own(m, err)
		return m
	}
	x.data, x.queries = matrix(size.rows, 1), matrix(size.queries, 2)
	x.vector, x.left, x.right = dense(3, size.columns), dense(4, size.rows, size.width), dense(5, size.columns, size.width)
	return x, errors.Join(errs...)
}

// A trialResult gives the numbers of a result on the CPU, and frees it. That is not timed.
type trialResult func() ([]float32, error)

var trials = []struct {
	name string
	run  func(ctx context.Context, x *trialOperands) (trialResult, error)
}{
	{"sparse × vector", func(ctx context.Context, x *trialOperands) (trialResult, error) {
		return denseTrialResult(sparse.MatMul(ctx, x.data, x.vector, x.opts...))
	}},
	{"sparse × dense", func(ctx context.Context, x *trialOperands) (trialResult, error) {
		return denseTrialResult(sparse.MatMul(ctx, x.data, x.right, x.opts...))
	}},
	{"sampled product", func(ctx context.Context, x *trialOperands) (trialResult, error) {
		return sparseTrialResult(sparse.SDDMM(ctx, x.data, x.left, x.right, x.opts...))
	}},
	{"softmax", func(ctx context.Context, x *trialOperands) (trialResult, error) {
		return sparseTrialResult(sparse.Softmax(ctx, x.data, x.opts...))
	}},
	{"transpose", func(ctx context.Context, x *trialOperands) (trialResult, error) {
		return sparseTrialResult(sparse.Transpose(ctx, x.data, x.opts...))
	}},
	{"cdist, manhattan", func(ctx context.Context, x *trialOperands) (trialResult, error) {
		return denseTrialResult(distance.Pairwise(ctx, x.queries, x.data, distance.Manhattan, x.opts...))
	}},
	{"index and knn, cosine", searchTrial},
}

func denseTrialResult(m *tensor.Dense[float32], err error) (trialResult, error) {
	return func() ([]float32, error) {
		host, err := deviceflag.OnCPU(m, nil)
		if err != nil {
			return nil, err
		}
		return host.Data(), nil
	}, err
}

func sparseTrialResult(m *sparse.Compressed[float32], err error) (trialResult, error) {
	return func() ([]float32, error) {
		host, err := deviceflag.OnCPU(m, nil)
		if err != nil {
			return nil, err
		}
		return host.Values().Data(), nil
	}, err
}

// searchTrial gives the distances alone, since rows that nearly tie may change places.
func searchTrial(ctx context.Context, x *trialOperands) (trialResult, error) {
	index, err := distance.NewIndex(ctx, x.data, distance.Cosine, x.opts...)
	if err != nil {
		return nil, err
	}
	defer index.Free()
	lists, err := index.Nearest(ctx, x.queries, 10, x.opts...)
	return func() (distances []float32, _ error) {
		for _, neighbor := range slices.Concat(lists...) {
			distances = append(distances, neighbor.Distance)
		}
		return distances, nil
	}, err
}

// timeTrial returns the result of a trial and the least time that it took.
func timeTrial(
	ctx context.Context, x *trialOperands, run func(context.Context, *trialOperands) (trialResult, error),
) (numbers []float32, least time.Duration, err error) {
	least = math.MaxInt64
	for range trialRuns {
		start := time.Now()
		result, err := run(ctx, x)
		least = min(least, time.Since(start))
		if err == nil {
			numbers, err = result()
		}
		if err != nil {
			return nil, 0, err
		}
	}
	return numbers, least, nil
}

func compareTrial(got, want []float32) error {
	if len(got) != len(want) {
		return fmt.Errorf("it has %d numbers, and the CPU %d", len(got), len(want))
	}
	for i, w := range want {
		if near := math.Abs(float64(got[i]-w)) <= trialAbsolute+trialRelative*math.Abs(float64(w)); !near {
			return fmt.Errorf("number %d is %v, and the CPU's %v", i, got[i], w)
		}
	}
	return nil
}

// testGPU runs each trial on the CPU and on a GPU, and writes a table of the times.
func testGPU(ctx context.Context, out io.Writer, d device.Device, opts []lacuna.Option) error {
	onCPU, cpuErr := newTrialOperands(device.CPU(), opts)
	onGPU, gpuErr := newTrialOperands(d, opts)
	defer onGPU.free()
	if err := errors.Join(cpuErr, gpuErr); err != nil {
		return err
	}
	w, failed := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), 0
	fmt.Fprintf(w, "\nfloat32, %d × %d with %d entries\tcpu\t%v\tresult\n", trialSize.rows, trialSize.columns, onCPU.data.NNZ(), d)
	milliseconds := func(t time.Duration) string { return fmt.Sprintf("%.2f ms", 1000*t.Seconds()) }
	for _, trial := range trials {
		want, cpuTime, err := timeTrial(ctx, onCPU, trial.run)
		if err != nil {
			return err
		}
		got, gpuTime, err := timeTrial(ctx, onGPU, trial.run)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			err = compareTrial(got, want)
		}
		if err != nil {
			failed++
			fmt.Fprintf(w, "%s\t%s\t-\tFAILED: %v\n", trial.name, milliseconds(cpuTime), fault.Cause(err))
		} else {
			fmt.Fprintf(w, "%s\t%s\t%s\tagrees\n", trial.name, milliseconds(cpuTime), milliseconds(gpuTime))
		}
	}
	if err := w.Flush(); err != nil || failed == 0 {
		return err
	}
	return fmt.Errorf("%v failed %d of %d comparisons with the CPU", d, failed, len(trials))
}
