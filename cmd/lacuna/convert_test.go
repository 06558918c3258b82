package main

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"
)

func TestConvertRoundTrips(t *testing.T) {
	want := matrixMarket("2 3 3", "1 1 0.1", "1 3 -2", "2 3 1e300")
	sh := newShell(t, files{"a.mtx": want})
	for _, name := range []string{"b.npz", "b.npy", "b.MTX", "b.mtx.gz", "b.tns.zst", "b.svm", "b.csv", "b.jsonl"} {
		sh.run("convert a.mtx " + name).prints("")
		sh.run("convert " + name + " - --to mtx").prints(want)
	}
	sh.run("convert a.mtx a.mtx").ok()
	sh.stdin = sh.run("convert a.mtx - --format npz").ok().stdout
	sh.run("convert - - --format npz --to mtx").prints(want)
}

func TestCompressionIsWhatWasAskedFor(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points})
	want := sh.run("convert p.mtx - --to mtx --dtype float64").ok().stdout
	for _, line := range []string{"knn p.mtx --to tsv.gz", "convert p.mtx - --to mtx.gz", "convert p.mtx - --to csr.gz"} {
		if sh.stdin = sh.run(line).ok().stdout; !strings.HasPrefix(sh.stdin, "\x1f\x8b") {
			t.Errorf("%s is not compressed: %q", line, sh.stdin)
		}
	}
	sh.run("convert - - --format csr.gz --to mtx --dtype float64").prints(want)
	for _, name := range []string{"a.npz", "a.npy", "a.csr"} {
		sh.run("convert p.mtx --compression gzip "+name).fails(badUsage, "ends in .gz")
	}
}

func TestErrorsNameStandardOutput(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("1 1 1", "1 1 nan")})
	sh.run("convert a.mtx - --to jsonl").fails(badData, "standard output: JSON Lines cannot hold")
}

func TestTranspose(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("2 3 2", "1 3 0", "2 1 5")})
	want := matrixMarket("3 2 2", "1 2 5", "3 1 0")
	sh.run("transpose a.mtx - --to mtx").prints(want)
	sh.run("convert a.mtx - --to mtx --transpose").prints(want)
}

func TestMatmul(t *testing.T) {
	sh := newShell(t, files{
		"a.mtx": matrixMarket("2 3 3", "1 1 1", "1 3 2", "2 3 3"),
		"x.csv": "user,item,n\nann,tea,2\nann,jam,3\n", "y.csv": "item,shop,price\njam,east,10\ntea,east,1\n",
	})
	sh.run("convert a.mtx a.npy --dtype int32").ok()
	for _, factors := range []string{"a.mtx a.mtx", "a.mtx a.npy", "a.npy a.mtx"} {
		sh.run("matmul " + factors + " - --to mtx --transpose-b").prints(matrixMarket("2 2 4", "1 1 5", "1 2 6", "2 1 6", "2 2 9"))
	}
	sh.run("matmul a.npy a.npy out.npz --transpose-a").ok()
	sh.run("info out.npz").shows("3 × 3", "int32", "1 to 13")
	sh.run("matmul x.csv y.csv - --to csv").shows("ann,east,32\n")
	sh.run("matmul a.mtx a.mtx out.npz").fails(badData, "[2 3] and [2 3]")
}

func TestTablesAreCompressedByName(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points})
	sh.run("knn p.mtx -o hits.txt.gz").ok()
	unpacked, err := gzip.NewReader(strings.NewReader(sh.read("hits.txt.gz")))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	sh.run("knn p.mtx").prints(string(text))
}

func TestAnEdgeListHasAnyName(t *testing.T) {
	sh := newShell(t, files{"out.roads": "% asym\n1 2 5\n", "grid.csv": "0,1,0,0,1\n"})
	sh.run("convert out.roads - --to mtx --graph").prints(matrixMarket("2 2 1", "1 2 5"))
	sh.run("info out.roads --graph").shows("edges")
	sh.stdin = "0 1\n"
	sh.run("convert - - --to mtx --undirected").prints(matrixMarket("2 2 2", "1 2 1", "2 1 1"))
	sh.run("convert grid.csv - --to mtx").fails(badData, "--dense or --fields A,B,C")
	sh.run("convert grid.csv - --to mtx --dense").prints(matrixMarket("1 5 2", "1 2 1", "1 5 1"))
}

func TestWrittenTSVReadsBack(t *testing.T) {
	sh := newShell(t, files{"a.csv": "name\n\"ab\tc\"\nab\\tc\n\" ab\x1b\"\n"})
	sh.run("match a.csv -c name --groups -t 1 -o a.tsv").prints("")
	want := sh.run("match a.csv -c name --to jsonl").ok().stdout
	sh.run("match a.tsv -c text --to jsonl").prints(want)
}
