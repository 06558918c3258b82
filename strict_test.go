package lacuna_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/link"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
	"github.com/lacuna-sparse/lacuna/text"
)

// functions are all that take options, in the order of api/lacuna.txt.
var functions = []any{
	distance.NewIndex[float32], distance.OpenIndex[float32], distance.Pairwise[float32], distance.PairwiseBlocks[float32],
	distance.PairwiseTo[float32], distance.UpdateIndex[float32],
	format.Align, format.Decode, format.DecodeStrings, format.DecodeTable, format.Describe,
	format.Encode, format.EncodeRows[float32], format.EncodeTable, format.ForReading, format.ForWriting, format.OpenTable,
	format.Read, format.ReadDense[float32],
	format.ReadMatrix[float32], format.ReadPair, format.ReadStrings, format.TensorNames, format.ToCOO[float32],
	format.ToDense[float32], format.ToMatrix[float32], format.Write, format.WriteRows[float32], format.WriteTable,
	format.WriteTensor,
	inspect.SpyImage, inspect.SpyText, inspect.Summarize, inspect.SummarizeIndex, link.Groups, link.Tables,
	solve.Analyze[float32], solve.BiCGStab[float32, matrix], solve.CG[float32, matrix],
	solve.ColumnScaling[float32], solve.Eigen[float32], solve.Factorize[float32],
	solve.FitPCA[float32], solve.GMRES[float32, matrix], solve.ILU0[float32],
	solve.Jacobi[float32], solve.LSQR[float32, matrix], solve.Linear[float32], solve.LinearComplex[complex64],
	solve.Order[float32], solve.Triangular[float32],
	solve.TruncatedSVD[float32], sparse.Abs[float32], sparse.Add[float32], sparse.AddDense[float32],
	sparse.AllClose[float32], sparse.Attention[float32], sparse.AttentionGrad[float32], sparse.AttentionTo[float32],
	sparse.COOFromDense[float32], sparse.Cast[float32, float32], sparse.CastCOO[float32, float32],
	sparse.Components[float32],
	sparse.ConcatCOO[float32], sparse.ConcatColumns[float32], sparse.ConcatRows[float32], sparse.Conj[float32],
	sparse.CoordsFromRows[int32], sparse.CountNonzero[float32], sparse.DenseMatMul[float32],
	sparse.DenseMatMulTo[float32], sparse.Equal[float32], sparse.EqualCOO[float32], sparse.Expm1[float32],
	sparse.FromDense[float32], sparse.FromDiagonal[float32], sparse.Identity[float32], sparse.Imag[float32, complex64],
	sparse.Laplacian[float32],
	sparse.Layer[float32, matrix], sparse.LayerGrad[float32], sparse.LayerTo[float32, matrix], sparse.Log1p[float32],
	sparse.Map[float32, float32], sparse.Mask[float32], sparse.MatMul[float32, matrix],
	sparse.MatMulAdd[float32, matrix], sparse.MatMulGrad[float32], sparse.MatMulTo[float32, matrix],
	sparse.Max[float32], sparse.Mean[float32], sparse.Min[float32], sparse.Mul[float32], sparse.MulDense[float32],
	sparse.Neg[float32], sparse.New[float32, int32], sparse.NewBatch[float32], sparse.NewBuilder[float32],
	sparse.NewCOO[float32], sparse.NewCSC[float32, int32], sparse.NewCSR[float32, int32], sparse.NewCoords[int32],
	sparse.NewPattern[int32], sparse.NewPlan[float32], sparse.Norm[float32], sparse.Normalize[float32],
	sparse.Prune[float32], sparse.Random[float32], sparse.ReLU[float32], sparse.Real[float32, complex64],
	sparse.Replace[float32, int32], sparse.ResizeLike[float32, float32], sparse.SDDMM[float32],
	sparse.SDDMMGrad[float32], sparse.SDDMMTo[float32], sparse.Scale[float32], sparse.ScaleColumns[float32],
	sparse.ScaleRows[float32], sparse.Sign[float32], sparse.Softmax[float32], sparse.SoftmaxGrad[float32],
	sparse.SoftmaxTo[float32], sparse.SortCoords[float32], sparse.SpGEMM[float32],
	sparse.SpGEMMMasked[float32, float32], sparse.SpGEMMTo[float32], sparse.Sqrt[float32], sparse.Sub[float32],
	sparse.SubDense[float32], sparse.Sum[float32], sparse.SumCOO[float32], sparse.Tanh[float32],
	sparse.TensorDotCOO[float32], sparse.TopK[float32], sparse.Transpose[float32], sparse.TransposeTo[float32],
	sparse.UnsafeCOO[float32, int32], sparse.UnsafeCompressed[float32, int32], sparse.UnsafePattern[int32],
	sparse.UnsafeTransposeTo[float32, int32], sparse.Variance[float32], sparse.WithDiagonal[float32],
	sparse.WithValues[float32, float32], sparse.Zeros[float32], tensor.Abs[float32],
	tensor.Add[float32], tensor.AddTo[float32], tensor.AllClose[float32],
	tensor.Cast[float32, float32], tensor.CopyTo[float32, float32], tensor.CopyValuesTo[float32, float32],
	tensor.Div[float32], tensor.DivTo[float32], tensor.Empty[float32], tensor.EmptyLike[float32], tensor.Equal[float32],
	tensor.FromValues[float32], tensor.Full[float32], tensor.MatMul[float32], tensor.MatMulTo[float32],
	tensor.Max[float32], tensor.Mean[float32], tensor.Min[float32], tensor.Mul[float32], tensor.MulTo[float32],
	tensor.Norm[float32],
	tensor.Random[float32], tensor.Sub[float32], tensor.SubTo[float32], tensor.Sum[float32], tensor.Zeros[float32],
	text.Fit[float32], text.Groups, text.Load[float32], text.Match, text.MatchBlocks, text.MatchSelf,
	text.MatchSelfBlocks, text.NewHashing[float32], text.NewIndex, text.OpenIndex, text.UpdateIndex,
}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// operands returns a value for each type that an operation takes, or is a method of.
func operands(t *testing.T) []any {
	ctx := t.Context()
	a := must(sparse.NewCSR(2, 2, []int32{0, 1, 2}, []int32{0, 1}, []float32{1, 2}))
	coo := must(a.ToCOO(ctx))
	vectorizer, _, _ := text.Fit[float32](ctx, []string{"ab", "cd"})
	return []any{
		ctx, a, coo, coo.Coords(), must(a.ToDense(ctx)), must(sparse.Cast[complex64](ctx, a)), must(sparse.NewPlan(ctx, a)),
		must(sparse.NewBuilder[float32]([]int{2, 2})), must(distance.NewIndex(ctx, a, distance.Cosine)), must(solve.FitPCA(ctx, a, 1)),
		must(solve.Analyze(ctx, a)), must(solve.Factorize(ctx, a)), must(tensor.Zeros[complex64]([]int{2})),
		must(text.NewIndex()), vectorizer, &format.File{Tensor: a}, distance.Cosine, sparse.CSR, 1, []int{2, 2}, []string{"ab"}, []matrix{a},
		[]*sparse.COO[float32]{coo}, t.TempDir() + "/a.mtx", new(bytes.Buffer), io.Discard,
	}
}

func argumentOf(kind reflect.Type, operands []any) reflect.Value {
	for _, operand := range operands {
		if reflect.TypeOf(operand).AssignableTo(kind) {
			return reflect.ValueOf(operand)
		}
	}
	return reflect.Zero(kind)
}

func TestEveryOperationRefusesAStrayOptionWhenStrict(t *testing.T) {
	stray, values := (&call.Key[bool]{Name: "test.Stray"}).Set(true), operands(t)
	rest := functions
	for line := range strings.Lines(string(must(os.ReadFile("api/lacuna.txt")))) {
		name, signature, _ := strings.Cut(line, ": ")
		if !strings.Contains(signature, "...lacuna.Option)") || name == "sparse.Compressed.Detach" { // It returns no error.
			continue
		}
		var operation reflect.Value
		if parts := strings.Split(name, "."); len(parts) == 3 {
			receiver := slices.IndexFunc(values, func(v any) bool {
				return strings.HasPrefix(reflect.TypeOf(v).String()+"[", "*"+parts[0]+"."+parts[1]+"[")
			})
			operation = reflect.ValueOf(values[receiver]).MethodByName(parts[2])
		} else {
			operation, rest = reflect.ValueOf(rest[0]), rest[1:]
		}
		var args []reflect.Value
		for i := range operation.Type().NumIn() - 1 {
			args = append(args, argumentOf(operation.Type().In(i), values))
		}
		var err error
		t.Run(name, func(*testing.T) {
			results := operation.Call(append(args, reflect.ValueOf(lacuna.Strict()), reflect.ValueOf(stray)))
			err, _ = results[len(results)-1].Interface().(error)
		})
		if want := name + ": the option test.Stray does not apply here"; !errors.Is(err, lacuna.ErrInvalid) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestStrictRefusesOnlyWhatIsIgnored(t *testing.T) {
	ctx, strict, only := t.Context(), lacuna.Strict(), distance.Only([]int{0})
	a := must(sparse.Random[float32](4, 4, 16, 1, strict, sparse.IndexBits(64), lacuna.Threads(1)))
	index, coo := must(distance.NewIndex(ctx, a, distance.Cosine, only)), must(a.ToCOO(ctx))
	d, scale := must(a.ToDense(ctx)), sparse.AttentionScale(2)
	last := func(results ...any) error {
		err, _ := results[len(results)-1].(error)
		return err
	}
	for i, err := range []error{
		last(index.NearestSelf(ctx, 1, strict, only, distance.IncludeSelf())),
		last(sparse.NewCSR(1, 1, []int{0, 0}, nil, []float32{}, strict, sparse.IndexBits(64))),
		last(sparse.AttentionGrad(ctx, a, d, d, d, d, strict, scale)),
		last(solve.Linear(ctx, a, d, strict, solve.Restart(4), solve.Tolerance(0.1))),
		last(solve.FitPCA(ctx, a, 1, strict, solve.UnitVariance())),
		last(text.MatchSelf(ctx, []string{"ab", "abc"}, 1, strict, text.KeepCase(), text.MinSimilarity(0.1))),
		last(text.Groups(ctx, []string{"ab", "abc"}, 0.5, strict, text.Chars(2, 2))),
		last(format.ReadMatrix[float64](ctx, "data/cities.npz", strict, format.As("npz"))),
	} {
		if err != nil {
			t.Errorf("call %d: %v", i, err)
		}
	}
	for i, err := range []error{
		last(distance.NewIndex(ctx, a, distance.Cosine, strict, only)),
		last(index.Nearest(ctx, a, 1, distance.IncludeSelf(), strict)),
		last(sparse.NewCOO(coo.Shape(), coo.Coords(), make([]float32, 16), strict, sparse.IndexBits(64))),
		d.Zero(ctx, strict, scale),
	} {
		if !errors.Is(err, lacuna.ErrInvalid) {
			t.Errorf("refused call %d: %v", i, err)
		}
	}
	if d.At(0, 0) == 0 {
		t.Error("a refused call has changed its operand")
	}
}
