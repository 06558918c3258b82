package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

var arguments = map[string]string{withMetric: "/cosine", withBound: "/cosine/r=0.7", withWidth: "/5"}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// generalOperations returns those that take any square matrix.
func generalOperations() map[string]operation[float32] {
	all := operations[float32]()
	for _, solver := range []string{"cg", "cholesky", "lu", "qr"} {
		delete(all, solver)
	}
	return all
}

func TestEveryCasePassesItsCheck(t *testing.T) {
	data := t.TempDir()
	wide := must(sparse.Random[float64](30, 30, 60, seed)) // some rows are empty
	if err := format.WriteTensor(t.Context(), filepath.Join(data, "wide.npz"), wide); err != nil {
		t.Fatal(err)
	}
	var cases []string
	for name, op := range generalOperations() {
		cases = append(cases, name+"/wide"+arguments[op.operands], name+"/dense50-20"+arguments[op.operands])
	}
	for _, metric := range append(distance.MetricNames(), "minkowski(3)", "minkowski(inf)") {
		cases = append(cases, "cdist/zipf-40/"+metric, "self/zipf-40/"+metric)
	}
	for _, kind := range []string{"names", "mesh", "equal", "empty", "near", "long"} {
		cases = append(cases, "all/"+kind+"-300/euclidean/k=3", "all/"+kind+"-300/jaccard/r=0.5")
	}
	for _, name := range cases {
		if _, err := prepare(t.Context(), device.CPU(), name, data, data); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEveryCaseForAGPUPassesItsCheck(t *testing.T) {
	d, data := gputest.Unwatched(t), t.TempDir() // A case's operands are left to the collector.
	for _, op := range onGPU {
		name := op + "/dense50-20" + arguments[operations[float32]()[op].operands]
		trials, err := prepare(t.Context(), d, name, data, data)
		if err == nil {
			err = must(trials[0].run())()
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := prepare(t.Context(), d, "add/dense50-20", data, data); err == nil {
		t.Error("a case for the CPU alone was accepted")
	}
}

func TestEveryCheckRefusesTheResultForAnotherMatrix(t *testing.T) {
	a, other := must(sparse.Random[float32](20, 20, 99, seed)), must(sparse.Random[float32](20, 20, 99, seed+1))
	for name, op := range generalOperations() {
		in := &input[float32]{
			ctx: t.Context(), a: a, plain: must(plainOf(a)), metric: distance.Euclidean, bound: nearestTen, width: 9,
			scratch: t.TempDir(), device: device.CPU(), resident: a,
		}
		if name == "transpose" { // It notes what it expects while it is prepared.
			in.plain = must(plainOf(other))
		}
		check := must(must(op.prepare(in)).run())
		if *in.plain = *must(plainOf(other)); check() == nil {
			t.Errorf("%s: a wrong result passed", name)
		}
	}
}

func TestEveryTargetIsACase(t *testing.T) {
	rows := func(path string) []string {
		return strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n")[1:]
	}
	for _, line := range append(rows("peers/targets.tsv"), rows("peers/gpu_targets.tsv")...) {
		name, _, _ := strings.Cut(line, "/")
		op, ok := operations[float32]()[name]
		ok = ok || name == "vectorize" || name == "match"
		if !ok || strings.Count(line, "/") != 1+strings.Count(op.operands, "/") {
			t.Errorf("%q names no case", line)
		}
	}
}

func TestBadCasesAreExplained(t *testing.T) {
	for name, want := range map[string]string{
		"sort/zipf-9":      `unknown operation "sort"; there are bandwidth, peak, vectorize, match, add,`,
		"knn/zipf-9":       "knn/MATRIX/METRIC",
		"knn/zipf-9/taxi":  "manhattan",
		"all/zipf-9/dot/7": "k=K or r=R",
		"spmm/zipf-9/0":    `not "0"`,
		"spmv/not-on-disk": "not-on-disk.npz",
	} {
		if _, err := prepare(t.Context(), device.CPU(), name, t.TempDir(), t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestLinesGiveTheMedianOrTheBestRate(t *testing.T) {
	times := []time.Duration{9 * time.Second, time.Second / 2, 3 * time.Second, 2 * time.Second}
	if got := (&trial{name: "add/a"}).line(times); got != "add/a\tlacuna\t2.500000000" {
		t.Errorf("got %q", got)
	}
	if got := (&trial{name: "bandwidth", unit: "GB/s", amount: 4}).line(times); got != "bandwidth\tGB/s\t8.0" {
		t.Errorf("got %q", got)
	}
}

func TestGeneratedTextHasAboutTwelveEntriesARow(t *testing.T) {
	if nnz := must(zipfText(1000)).NNZ(); nnz < 11_500 || nnz > 12_500 {
		t.Errorf("1000 rows have %d entries", nnz)
	}
}
