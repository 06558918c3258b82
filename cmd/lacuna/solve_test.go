package main

import (
	"math"
	"testing"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// denseMarket returns a dense Matrix Market file, whose values go column by column.
func denseMarket(lines string) string { return "%%MatrixMarket matrix array real general\n" + lines }

func systemFiles() files {
	return files{
		"definite.mtx":   denseMarket("2 2\n4\n1\n1\n3\n"),
		"indefinite.mtx": denseMarket("2 2\n1\n3\n3\n1\n"),
		"diagonal.mtx":   denseMarket("2 2\n2\n0\n0\n4\n"),
		"exchange.mtx":   denseMarket("2 2\n0\n1\n1\n0\n"),
		"singular.mtx":   denseMarket("2 2\n1\n1\n1\n1\n"),
		"close.mtx":      denseMarket("2 2\n1\n1\n1\n1.000000000001\n"),
		"same.mtx":       denseMarket("2 1\n6\n6\n"),
		"tall.mtx":       denseMarket("2 1\n1\n1\n"),
		"b.mtx":          denseMarket("2 1\n6\n7\n"),
		"row.mtx":        denseMarket("1 2\n6\n7\n"),
		"long.mtx":       denseMarket("3 1\n6\n7\n8\n"),
		"nan.mtx":        denseMarket("2 1\n6\nnan\n"),
		"zero.mtx":       denseMarket("2 1\n0\n0\n"),
	}
}

func TestSolveChoosesAMethodAndSaysWhich(t *testing.T) {
	sh := newShell(t, systemFiles())
	for _, c := range []struct {
		args, note string
		want       []float64
	}{
		{"definite.mtx b.mtx", "cholesky: relative residual", []float64{1, 2}},
		{"definite.mtx b.mtx --method QR --ordering natural", "qr: relative residual", []float64{1, 2}},
		{"indefinite.mtx b.mtx", "lu: relative residual", []float64{1.875, 1.375}},
		{"exchange.mtx b.mtx", "lu: relative residual", []float64{7, 6}},
		{"tall.mtx b.mtx", "qr (least squares)", []float64{6.5}},
		{"singular.mtx same.mtx", "one of many solutions", []float64{3, 3}},
		{"close.mtx same.mtx", "ill-conditioned", nil},
		{"definite.mtx b.mtx --max-iterations 9", "cg with jacobi: iterations 2, relative residual", []float64{1, 2}},
		{"definite.mtx row.mtx --method BiCGStab", "bicgstab with ilu0", []float64{1, 2}},
		{"definite.mtx b.mtx --method gmres --preconditioner none --restart 5", "gmres with no preconditioner", []float64{1, 2}},
		{"definite.mtx b.mtx --guess x.npy", "iterations 0", []float64{1, 2}},
		{"definite.mtx b.mtx --tol 0.5", "iterations 1", nil},
		{"definite.mtx zero.mtx", "relative residual 0,", []float64{0, 0}},
		{"indefinite.mtx b.mtx --tol 1e-9", "gmres with ilu0", []float64{1.875, 1.375}},
		{"exchange.mtx b.mtx --tol 1e-9", "gmres with no preconditioner", []float64{7, 6}},
		{"tall.mtx b.mtx --tol 1e-9", "lsqr (least squares)", []float64{6.5}},
		{"singular.mtx b.mtx --method lsqr --preconditioner jacobi", "with jacobi", []float64{3.25, 3.25}},
	} {
		sh.run("solve -o x.npy " + c.args).notes(c.note)
		x, err := format.ReadDense[float64](t.Context(), "x.npy")
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range c.want {
			if x.Len() != len(c.want) || !(math.Abs(x.Data()[i]-want) < 1e-7) {
				t.Errorf("%s: got %v, want %v", c.args, x, c.want)
			}
		}
	}
}

func TestSolveKeepsTheTypeAndRankOfAVector(t *testing.T) {
	sh := newShell(t, systemFiles())
	b, _ := tensor.Wrap([]int{2}, []float32{6, 7})
	if err := format.WriteTensor(t.Context(), "b.npy", b); err != nil {
		t.Fatal(err)
	}
	sh.run("convert diagonal.mtx a.npz --dtype float32").ok()
	sh.run("solve a.npz b.npy --guess zero.mtx -o x.npy").ok()
	x, err := format.Read(t.Context(), "x.npy")
	if err != nil || x.Tensor.DType() != tensor.Float32 || len(x.Tensor.Shape()) != 1 {
		t.Errorf("got %v, %v", x, err)
	}
	sh.run("solve a.npz b.npy").prints("3\n1.75\n")
}

func TestSolveTakesComplexNumbers(t *testing.T) {
	sh := newShell(t, systemFiles())
	sh.write("c.mtx", "%%MatrixMarket matrix coordinate complex general\n2 2 2\n1 1 0 2\n2 2 1 -1\n")
	sh.run("solve c.mtx b.mtx").prints("0-3j\n3.5+3.5j\n")
	sh.run("solve c.mtx b.mtx --method gmres -o x.npy").notes("gmres")
	sh.run("solve c.mtx b.mtx --guess b.mtx").fails(badData, "real system")
}

func TestSolveReadsOneNumberALine(t *testing.T) {
	sh := newShell(t, systemFiles())
	for name, text := range map[string]string{
		"b.txt": "# load\n6.0e+00\n7.0e+00\n", "b.csv": "\ufeffload\r\n6\r\n7\r\n\r\n", "b.tsv": "6\n7", "b.dat": "  6\n  7\n",
		"quoted.csv": "\"load\"\n\"6\"\n\"7\"\n", "trailing.csv": "load,\n6,\n7,\n",
	} {
		sh.write(name, text)
		sh.run("solve diagonal.mtx --dtype float32 " + name).prints("3\n1.75\n")
	}
	sh.stdin = "6\n7\n"
	sh.run("solve diagonal.mtx - --format tsv --dtype float32").prints("3\n1.75\n")
	sh.run("solve definite.mtx b.txt -o x.tsv").ok()
	sh.run("solve definite.mtx b.txt --guess x.tsv").notes("iterations 0")
	for name, c := range map[string][2]string{
		"gap.csv":   {"6\nNA\n7\n", `gap.csv: line 2: "NA" is not a number`},
		"cut.csv":   {"row,col,value\n0,0,6\n1,0,\n", "line 3: the value is empty"},
		"pairs.csv": {",load\n0,6.5\n1,7\n", "pairs.csv: the table has two columns"},
		"comma.txt": {"6,5\n7,5\n", "decimal point"},
		"words.txt": {"six\nseven\n", "or a number alone"},
		"words.dat": {"six\nseven\n", "give --format"},
	} {
		sh.write(name, c[0])
		sh.run("solve diagonal.mtx "+name).fails(badData, c[1])
	}
}

func TestSolveMatchesRowsByName(t *testing.T) {
	sh := newShell(t, files{
		"a.csv":     "row,column,value\nnorth,u,2\nsouth,v,2\n",
		"b.csv":     "row,column,value\nsouth,wind,6\nnorth,snow,4\n",
		"other.csv": "row,column,value\neast,wind,6\n",
	})
	sh.run("solve a.csv b.csv").prints("\twind\tsnow\nu\t0\t2\nv\t3\t0\n")
	sh.run("solve a.csv other.csv").fails(badData, `other.csv has a row "east"`)
}

func TestSolveSaysWhatWentWrongAndWhatToTry(t *testing.T) {
	sh := newShell(t, systemFiles())
	sh.write("x.npy", "old")
	for args, texts := range map[string][]string{
		"indefinite.mtx b.mtx --method cg":           {"not positive definite", "Try:", "--method gmres"},
		"definite.mtx b.mtx --max-iterations 1":      {"cg with jacobi", "after 1 iteration", "a larger --max-iterations"},
		"singular.mtx b.mtx":                         {"is singular", "relative residual is 0.0767", "--method lsqr"},
		"singular.mtx b.mtx --method lu":             {"is singular", "row", "without --method"},
		"indefinite.mtx b.mtx --method cholesky":     {"not positive definite", "row", "--method lu"},
		"tall.mtx b.mtx --method lu":                 {"square", "qr"},
		"exchange.mtx b.mtx --preconditioner jacobi": {"pivot in row 0", "--preconditioner none"},
		"definite.mtx long.mtx":                      {"[2 2]", "[3 1]"},
		"definite.mtx nan.mtx":                       {"NaN at row 1"},
		"tall.mtx b.mtx --method cg":                 {"square", "lsqr"},
	} {
		sh.run("solve -o x.npy "+args).fails(badData, texts...)
	}
	for _, flags := range []string{
		"--method ldl", "--method lu --tol 0.1", "--ordering best", "--ordering nd --method cg", "--preconditioner amg", "--tol 0", "--tol nan", "--max-iterations 0", "--restart 0",
		"--method cg --restart 9", "--method lsqr --preconditioner ilu0",
	} {
		sh.run("solve -o x.npy definite.mtx b.mtx "+flags).fails(badUsage, "lacuna solve --help")
	}
	if got := sh.read("x.npy"); got != "old" {
		t.Errorf("a failed solve wrote %q", got)
	}
}
