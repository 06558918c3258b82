package main

import (
	"strings"
	"testing"
)

// points are (0, 0), (3, 0), (3, 4) and (3, 0) again.
var points = matrixMarket("4 2 4", "2 1 3", "3 1 3", "3 2 4", "4 1 3")

// tsv returns a table whose rows are given with spaces between their cells.
func tsv(rows ...string) string {
	return strings.ReplaceAll(strings.Join(rows, "\n"), " ", "\t") + "\n"
}

func hits(rows ...string) string { return tsv(append([]string{"query neighbor distance"}, rows...)...) }

func TestKNN(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points, "q.mtx": matrixMarket("1 2 1", "1 2 4")})
	for flags, want := range map[string]string{
		"-k 1":                     hits("0 1 3", "1 3 0", "2 1 4", "3 1 0"),
		"-k 1 --include-self":      hits("0 0 0", "1 1 0", "2 2 0", "3 1 0"),
		"--radius 0":               hits("1 3 0", "3 1 0"),
		"q.mtx --threads 1":        hits("0 2 3", "0 0 4", "0 1 5", "0 3 5"),
		"q.mtx --overlapping":      hits("0 2 3"),
		"q.mtx --radius 4":         hits("0 2 3", "0 0 4"),
		"q.mtx --radius 3.5 -k 2":  hits("0 2 3"),
		"q.mtx -m dot -r 16 -k 2":  hits("0 2 16"),
		"q.mtx -m minkowski -p 1":  hits("0 2 3", "0 0 4", "0 1 7", "0 3 7"),
		"--transpose -m manhattan": hits("0 1 7", "1 0 7"),
		"q.mtx -k 1 --to csv":      "query,neighbor,distance\n0,2,3\n",
	} {
		sh.run("knn -m euclidean p.mtx " + flags).prints(want)
	}
}

func TestKNNGraphKeepsZeroDistances(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points})
	sh.run("knn p.mtx -m euclidean -k 1 -o graph.npz").prints("")
	sh.run("convert graph.npz - --to mtx").prints(matrixMarket("4 4 4", "1 2 3", "2 4 0", "3 2 4", "4 2 0"))
}

func TestKNNMatchesColumnsByName(t *testing.T) {
	sh := newShell(t, files{"data.csv": "user,item,rating\nann,tea,1\nbob,jam,2\n"})
	sh.stdin = "user,item,rating\ncy,jam,2\ncy,egg,1\n"
	sh.run("knn data.csv - --format csv -m manhattan").prints(hits("cy bob 1", "cy ann 4"))
}

func TestKNNSaysWhatItAssumed(t *testing.T) {
	sh := newShell(t, files{"a.svm": "1 1:1\n-1 2:1\n"})
	sh.run("knn a.svm").notes("lacuna: note: a.svm:", "count from 1", "--index-base 0")
	if r := sh.run("knn a.svm --quiet").ok(); r.stderr != "" {
		t.Errorf("--quiet printed %q", r.stderr)
	}
}

func TestNamesStayText(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points, "names.txt": "\x1b[2J\n=A1\na\tb\n東京\n"})
	const search = "knn p.mtx -m euclidean -k 1 --names names.txt"
	sh.run(search).prints(hits(`\x1b[2J =A1 3`, "=A1 東京 0", "\"a\tb\" =A1 4", "東京 =A1 0"))
	sh.run(search + " --to csv").shows("\n'=A1,東京,0\n")

	sh.screen = plainScreen
	sh.run(search).shows("query    neighbor  distance\n", "\n東京     =A1       0\n")
	sh.write("p.csv", "a,b\n\"\x1b[2J\",x\nann,y\n")
	for _, line := range []string{search + " --to csv", "cdist p.csv", "convert p.csv - --to csv", "convert p.csv - --to tsv"} {
		if r := sh.run(line).shows(`\x1b[2J`); strings.Contains(r.stdout, "\x1b") {
			t.Errorf("%s sent an escape to the terminal: %q", line, r.stdout)
		}
	}
	sh.run("knn", "\x1b[2J.mtx").fails(badData, `\x1b[2J.mtx`)
}

func TestBadDataLeavesTheOutputAsItWas(t *testing.T) {
	sh := newShell(t, files{
		"p.mtx": points, "nan.mtx": matrixMarket("2 2 1", "2 1 nan"), "wide.mtx": matrixMarket("1 3 0"),
		"far.mtx": matrixMarket("2 2 1", "3 1 1"), "cut.mtx": matrixMarket("2 2 2", "1 1 1"), "cut.npz": "PK\x03\x04",
		"tall.mtx": matrixMarket("4000000000000000 2 0"), "names.txt": "one\n", "old.tsv": "old",
	})
	for _, command := range []string{"knn", "cdist"} {
		for args, want := range map[string][]string{
			"nan.mtx":                 {"nan.mtx: row 1, column 0", "NaN"},
			"p.mtx nan.mtx":           {"row 1, column 0", "NaN"},
			"p.mtx wide.mtx":          {"p.mtx has 2 columns", "wide.mtx has 3"},
			"far.mtx":                 {"far.mtx: line 3", "out of range"},
			"cut.mtx":                 {"cut.mtx", "1 of the 2 entries"},
			"cut.npz":                 {"cut.npz", "cut short"},
			"tall.mtx":                {"too large"},
			"missing.mtx":             {"lacuna: missing.mtx: "},
			"p.mtx --names names.txt": {"names.txt has 1 name, but p.mtx has 4 rows"},
		} {
			sh.run(command+" -o old.tsv "+args).fails(badData, want...)
		}
	}
	if got := sh.read("old.tsv"); got != "old" {
		t.Errorf("the old output became %q", got)
	}
	sh.holds("p.mtx", "nan.mtx", "wide.mtx", "far.mtx", "cut.mtx", "cut.npz", "tall.mtx", "names.txt", "old.tsv")
}

func TestLastNameMayBeEmpty(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("2 1 2", "1 1 1", "2 1 1")})
	for _, names := range []string{"a\n\n", "a\r\n\r\n\r\n"} {
		sh.write("names.txt", names)
		sh.run("knn a.mtx --names names.txt").prints("query\tneighbor\tdistance\na\t\t0\n\ta\t0\n")
	}
	sh.write("names.txt", "a\n")
	sh.run("knn a.mtx --names names.txt").fails(badData, "1 name", "2 rows")
}
