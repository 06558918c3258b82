package manual_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/gonumview"
	"github.com/lacuna-sparse/lacuna/internal/testkit/manual"
	st "github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/link"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
	"github.com/lacuna-sparse/lacuna/text"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func near[T tensor.Float](t *testing.T, got *tensor.Dense[T], want ...T) {
	t.Helper()
	if !slices.EqualFunc(st.Elements(got), want, func(a, b T) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func dense(t *testing.T, shape []int, values ...float64) *tensor.Dense[float64] {
	return st.Must(tensor.Wrap(shape, values))(t)
}

// square returns the sparse form of a 2 × 2 matrix.
func square(t *testing.T, values ...float64) *sparse.Compressed[float64] {
	return st.Must(sparse.FromDense(t.Context(), dense(t, []int{2, 2}, values...), sparse.CSR))(t)
}

func inFolderWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		check(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func TestFormats(t *testing.T) {
	const header = `{"fc1.weight":{"dtype":"U8","shape":[1,3],"data_offsets":[0,3]}}`
	var train bytes.Buffer
	packer := gzip.NewWriter(&train)
	fmt.Fprintln(packer, "1 1:0.5 3:2")
	check(t, packer.Close())
	inFolderWith(t, map[string]string{
		"train.svm.gz": train.String(), "ratings.csv": "user,item,rating\nann,tea,4\n",
		"model.safetensors": string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + "\x07\x00\x09",
	})
	ctx := t.Context()

	m, err := format.ReadMatrix[float32](ctx, "train.svm.gz")
	check(t, err)
	near(t, m.Values(), 0.5, 2)
	f, err := format.Read(ctx, "ratings.csv")
	check(t, err)
	err = format.Write(ctx, "ratings.npz", f)
	check(t, err)
	near(t, st.Must(format.ReadMatrix[float32](ctx, "ratings.npz"))(t).Values(), 4)

	layer, err := format.ReadMatrix[float32](ctx, "model.safetensors", format.TensorName("fc1.weight"))
	check(t, err)
	near(t, layer.Values(), 7, 9)
}

func TestIndex(t *testing.T) {
	ctx, documents, rowsInStock := t.Context(), []string{"red fox", "red hen in a pen", "a new hat"}, []int{1}

	vectorizer, rows, err := text.Fit[float32](ctx, documents, text.Words(1, 1), text.BM25(1.2, 0.75))
	check(t, err)
	index, err := distance.NewIndex(ctx, rows, distance.Dot)
	check(t, err)
	columns, values, err := vectorizer.Query("red fox")
	check(t, err)
	hits, err := index.NearestOne(ctx, columns, values, 10, distance.Overlapping())
	if err != nil || len(hits) != 2 || hits[0].Row != 0 {
		t.Errorf("got %v and the error %v", hits, err)
	}
	{
		inStock := distance.Only(rowsInStock)
		hits, err := index.NearestOne(ctx, columns, values, 10, inStock)
		if err != nil || len(hits) != 1 || hits[0].Row != 1 {
			t.Errorf("the filter gave %v and the error %v", hits, err)
		}
	}
	row, err := vectorizer.Transform(ctx, []string{"a new document"})
	check(t, err)
	number, err := index.Add(ctx, row)
	check(t, err)
	err = index.Delete(ctx, []int{number})
	if err != nil || !slices.Equal(index.Deleted(), []int{3}) {
		t.Errorf("the rows %v are deleted, with the error %v", index.Deleted(), err)
	}
	t.Chdir(t.TempDir())
	err = index.Save(ctx, "rows.lacuna")
	check(t, err)
	index, err = distance.OpenIndex[float32](ctx, "rows.lacuna")
	check(t, err)
	defer index.Free()
	if !slices.Equal(index.Deleted(), []int{3}) {
		t.Errorf("after a restart the rows %v are deleted", index.Deleted())
	}
}

func TestTextIndex(t *testing.T) {
	ctx := t.Context()
	t.Chdir(t.TempDir())

	index, err := text.NewIndex(text.Language("english"))
	check(t, err)
	err = index.Put(ctx, []text.Document{{ID: "heron", Text: "A grey heron waits"}, {ID: "fox", Text: "Foxes wait"}})
	check(t, err)
	results, err := index.Search(ctx, "waiting herons", 10)
	if err != nil || len(results) != 2 || results[0].ID != "heron" {
		t.Errorf("got %v and the error %v", results, err)
	}
	results, err = index.Search(ctx, "waiting", 10, text.Only([]string{"fox"}))
	check(t, err)
	err = index.Save(ctx, "notes.lacuna")
	check(t, err)
	index, err = text.OpenIndex(ctx, "notes.lacuna")
	check(t, err)
	defer index.Free()
	if len(results) != 1 || index.Len() != 2 {
		t.Errorf("the filter gave %v, and the file has %d documents", results, index.Len())
	}
}

func TestMatching(t *testing.T) {
	pages := manual.Pages(t)
	inFolderWith(t, pages[slices.IndexFunc(pages, func(p manual.Page) bool { return p.Path == "docs/guides/matching.md" })].Tables())
	ctx := t.Context()

	crm, err := format.ReadStrings(ctx, "crm.csv", format.TextColumn("name"), format.IDColumn("id"))
	check(t, err)
	billing, err := format.ReadStrings(ctx, "billing.csv", format.TextColumn("customer"))
	check(t, err)
	hits, err := text.Match(ctx, crm.Texts, billing.Texts, 1, text.MinSimilarity(0.5))
	check(t, err)
	centres, err := text.Groups(ctx, crm.Texts, 0.8)
	if err != nil || hits[0][0].Row != 1 || len(hits[3]) != 0 || !slices.Equal(centres, []int{0, 1, 2, 3, 4, 5}) {
		t.Errorf("got %v, %v and the error %v", hits, centres, err)
	}
}

func TestLinking(t *testing.T) {
	ctx := t.Context()
	customers := link.Table{Columns: []string{"name", "phone"}, Rows: [][]string{{"Acme Tools Ltd", "01332 496 0117"}}}
	accounts := link.Table{Columns: []string{"holder", "phone"}, Rows: [][]string{{"ACME TOOLS LTD.", ""}}}
	on := []link.Field{{Left: "name", Right: "holder"}, {Left: "phone"}}
	found, err := link.Tables(ctx, customers, accounts, on, link.OneToOne())
	check(t, err)
	groups, err := link.Groups(ctx, customers, link.On("name", "phone"))
	if err != nil || len(found.Pairs) != 1 || !slices.Equal(groups.Groups, []int{0}) {
		t.Errorf("got %v, %v and the error %v", found, groups, err)
	}
}

func TestTables(t *testing.T) {
	pages := manual.Pages(t)
	inFolderWith(t, pages[slices.IndexFunc(pages, func(p manual.Page) bool { return p.Path == "docs/guides/matching.md" })].Tables())
	ctx := t.Context()

	table, err := format.OpenTable(ctx, "crm.csv", format.NeedColumns("name"))
	check(t, err)
	defer table.Close()
	name, err := table.Column("name")
	check(t, err)

	columns := []format.Column{{Name: "name"}, {Name: "bytes", DType: tensor.Int64}}
	err = format.WriteTable(ctx, "sizes.jsonl", columns, func(emit func(...any) error) error {
		for table.Next() {
			if err := emit(table.Cell(name), len(table.Cell(name))); err != nil {
				return err
			}
		}
		return table.Err()
	})
	check(t, err)
	if sizes, err := format.ReadStrings(ctx, "sizes.jsonl", format.TextColumn("bytes")); err != nil || sizes.Texts[2] != "14" {
		t.Errorf("got %v and the error %v", sizes, err)
	}
}

func TestTensors(t *testing.T) {
	ctx := t.Context()
	m, err := sparse.NewCSR(4, 4, []int{0, 2, 3, 3, 5}, []int{0, 3, 1, 2, 3}, []float32{1, 2, 3, 4, 5})
	check(t, err)
	b, err := m.ToLayout(ctx, sparse.BSR, sparse.BlockSize(2, 2))
	check(t, err)
	near(t, b.Values(), 1, 0, 0, 3, 0, 2, 0, 0, 0, 0, 4, 5)
	unit, err := sparse.Normalize(ctx, m, sparse.PerRow, 2)
	check(t, err)
	near(t, unit.Values(), 0.4472136, 0.8944272, 1, 0.6246950, 0.7808688)
}

func TestProducts(t *testing.T) {
	ctx, a, x := t.Context(), square(t, 1, 2, 0, -3), dense(t, []int{2, 1}, 1, 10)
	y, err := sparse.MatMul(ctx, a, x)
	check(t, err)
	err = sparse.MatMulTo(ctx, y, a, x)
	check(t, err)
	plan, err := sparse.NewPlan(ctx, a)
	check(t, err)
	err = sparse.MatMulTo(ctx, y, plan, x)
	check(t, err)
	near(t, y, 21, -30)

	weights, graph, features, bias := a, a, x, dense(t, []int{2, 1}, 1, 1)
	h, err := sparse.Layer(ctx, weights, x, bias, sparse.FusedReLU())
	check(t, err)
	near(t, h, 22, 0)
	pooled, err := sparse.Layer(ctx, graph, features, nil, sparse.Aggregate(sparse.AggregateMax))
	check(t, err)
	near(t, pooled, 20, -30)

	y, dy := h, bias
	da, dx, err := sparse.MatMulGrad(ctx, a, x, dy)
	check(t, err)
	near(t, da.Values(), 1, 10, 10)
	near(t, dx, 1, -1)
	da, dx, dbias, err := sparse.LayerGrad(ctx, a, x, bias, y, dy, sparse.FusedReLU())
	check(t, err)
	near(t, da.Values(), 1, 10, 0)
	near(t, dx, 1, 2)
	near(t, dbias, 1, 0)

	const rate = 0.1
	step, err := sparse.Scale(ctx, da, rate)
	check(t, err)
	err = tensor.SubTo(ctx, a.Values(), a.Values(), step.Values())
	check(t, err)
	err = plan.SetValues(ctx, a)
	check(t, err)
	near(t, st.Must(sparse.MatMul(ctx, plan, x))(t), 10.9, -30)
}

func TestAttention(t *testing.T) {
	ctx, mask := t.Context(), square(t, 1, 0, 1, 1)
	queries, keys, values := dense(t, []int{2, 1}, 1, 2), dense(t, []int{2, 1}, 3, 3), dense(t, []int{2, 1}, 4, 6)
	scores, err := sparse.SDDMM(ctx, mask, queries, keys)
	check(t, err)
	weights, err := sparse.Softmax(ctx, scores)
	check(t, err)
	near(t, weights.Values(), 1, 0.5, 0.5)
	out, err := sparse.Attention(ctx, mask, queries, keys, values)
	check(t, err)
	near(t, out, 4, 5)
}

func TestBiasedAttention(t *testing.T) {
	const d = 2
	ctx, mask, values := t.Context(), square(t, 1, 0, 1, 1), dense(t, []int{2, 1}, 4, 6)
	queries, keys := dense(t, []int{2, d}, 1, 2, 1, 1), dense(t, []int{2, d}, 1, 1, 0, 0)
	// With no slope it is Attention. The other one cancels the first key's lead of √2.
	for slope, want := range map[float64]float64{
		0: st.Must(sparse.Attention(ctx, mask, queries, keys, values))(t).At(1, 0), math.Sqrt2: 5,
	} {
		scores, err := sparse.SDDMM(ctx, mask, queries, keys)
		check(t, err)
		stored, entry := scores.Values().Data(), 0
		for at, score := range scores.All() {
			stored[entry] = score/math.Sqrt(d) - slope*float64(at[0]-at[1])
			entry++
		}
		err = sparse.SoftmaxTo(ctx, scores, scores)
		check(t, err)
		out, err := sparse.MatMul(ctx, scores, values)
		check(t, err)
		near(t, out, 4, want)
	}
}

func TestTriangles(t *testing.T) {
	ctx := t.Context()
	graph := st.Must(sparse.FromDense(ctx, st.Must(tensor.Full([]int{4, 4}, 1.0))(t), sparse.CSR))(t)
	l := st.Must(graph.Lower(ctx, -1))(t)
	near(t, st.Must(sparse.Sum(ctx, st.Must(sparse.SpGEMMMasked(ctx, l, l, l))(t), sparse.Overall))(t), 4)
}

func TestSpGEMM(t *testing.T) {
	ctx, a, b, mask := t.Context(), square(t, 1, 2, 0, 3), square(t, 4, 0, 0, 5), square(t, 0, 1, 0, 0)
	c, err := sparse.SpGEMM(ctx, a, b)
	check(t, err)
	err = sparse.SpGEMMTo(ctx, c, a, b)
	check(t, err)
	near(t, c.Values(), 4, 10, 15)
	m, err := sparse.SpGEMMMasked(ctx, mask, a, b)
	check(t, err)
	near(t, m.Values(), 10)
}

func TestGonum(t *testing.T) {
	ctx, a, x, y := t.Context(), square(t, 1, 2, 0, 3), mat.NewDense(2, 1, []float64{1, 10}), mat.NewDense(2, 1, nil)
	err := sparse.MatMulTo(ctx, gonumview.FromDense(y), a, gonumview.FromDense(x))
	check(t, err)
	near(t, gonumview.FromDense(y), 21, 30)
}

func TestSolvers(t *testing.T) {
	ctx, a, b := t.Context(), square(t, 2, 1, 1, 3), dense(t, []int{2}, 4, 7)
	result, err := solve.Linear(ctx, a, b)
	check(t, err)
	fmt.Println(result.X, result.Method, result.Notes)
	near(t, result.X, 1, 2)

	factor, err := solve.Factorize(ctx, a)
	check(t, err)
	first, err := factor.Solve(ctx, b)
	check(t, err)
	second, err := factor.Solve(ctx, first.X, solve.Transposed())
	check(t, err)
	log, sign, err := factor.LogDeterminant()
	check(t, err)
	near(t, second.X, 0.2, 0.6)
	near(t, dense(t, []int{2}, log, sign), math.Log(5), 1)

	analysis, err := solve.Analyze(ctx, a)
	check(t, err)
	fmt.Println(analysis.Cost().Entries, analysis.Cost().Bytes)
	factor, err = analysis.Factorize(ctx, a)
	check(t, err)
	fmt.Println(factor.Cost())

	jacobi, err := solve.Jacobi(ctx, a)
	check(t, err)
	result, err = solve.CG(ctx, a, b, solve.Precondition(jacobi), solve.Tolerance(1e-10))
	check(t, err)
	fmt.Println(result.X, result.Iterations, result.Residual)
}

func TestGraphs(t *testing.T) {
	ctx, weights := t.Context(), square(t, 0, 1, 0, 0)
	labels, count, err := sparse.Components(ctx, weights)
	check(t, err)
	laplacian, err := sparse.Laplacian(ctx, weights, sparse.Symmetrized(), sparse.Normalized())
	check(t, err)
	pairs, err := solve.Eigen(ctx, laplacian, 2, solve.Smallest)
	check(t, err)
	near(t, dense(t, []int{4}, append(pairs.Values, float64(count), float64(labels[1]))...), 0, 2, 1, 0)
}

func TestAssembly(t *testing.T) {
	const n, steps = 2, 2
	ctx, b := t.Context(), dense(t, []int{n}, 1, 1)
	elements := []struct {
		nodes []int
		block []float64
	}{{[]int{0}, []float64{1}}, {[]int{0, 1}, []float64{1, -1, -1, 1}}} // two springs from a wall

	builder, err := sparse.NewBuilder[float64]([]int{n, n})
	check(t, err)
	for _, e := range elements {
		for i, value := range e.block {
			err = builder.Add(value, e.nodes[i/len(e.nodes)], e.nodes[i%len(e.nodes)])
			check(t, err)
		}
	}
	a, err := builder.ToCompressed(ctx, sparse.CSR)
	check(t, err)
	near(t, a.Values(), 2, -1, -1, 1)

	elements[0].block[0] = 2
	assembler, err := sparse.NewAssembler(a)
	check(t, err)
	plan, err := sparse.NewPlan(ctx, a)
	check(t, err)
	var result solve.Result[float64]
	for range steps {
		err = assembler.Zero()
		check(t, err)
		for _, e := range elements {
			err = assembler.AddBlock(e.block, e.nodes, e.nodes)
			check(t, err)
		}
		err = plan.SetValues(ctx, a)
		check(t, err)
		jacobi, err := solve.Jacobi(ctx, a)
		check(t, err)
		result, err = solve.CG(ctx, plan, b, solve.Precondition(jacobi), solve.Guess(result.X))
		check(t, err)
	}
	near(t, result.X, 1, 2)
}

func TestOwnOperator(t *testing.T) {
	ctx, b := t.Context(), dense(t, []int{2}, 4, 7)
	a := solve.Func[float64]{Rows: 2, Columns: 2,
		Multiply: func(_ context.Context, y, x []float64) error {
			y[0], y[1] = 2*x[0]+x[1], x[0]+3*x[1]
			return nil
		},
	}
	result, err := solve.GMRES(ctx, a, b)
	check(t, err)
	near(t, result.X, 1, 2)
}
