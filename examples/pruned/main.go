// Command pruned trains a small network, whose hidden layer keeps a quarter of
// its weights, to fit a generated function. It prints the loss as it falls.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	inputs, hidden, samples = 16, 64, 256
	keptWeights             = 0.25
	learningRate            = 0.05
	goal, mostSteps         = 0.05, 2000
	stepsPerReport          = 20
)

// A matrix of activations has one column for each sample.
type matrix = tensor.Dense[float32]

type layer struct {
	weights    *sparse.Compressed[float32]
	plan       *sparse.Plan[float32]
	bias       *matrix
	activation []lacuna.Option
	in, out    *matrix
}

func newLayer(
	ctx context.Context, random *rand.Rand, in *matrix, units int, density float64, activation ...lacuna.Option,
) (l *layer, err error) {
	width := in.Shape()[0]
	pointers, columns, values := []int{0}, []int(nil), []float32(nil)
	for range units {
		for column := range width {
			if random.Float64() < density {
				columns = append(columns, column)
				values = append(values, float32(random.NormFloat64()/math.Sqrt(density*float64(width))))
			}
		}
		pointers = append(pointers, len(columns))
	}
	l = &layer{in: in, activation: activation}
	if l.weights, err = sparse.NewCSR(units, width, pointers, columns, values); err != nil {
		return nil, err
	}
	if l.bias, err = tensor.Zeros[float32]([]int{units, 1}); err != nil {
		return nil, err
	}
	if l.out, err = tensor.Empty[float32]([]int{units, samples}); err != nil {
		return nil, err
	}
	l.plan, err = sparse.NewPlan(ctx, l.weights)
	return l, err
}

func (l *layer) forward(ctx context.Context) error {
	return sparse.LayerTo(ctx, l.out, l.plan, l.in, l.bias, l.activation...)
}

// learn takes one step down the gradient, and returns the gradient for the input.
// Only stored weights have a gradient, so pruned ones stay pruned.
func (l *layer) learn(ctx context.Context, dOut *matrix) (*matrix, error) {
	dWeights, dIn, dBias, err := sparse.LayerGrad(ctx, l.weights, l.in, l.bias, l.out, dOut, l.activation...)
	if err != nil {
		return nil, err
	}
	descend(l.weights.Values(), dWeights.Values())
	descend(l.bias, dBias)
	return dIn, l.plan.SetValues(ctx, l.weights)
}

func descend(parameters, gradient *matrix) {
	values := parameters.Data()
	for i, slope := range gradient.Data() {
		values[i] -= learningRate * slope
	}
}

// generate returns random inputs, and a function of them that no linear model fits.
func generate(random *rand.Rand) (x *matrix, targets []float32, err error) {
	values := make([]float32, inputs*samples)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	for sample := range samples {
		a, b, c := values[sample], values[samples+sample], values[2*samples+sample]
		targets = append(targets, max(a, -a)+max(b, 0)-c)
	}
	x, err = tensor.Wrap([]int{inputs, samples}, values)
	return x, targets, err
}

// trainOnce updates the layers, and returns the mean squared error before that.
func trainOnce(ctx context.Context, layers []*layer, targets []float32) (loss float32, err error) {
	for _, l := range layers {
		if err := l.forward(ctx); err != nil {
			return 0, err
		}
	}
	gradient, err := layers[len(layers)-1].out.Clone()
	if err != nil {
		return 0, err
	}
	for i, prediction := range gradient.Data() {
		miss := prediction - targets[i]
		loss += miss * miss / samples
		gradient.Set(2*miss/samples, 0, i)
	}
	for i := len(layers) - 1; i >= 0 && err == nil; i-- {
		gradient, err = layers[i].learn(ctx, gradient)
	}
	return loss, err
}

func train(ctx context.Context, report io.Writer) error {
	random := rand.New(rand.NewPCG(1, 2))
	x, targets, err := generate(random)
	if err != nil {
		return err
	}
	first, err := newLayer(ctx, random, x, hidden, keptWeights, sparse.FusedReLU())
	if err != nil {
		return err
	}
	last, err := newLayer(ctx, random, first.out, 1, 1)
	if err != nil {
		return err
	}
	fmt.Fprintf(report, "the hidden layer keeps %d of %d weights\n", first.weights.NNZ(), hidden*inputs)
	for step := range mostSteps {
		loss, err := trainOnce(ctx, []*layer{first, last}, targets)
		if err != nil {
			return err
		}
		if step%stepsPerReport == 0 || loss < goal {
			fmt.Fprintf(report, "step %4d  loss %.4f\n", step, loss)
		}
		if loss < goal {
			return nil
		}
	}
	return fmt.Errorf("the loss is still above %v after %d steps", goal, mostSteps)
}

func main() {
	if err := train(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
