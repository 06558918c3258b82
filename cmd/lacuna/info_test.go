package main

import (
	"image/png"
	"strings"
	"testing"
)

func TestInfo(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("4 4 5", "1 1 nan", "1 2 2.5", "2 1 2.5", "2 2 -1", "3 3 0")})
	sh.run("info a.mtx").shows(`
shape          4 × 4
type           float64
entries        5
density        31.2%
memory         80 bytes
symmetry       symmetric
empty rows     1
empty columns  1
stored zeros   1
non-finite     1 NaN, 0 Inf
values         -1 to 2.5
row lengths    min 0, median 1, mean 1.2, max 2

       length  rows
            0     1  ████████████████████
            1     1  ████████████████████
          2-3     2  ████████████████████████████████████████
`)
	sh.run("info a.mtx -o a.json").prints("")
	sh.run("info a.mtx --json").prints(sh.read("a.json")).shows(
		`{"format":"mtx",`, `"shape":[4,4],"dtype":"float64","entries":5,"density":0.3125,"bytes":80,`,
		`"symmetry":"symmetric","empty_rows":1,"empty_columns":1,"stored_zeros":1,"nans":1,"infs":0,`,
		`"values":{"min":-1,"max":2.5},"row_lengths":{"min":0,"median":1,"mean":1.25,"max":2,`,
		`"histogram":[{"min":0,"max":0,"rows":1},{"min":1,"max":1,"rows":1},{"min":2,"max":3,"rows":2}]},"extras":[]}`)
}

func TestInfoReadsStandardInput(t *testing.T) {
	sh := newShell(t, nil)
	sh.stdin = "1 qid:7 0:1\n"
	sh.run("info - --format svm").shows("svm", "labels, query ids")
}

func TestSpy(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points, "big.mtx": matrixMarket("1000 1000 1", "1 1 1")})
	sh.run("spy p.mtx").prints("4 × 2, 4 entries (50%)\n┌────┐\n│    │\n│██  │\n│████│\n│██  │\n└────┘\n")

	sh.run("spy p.mtx -o p.PNG --size 100").prints("")
	if picture, err := png.Decode(strings.NewReader(sh.read("p.PNG"))); err != nil || picture.Bounds().Dy() <= 100 {
		t.Errorf("no picture of 100 pixels and their labels: %v", err)
	}

	sh.screen = screen{40, 15}
	if drawn := sh.run("spy big.mtx").ok().stdout; strings.Count(drawn, "\n") >= sh.screen.lines {
		t.Errorf("the picture does not fit %v:\n%s", sh.screen, drawn)
	}
}
