package main

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/format"
)

func graphFiles() files {
	return files{
		"a.mtx":     matrixMarket("3 3 5", "1 1 1", "1 2 3", "2 1 3", "2 2 1", "3 3 -7"),
		"links.mtx": matrixMarket("4 4 3", "1 3 1", "3 1 0", "3 4 1"),
		"wide.mtx":  matrixMarket("1 2 1", "1 2 1"),
		"huge.mtx":  matrixMarket("2 2 4", "1 1 1e308", "1 2 1e308", "2 1 1e308", "2 2 1e308"),
		"empty.mtx": matrixMarket("0 0 0"),
		"names.txt": "a\nb\nc\nd\n",
	}
}

func TestEigenPrintsTheWantedValuesFirst(t *testing.T) {
	sh := newShell(t, graphFiles())
	for flags, want := range map[string][]float64{
		"": {4, -2, -7}, "-k 2 --which smallest": {-7, -2}, "-k 2 --which magnitude": {-7, 4}, "-k 2 --near -2": {-2, -7},
	} {
		cells := strings.Fields(sh.run("eigen a.mtx " + flags).ok().stdout)
		if len(cells) != 2+2*len(want) || cells[1] != "eigenvalue" {
			t.Fatalf("%s: got %q", flags, cells)
		}
		for i, value := range want {
			if got, _ := strconv.ParseFloat(cells[3+2*i], 64); math.Abs(got-value) > 1e-9 {
				t.Errorf("%s: got %q, want %v", flags, cells, want)
			}
		}
	}
	sh.run("eigen a.mtx -k 1 -o v.npy").ok()
	v, err := format.ReadDense[float64](t.Context(), "v.npy")
	if err != nil || !slices.Equal(v.Shape(), []int{3, 1}) || math.Abs(v.At(1, 0)-math.Sqrt(0.5)) > 1e-9 {
		t.Errorf("got %v, %v", v, err)
	}
	for args, text := range map[string]string{
		"links.mtx": "not symmetric: row", "wide.mtx": "square", "a.mtx -k 4": "lower -k",
		"huge.mtx": "overflows", "empty.mtx": "0 eigenvalues, not 1\n",
	} {
		sh.run("eigen "+args).fails(badData, text)
	}
	for _, flags := range []string{"-k 0", "--which middle", "--which largest --near 1", "--near nan", "--tol 2"} {
		sh.run("eigen a.mtx "+flags).fails(badUsage, "lacuna eigen --help")
	}
}

func TestComponentsLabelsEveryRow(t *testing.T) {
	sh := newShell(t, graphFiles())
	sh.run("components links.mtx -q").prints("row\tcomponent\n0\t0\n1\t1\n2\t0\n3\t0\n")
	sh.run("components links.mtx -q --strong --names names.txt --to csv").prints("row,component\na,0\nb,1\nc,0\nd,2\n")
	sh.run("components links.mtx").notes("2 components")
	sh.run("components huge.mtx").notes("1 component")
	sh.run("components wide.mtx").fails(badData, "wide.mtx", "square")
}

func TestSpyReordersAMatrix(t *testing.T) {
	sh := newShell(t, files{
		"mixed.mtx":  matrixMarket("4 4 4", "1 3 1", "3 1 nan", "2 4 1", "4 2 1"),
		"banded.mtx": matrixMarket("4 4 4", "1 2 1", "2 1 1", "3 4 1", "4 3 1"),
	})
	sh.run("spy mixed.mtx --ordering rcm").prints(sh.run("spy banded.mtx").ok().stdout)
	sh.run("spy mixed.mtx --ordering best").fails(badUsage, "rcm")
}
