package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/format"
)

// The points (0, 0), (3, 4) and (6, 8), beside a constant column.
var pointsOnALine = matrixMarket("3 3 7", "2 1 3", "2 2 4", "3 1 6", "3 2 8", "1 3 7", "2 3 7", "3 3 7")

// checkCells compares the cells of a table, and numbers among them to 5 digits.
func checkCells(t *testing.T, table, delimiter string, want ...any) {
	t.Helper()
	cells := strings.Split(strings.ReplaceAll(strings.TrimSuffix(table, "\n"), "\n", delimiter), delimiter)
	same := len(cells) == len(want)
	for i := 0; same && i < len(cells); i++ {
		got, err := strconv.ParseFloat(cells[i], 64)
		wanted, _ := strconv.ParseFloat(fmt.Sprint(want[i]), 64)
		same = cells[i] == want[i] || err == nil && math.Abs(got-wanted) < 1e-5
	}
	if !same {
		t.Errorf("got\n%swant %v", table, want)
	}
}

func TestPCAPrintsVariancesAndWritesScores(t *testing.T) {
	sh := newShell(t, files{"a.mtx": pointsOnALine, "names.txt": "low\n=mid\nhigh, far\n"})
	const variances = "component\tvariance\tshare\n0\t25\t1\n"
	sh.run("pca a.mtx -k 1").prints(variances)
	sh.run("pca a.mtx -k 1 --scale --dtype float32").shows("0\t2\t1\n")

	sh.run("pca a.mtx -k 1 -o scores.npy --loadings loadings.csv").prints(variances)
	scores, err := format.ReadDense[float64](t.Context(), "scores.npy")
	if err != nil || fmt.Sprintf("%v %.3f", scores.Shape(), scores.At(0, 0)) != "[3 1] -5.000" {
		t.Errorf("got %v and %v", scores, err)
	}
	checkCells(t, sh.read("loadings.csv"), ",", 0.6, 0.8, 0)

	piped := sh.run("pca a.mtx -k 1 -o - --names names.txt").notes("variance", "25")
	checkCells(t, piped.stdout, "\t", "", 0, "low", -5, "=mid", 0, "high, far", 5)

	sh.screen = plainScreen
	sh.run("pca a.mtx -k 1").prints("component  variance      share\n0          25            1\n")
}

func TestPCANormalizesAndThenTakesLogarithms(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("3 2 2", "1 1 4", "3 1 900")}) // The middle row is empty.
	checkCells(t, sh.run("pca a.mtx -k 1 --normalize 3 -o -").ok().stdout, "\t", 1, -2, 1)
	third := math.Log(4) / 3
	checkCells(t, sh.run("pca a.mtx -k 1 --normalize 3 --log1p -o -").ok().stdout, "\t", third, -2*third, third)
}

func TestPCAFitsItselfToTheColumns(t *testing.T) {
	sh := newShell(t, files{
		"narrow.mtx": matrixMarket("3 2 3", "1 1 4", "2 2 1", "3 1 9"),
		"wide.mtx":   matrixMarket("3 1099511627776 3", "1 77 4", "2 1099511627776 1", "3 77 9"),
	})
	want := sh.run("pca narrow.mtx -k 2").ok().stdout
	sh.run("pca narrow.mtx").prints(want)
	sh.run("pca wide.mtx").prints(want)
}

func TestPCARefuses(t *testing.T) {
	sh := newShell(t, files{
		"a.mtx": pointsOnALine, "old.npy": "old",
		"negative.mtx": matrixMarket("3 2 2", "1 1 4", "3 2 -2"), "nan.mtx": matrixMarket("3 2 2", "3 1 4", "3 2 nan"),
	})
	sh.run("pca a.mtx -k 0").fails(badUsage, "at least 1")
	sh.run("pca a.mtx --normalize 0").fails(badUsage, "positive")
	sh.run("pca a.mtx --tol 2").fails(badUsage, "between 0 and 1")
	sh.run("pca a.mtx -o s.npz").fails(badUsage, "npy")
	sh.run("pca a.mtx -o s.npy --loadings ./s.npy").fails(badUsage, "both")
	sh.run("pca a.mtx -k 1 -o s.npy --loadings nowhere/l.npy").fails(badData, "nowhere")
	sh.run("pca a.mtx -k 50 -o old.npy").fails(badData, "a.mtx: ", "at most 2 components", "not 50", "lower -k")
	sh.run("pca negative.mtx -k 1 --log1p").fails(badData, "negative.mtx: ", "row 2, column 1 has -2")
	sh.run("pca nan.mtx -k 1 --normalize 1").fails(badData, "row 2, column 1", "NaN")
	sh.run("pca nan.mtx -k 1").fails(badData, "nan.mtx: ", "row 2, column 1", "NaN")
	sh.holds("a.mtx", "nan.mtx", "negative.mtx", "old.npy")
	if sh.read("old.npy") != "old" {
		t.Error("a failed run changed its output")
	}
}
