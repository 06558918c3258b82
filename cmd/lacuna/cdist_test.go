package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestCdist(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points, "q.mtx": matrixMarket("1 2 1", "1 2 4"), "q.txt": "north\n"})
	sh.run("cdist p.mtx").prints(tsv("0 3 5 3", "3 0 4 0", "5 4 0 4", "3 0 4 0"))
	sh.run("cdist q.mtx p.mtx --names q.txt").prints(tsv(" 0 1 2 3", "north 4 5 3 5"))
	sh.run("cdist q.mtx p.mtx -m manhattan --to csv").prints("4,7,3,7\n")
}

func TestCdistComputesInTheWiderType(t *testing.T) {
	sh := newShell(t, files{"p.mtx": points})
	sh.run("convert p.mtx single.npy --dtype float32").ok()
	sh.run("convert p.mtx whole.npz --dtype int32").ok()
	for args, want := range map[string]string{
		"single.npy": "float32", "single.npy p.mtx": "float64", "whole.npz": "float64", "p.mtx --dtype float32": "float32",
	} {
		sh.run("cdist -o d.npy " + args).prints("")
		sh.run("info d.npy").shows("4 × 4", want, "3 to 5")
	}
}

func TestCdistRowsCrossTheParts(t *testing.T) {
	const rows = 150 // Its square is several times numbersPerPart.
	lines, want := []string{fmt.Sprintf("%d 1 %[1]d", rows)}, make([]string, rows)
	for i := range rows {
		lines = append(lines, fmt.Sprintf("%d 1 %[1]d", i+1))
		cells := make([]string, rows)
		for j := range cells {
			cells[j] = strconv.Itoa(max(i-j, j-i))
		}
		want[i] = strings.Join(cells, " ")
	}
	newShell(t, files{"line.mtx": matrixMarket(lines...)}).run("cdist line.mtx -m manhattan").prints(tsv(want...))
}
