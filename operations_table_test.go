package lacuna_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	st "github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
	"github.com/lacuna-sparse/lacuna/text"
)

type (
	matrix = *sparse.Compressed[float32]
	dense  = *tensor.Dense[float32]
)

// operations are calls by name. Each returns its results, and last its error.
type operations map[string]func(ctx context.Context) []any

func all(results ...any) []any { return results }

// The operands are large enough for every operation to be cut into several tasks.
const side, entries, depth = 1 << 12, 1 << 17, 24

func randomMatrix(t *testing.T, seed uint64, on lacuna.Option) matrix {
	return st.Must(sparse.Random[float32](side, side, entries, seed, on))(t)
}

func randomDense(t *testing.T, on lacuna.Option, shape ...int) dense {
	return st.Must(tensor.Random[float32](shape, uint64(len(shape)), on))(t)
}

// overwriting returns the call's error with a copy of what it wrote.
func overwriting(dst dense, err error) []any {
	if err != nil {
		return all(err)
	}
	return all(dst.Clone())
}

func denseOperations(t *testing.T, on lacuna.Option) operations {
	x, y, dst := randomDense(t, on, side, depth), randomDense(t, on, depth, side), randomDense(t, on, side, depth)
	return operations{
		"Add":      func(ctx context.Context) []any { return all(tensor.Add(ctx, x, y.T())) },
		"DivTo":    func(ctx context.Context) []any { return overwriting(dst, tensor.DivTo(ctx, dst, x, y.T())) },
		"CopyTo":   func(ctx context.Context) []any { return overwriting(dst, tensor.CopyTo(ctx, dst, y.T())) },
		"Fill":     func(ctx context.Context) []any { return overwriting(dst, dst.Fill(ctx, 1)) },
		"Cast":     func(ctx context.Context) []any { return all(tensor.Cast[float32](ctx, x.T())) },
		"AllClose": func(ctx context.Context) []any { return all(tensor.AllClose(ctx, x, y.T(), 0, 1)) },
		"Sum":      func(ctx context.Context) []any { return all(tensor.Sum(ctx, x, nil)) },
		"Mean":     func(ctx context.Context) []any { return all(tensor.Mean(ctx, x, []int{0})) },
		"Max":      func(ctx context.Context) []any { return all(tensor.Max(ctx, x, []int{1})) },
		"MatMul":   func(ctx context.Context) []any { return all(tensor.MatMul(ctx, y, x)) },
	}
}

func compressedOperations(t *testing.T, on lacuna.Option) operations {
	a, b, row := randomMatrix(t, 1, on), randomMatrix(t, 2, on), randomDense(t, on, side)
	narrow := st.Must(a.SliceColumns(t.Context(), 0, depth))(t)
	x, transposed := randomDense(t, on, side, depth), st.Must(sparse.Transpose(t.Context(), a))(t)
	order, blocks := rand.New(rand.NewPCG(1, 2)).Perm(side), sparse.BlockSize(2, 2)
	return operations{
		"Transpose": func(ctx context.Context) []any { return all(sparse.Transpose(ctx, a)) },
		"TransposeTo": func(ctx context.Context) []any {
			return overwriting(transposed.Values(), sparse.TransposeTo(ctx, transposed, a))
		},
		"Resize": func(ctx context.Context) []any {
			m := st.Must(a.Clone())(t)
			if err := m.Resize(ctx, []int{side + 1, side / 2}); err != nil {
				m.Free()
				return all(err)
			}
			return all(m, nil)
		},
		"ToLayout":      func(ctx context.Context) []any { return all(a.ToLayout(ctx, sparse.BSC, blocks)) },
		"ToCOO":         func(ctx context.Context) []any { return all(a.ToCOO(ctx)) },
		"ToDense":       func(ctx context.Context) []any { return all(narrow.ToDense(ctx)) },
		"FromDense":     func(ctx context.Context) []any { return all(sparse.FromDense(ctx, x, sparse.CSC)) },
		"Cast":          func(ctx context.Context) []any { return all(sparse.Cast[float32](ctx, a)) },
		"Equal":         func(ctx context.Context) []any { return all(sparse.Equal(ctx, a, transposed.T())) },
		"Add":           func(ctx context.Context) []any { return all(sparse.Add(ctx, a, b.T())) },
		"Mul":           func(ctx context.Context) []any { return all(sparse.Mul(ctx, a, b)) },
		"Tanh":          func(ctx context.Context) []any { return all(sparse.Tanh(ctx, a)) },
		"MulDense":      func(ctx context.Context) []any { return all(sparse.MulDense(ctx, a, row)) },
		"AddDense":      func(ctx context.Context) []any { return all(sparse.AddDense(ctx, narrow, x)) },
		"Prune":         func(ctx context.Context) []any { return all(sparse.Prune(ctx, a, 0.5)) },
		"TopK":          func(ctx context.Context) []any { return all(sparse.TopK(ctx, a, 3)) },
		"TopK of CSC":   func(ctx context.Context) []any { return all(sparse.TopK(ctx, a.T(), 3)) },
		"Sum":           func(ctx context.Context) []any { return all(sparse.Sum(ctx, a, sparse.Overall)) },
		"Min":           func(ctx context.Context) []any { return all(sparse.Min(ctx, a, sparse.PerRow)) },
		"Variance":      func(ctx context.Context) []any { return all(sparse.Variance(ctx, a, sparse.PerColumn, 1)) },
		"Normalize":     func(ctx context.Context) []any { return all(sparse.Normalize(ctx, a, sparse.PerRow, 2)) },
		"SliceRows":     func(ctx context.Context) []any { return all(a.SliceRows(ctx, 1, side-1)) },
		"GatherColumns": func(ctx context.Context) []any { return all(a.GatherColumns(ctx, order)) },
		"ConcatRows":    func(ctx context.Context) []any { return all(sparse.ConcatRows(ctx, []matrix{a, b.T()})) },
		"Lower":         func(ctx context.Context) []any { return all(a.Lower(ctx, 0)) },
		"Diagonal":      func(ctx context.Context) []any { return all(a.Diagonal(ctx, 0)) },
	}
}

func cooOperations(t *testing.T, on lacuna.Option) operations {
	sorted, x := st.Must(randomMatrix(t, 1, on).ToCOO(t.Context()))(t), randomDense(t, on, side, depth)
	m := st.Must(sorted.Permute(t.Context(), []int{1, 0}))(t)
	order, parts := rand.New(rand.NewPCG(1, 2)).Perm(side), []*sparse.COO[float32]{m, sorted}
	small := st.Must(m.Slice(t.Context(), 1, 0, depth))(t)
	return operations{
		"Sort": func(ctx context.Context) []any {
			coords := m.Coords()
			if err := coords.Sort(ctx); err != nil {
				return all(err)
			}
			return all(coords.At(entries/2), nil)
		},
		"ToCompressed": func(ctx context.Context) []any { return all(m.ToCompressed(ctx, sparse.CSR)) },
		"ToDense":      func(ctx context.Context) []any { return all(small.ToDense(ctx)) },
		"COOFromDense": func(ctx context.Context) []any { return all(sparse.COOFromDense(ctx, x.T())) },
		"Coalesce":     func(ctx context.Context) []any { return all(m.Coalesce(ctx)) },
		"Permute":      func(ctx context.Context) []any { return all(m.Permute(ctx, []int{1, 0})) },
		"Reshape":      func(ctx context.Context) []any { return all(m.Reshape(ctx, []int{2, 2, -1})) },
		"Select":       func(ctx context.Context) []any { return all(m.Select(ctx, 0, 1)) },
		"Gather":       func(ctx context.Context) []any { return all(m.Gather(ctx, 0, order)) },
		"ConcatCOO":    func(ctx context.Context) []any { return all(sparse.ConcatCOO(ctx, parts, 0)) },
		"SumCOO":       func(ctx context.Context) []any { return all(sparse.SumCOO(ctx, m, []int{1})) },
		"TensorDotCOO": func(ctx context.Context) []any { return all(sparse.TensorDotCOO(ctx, m, x, 1)) },
		"EqualCOO":     func(ctx context.Context) []any { return all(sparse.EqualCOO(ctx, sorted, sorted)) },
	}
}

func productOperations(t *testing.T, on lacuna.Option) operations {
	a, x, y := randomMatrix(t, 1, on), randomDense(t, on, side, depth), randomDense(t, on, depth, side).T()
	vector, bias, heads := randomDense(t, on, side), randomDense(t, on, side, 1), randomDense(t, on, 2, side, depth)
	thin := st.Must(sparse.TopK(t.Context(), a, 2))(t)
	square := st.Must(sparse.SpGEMM(t.Context(), a, thin))(t)
	relu, greatest := sparse.FusedReLU(), sparse.Aggregate(sparse.AggregateMax)
	return operations{
		"NewPlan": func(ctx context.Context) []any {
			plan, err := sparse.NewPlan(ctx, a)
			if err == nil {
				err = plan.SetValues(ctx, a)
			}
			if err != nil {
				return all(err)
			}
			return all(sparse.MatMul(ctx, plan, vector))
		},
		"SpGEMMTo": func(ctx context.Context) []any {
			return overwriting(square.Values(), sparse.SpGEMMTo(ctx, square, a, thin))
		},
		"MatMul":        func(ctx context.Context) []any { return all(sparse.MatMul(ctx, a, x)) },
		"DenseMatMul":   func(ctx context.Context) []any { return all(sparse.DenseMatMul(ctx, x.T(), a)) },
		"Layer":         func(ctx context.Context) []any { return all(sparse.Layer(ctx, a, y, bias, relu)) },
		"MatMulGrad":    func(ctx context.Context) []any { return all(sparse.MatMulGrad(ctx, a, heads, heads)) },
		"LayerGrad":     func(ctx context.Context) []any { return all(sparse.LayerGrad(ctx, a, x, bias, x, y, greatest)) },
		"SDDMM":         func(ctx context.Context) []any { return all(sparse.SDDMM(ctx, a, x, y)) },
		"SDDMMGrad":     func(ctx context.Context) []any { return all(sparse.SDDMMGrad(ctx, x, y, a)) },
		"Softmax":       func(ctx context.Context) []any { return all(sparse.Softmax(ctx, a.T())) },
		"SoftmaxGrad":   func(ctx context.Context) []any { return all(sparse.SoftmaxGrad(ctx, a, a)) },
		"Attention":     func(ctx context.Context) []any { return all(sparse.Attention(ctx, a, heads, x, x)) },
		"AttentionGrad": func(ctx context.Context) []any { return all(sparse.AttentionGrad(ctx, a, heads, x, x, heads)) },
		"SpGEMM":        func(ctx context.Context) []any { return all(sparse.SpGEMM(ctx, a, thin.T())) },
		"SpGEMMMasked":  func(ctx context.Context) []any { return all(sparse.SpGEMMMasked(ctx, a, a, thin)) },
	}
}

// positiveDefinite returns a symmetric matrix whose diagonal outweighs the rest.
func positiveDefinite(t *testing.T, on lacuna.Option) matrix {
	a, heavy := randomMatrix(t, 1, on), st.Must(tensor.Full[float32]([]int{side}, 100))(t)
	symmetric := st.Must(sparse.Add(t.Context(), a, a.T()))(t)
	return st.Must(sparse.Add(t.Context(), symmetric, st.Must(sparse.FromDiagonal(heavy.Data()))(t)))(t)
}

func solveOperations(t *testing.T, on lacuna.Option) operations {
	a, b := positiveDefinite(t, on), randomDense(t, on, side, 2)
	lower, narrow := st.Must(a.Lower(t.Context(), 0))(t), st.Must(a.SliceColumns(t.Context(), 0, depth))(t)
	pca, scaled := st.Must(solve.FitPCA(t.Context(), narrow, 2))(t), solve.PreconditionerName("jacobi")
	// The factor of all of a would be nearly dense, which takes an emulator very long.
	band := st.Must(st.Must(a.Lower(t.Context(), side/4))(t).Upper(t.Context(), -side/4))(t)
	ops := operations{
		"Linear":       func(ctx context.Context) []any { return all(solve.Linear(ctx, band.T(), b)) },
		"Triangular":   func(ctx context.Context) []any { return all(solve.Triangular(ctx, lower.T(), b)) },
		"TruncatedSVD": func(ctx context.Context) []any { return all(solve.TruncatedSVD(ctx, narrow, 2)) },
		"FitPCA":       func(ctx context.Context) []any { return all(solve.FitPCA(ctx, narrow, 2)) },
		"Transform":    func(ctx context.Context) []any { return all(pca.Transform(ctx, narrow)) },
		"scaled lsqr":  func(ctx context.Context) []any { return all(solve.Linear(ctx, narrow, b, scaled)) },
	}
	for _, name := range []string{"bicgstab", "gmres"} {
		ops[name] = func(ctx context.Context) []any { return all(solve.Linear(ctx, a, b, solve.MethodName(name))) }
	}
	return ops
}

func textOperations(t *testing.T, _ lacuna.Option) operations {
	random, names := rand.New(rand.NewPCG(1, 2)), make([]string, side)
	for i := range names {
		name := make([]byte, 12)
		for j := range name {
			name[j] = byte('a' + random.IntN(26))
		}
		names[i] = string(name)
	}
	vectorizer, _, err := text.Fit[float32](t.Context(), names)
	if err != nil {
		t.Fatal(err)
	}
	return operations{
		"Fit":       func(ctx context.Context) []any { return all(text.Fit[float32](ctx, names, text.Chars(4, 5)))[1:] },
		"Transform": func(ctx context.Context) []any { return all(vectorizer.Transform(ctx, names)) },
		"Match":     func(ctx context.Context) []any { return all(text.Match(ctx, names[:depth], names, 2)) },
		"MatchSelf": func(ctx context.Context) []any { return all(text.MatchSelf(ctx, names, 1)) },
		"Groups":    func(ctx context.Context) []any { return all(text.Groups(ctx, names, 0.2)) },
	}
}

var operationsByTopic = map[string]func(*testing.T, lacuna.Option) operations{
	"dense": denseOperations, "compressed": compressedOperations, "coo": cooOperations,
	"products": productOperations, "solve": solveOperations, "text": textOperations,
}
