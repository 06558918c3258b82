package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/gpu/deviceflag"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An input is what a case is prepared from.
type input[T tensor.Float] struct {
	ctx     context.Context
	a       *sparse.Compressed[T]
	plain   *plainMatrix // a again
	metric  distance.Metric
	bound   bound  // of a search
	width   int    // of the dense operands; 0 for a vector
	scratch string // a folder of the case's own

	device   device.Device
	resident *sparse.Compressed[T] // a on the device
}

// What follows an operation's name in a case.
const (
	matrixOnly = "MATRIX"
	withMetric = "MATRIX/METRIC"
	withBound  = "MATRIX/METRIC/BOUND"
	withWidth  = "MATRIX/WIDTH"
)

type operation[T tensor.Float] struct {
	operands string
	prepare  func(*input[T]) (*trial, error)
}

func operations[T tensor.Float]() map[string]operation[T] {
	return map[string]operation[T]{
		"knn":         {withMetric, (*input[T]).knn},
		"self":        {withMetric, (*input[T]).all},
		"all":         {withBound, (*input[T]).all},
		"one":         {withBound, (*input[T]).one},
		"short":       {withMetric, (*input[T]).short},
		"only":        {withWidth, (*input[T]).only},
		"index":       {withMetric, (*input[T]).index},
		"query":       {withMetric, (*input[T]).query},
		"knn1":        {withMetric, (*input[T]).knnSingly},
		"knnbatch":    {withMetric, (*input[T]).knnBatch},
		"knnadded":    {withMetric, (*input[T]).knnAdded},
		"cdist":       {withMetric, (*input[T]).cdist},
		"spmv":        {matrixOnly, (*input[T]).plannedProduct},
		"spmm":        {withWidth, (*input[T]).plannedProduct},
		"spmv-noplan": {matrixOnly, (*input[T]).directProduct},
		"spmm-noplan": {withWidth, (*input[T]).directProduct},
		"sddmm":       {withWidth, (*input[T]).sddmm},
		"softmax":     {matrixOnly, (*input[T]).softmax},
		"spgemm":      {matrixOnly, (*input[T]).spgemm},
		"cg":          {matrixOnly, (*input[T]).cg},
		"cholesky":    {matrixOnly, func(in *input[T]) (*trial, error) { return in.direct("cholesky") }},
		"lu":          {matrixOnly, func(in *input[T]) (*trial, error) { return in.direct("lu") }},
		"qr":          {matrixOnly, func(in *input[T]) (*trial, error) { return in.direct("qr") }},
		"add":         {matrixOnly, (*input[T]).add},
		"transpose":   {matrixOnly, (*input[T]).transpose},
		"compress":    {matrixOnly, (*input[T]).compress},
		"pca":         {withWidth, (*input[T]).pca},
		"readmtx":     {matrixOnly, (*input[T]).readMTX},
		"writemtx":    {matrixOnly, (*input[T]).writeMTX},
		"readsvm":     {matrixOnly, (*input[T]).readSVM},
		"readnpz":     {matrixOnly, (*input[T]).readNPZ},
	}
}

// prepare returns the trials of a case, warmed up and checked.
func prepare(ctx context.Context, d device.Device, name, data, scratch string) (trials []*trial, err error) {
	switch op, list, _ := strings.Cut(name, "/"); {
	case !d.IsCPU() && !slices.Contains(onGPU, op):
		err = fmt.Errorf("%v has only the operations %s", d, strings.Join(onGPU, ", "))
	case name == "bandwidth":
		trials, err = bandwidth()
	case name == "peak":
		trials = []*trial{peak[float32](), peak[float64]()}
	case op == "vectorize" || op == "match":
		trials, err = textCase(ctx, op, data, list)
	default:
		trials, err = matrixCase(ctx, d, name, data, scratch)
	}
	if err != nil {
		return nil, err
	}
	for _, t := range trials {
		if !d.IsCPU() { // The first call loads the kernels, so its time says nothing of how often to repeat.
			if _, err := t.run(); err != nil {
				return nil, err
			}
		}
		if err := t.warmUp(); err != nil {
			return nil, err
		}
	}
	return trials, nil
}

func matrixCase(ctx context.Context, d device.Device, name, data, scratch string) ([]*trial, error) {
	parts, known := strings.Split(name, "/"), operations[float32]()
	op, ok := known[parts[0]]
	if !ok {
		return nil, fmt.Errorf("unknown operation %q; there are bandwidth, peak, vectorize, match, %s",
			parts[0], strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	if len(parts) != 2+strings.Count(op.operands, "/") {
		return nil, fmt.Errorf("the case must have the form %s/%s", parts[0], op.operands)
	}
	file, err := load(ctx, data, parts[1])
	if err != nil {
		return nil, err
	}
	typed := typedCase[float64]
	if file.Tensor.DType() == tensor.DTypeOf[float32]() {
		typed = typedCase[float32]
	}
	t, err := typed(ctx, d, parts, file, scratch)
	if err != nil {
		return nil, err
	}
	t.name = name
	return []*trial{t}, nil
}

func typedCase[T tensor.Float](
	ctx context.Context, d device.Device, parts []string, file *format.File, scratch string,
) (*trial, error) {
	op, in := operations[T]()[parts[0]], &input[T]{ctx: ctx, device: d, bound: nearestTen}
	var err error
	switch op.operands {
	case withMetric:
		in.metric, err = distance.ParseMetric(parts[2])
	case withBound:
		if in.metric, err = distance.ParseMetric(parts[2]); err == nil {
			in.bound, err = parseBound(parts[3])
		}
	case withWidth:
		if in.width, err = strconv.Atoi(parts[2]); err != nil || in.width < 1 {
			err = fmt.Errorf("the width must be a whole number from 1 up, not %q", parts[2])
		}
	}
	if err != nil {
		return nil, err
	}
	if in.a, err = format.ToMatrix[T](ctx, file); err != nil {
		return nil, err
	}
	if in.resident, err = deviceflag.On(d, in.a); err != nil {
		return nil, err
	}
	if in.plain, err = plainOf(in.a); err != nil {
		return nil, err
	}
	if in.scratch, err = os.MkdirTemp(scratch, ""); err != nil {
		return nil, err
	}
	return op.prepare(in)
}
