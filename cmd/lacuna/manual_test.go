package main

import (
	"compress/gzip"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/manual"
)

// A sampleLine runs the command, perhaps on a file's content or into head.
var sampleLine = regexp.MustCompile(`^(?:\$ )?(?:cat (\S+) \| )?(?:lacuna|go run \./cmd/lacuna) ([^|#]*)`)

var shellWord = regexp.MustCompile(`'[^']*'|\S+`)

// standIns returns the shipped sample, and small files for those that the manual leaves to the reader.
func standIns(t *testing.T) files {
	var barcodes, features strings.Builder
	packer := gzip.NewWriter(&barcodes)
	const cells, genes = 60, 70
	counts := []string{fmt.Sprint(genes, cells, genes*cells)}
	for gene := 1; gene <= genes; gene++ {
		fmt.Fprintf(&features, "G%d\tgene%d\tGene Expression\n", gene, gene)
		for cell := 1; cell <= cells; cell++ {
			counts = append(counts, fmt.Sprint(gene, cell, 1+gene*gene*cell%(cell+11)))
		}
	}
	for cell := range cells {
		fmt.Fprintf(packer, "CELL%d\n", cell)
	}
	if err := packer.Close(); err != nil {
		t.Fatal(err)
	}
	const document, vector = `{"_id": "a", "text": "heron"}`, `{"id": "a", "vector": {"heron": 2}}`
	given := files{
		"ratings.csv": "user,item,rating\nann,tea,4\n", "train.txt": "1 1:0.5 3:2\n",
		"stiffness.mtx": matrixMarket("2 2 2", "1 1 2", "2 2 4"), "load.mtx": matrixMarket("2 1 1", "1 1 6"),

		"customers.csv": "name,phone\nAcme,1\n", "accounts.csv": "holder,phone\nACME,1\n",

		"docs/a.md": "Rows are deleted.", "corpus.jsonl": document, "new.jsonl": document, "retracted.txt": "a\n",
		"queries.jsonl": document, "splade.jsonl": vector, "splade-queries.jsonl": vector,

		"filtered_feature_bc_matrix/matrix.mtx":      matrixMarket(counts...),
		"filtered_feature_bc_matrix/features.tsv":    features.String(),
		"filtered_feature_bc_matrix/barcodes.tsv.gz": barcodes.String(),
	}
	for _, name := range []string{"data/cities.npz", "data/cities.txt"} {
		content, err := os.ReadFile(filepath.Join(manual.Root, name))
		if err != nil {
			t.Fatal(err)
		}
		given[name] = string(content)
	}
	return given
}

func TestTheManualsCommandsWork(t *testing.T) {
	common := standIns(t)
	for _, page := range manual.Pages(t) {
		t.Run(page.Path, func(t *testing.T) {
			given := maps.Clone(common)
			maps.Copy(given, page.Tables())
			sh := newShell(t, given)
			for _, name := range []string{"docs.npz", "cells.npz", "graph.npz", "weights.npz", "inputs.npy"} {
				sh.run("convert stiffness.mtx", name).ok()
			}
			sh.run("convert load.mtx load.npy").ok()
			for _, sample := range page.Samples() {
				runSample(sh, sample)
			}
		})
	}
}

// runSample runs a sample's commands. A console sample must show how the output begins.
func runSample(sh *shell, sample manual.Sample) {
	for i, line := range sample.Lines {
		parts := sampleLine.FindStringSubmatch(line)
		if parts == nil || strings.Contains(line, "--device cuda") {
			continue
		}
		if sh.stdin = ""; parts[1] != "" {
			sh.stdin = sh.read(parts[1])
		}
		var args []string
		for _, word := range shellWord.FindAllString(parts[2], -1) {
			args = append(args, strings.Trim(word, "'"))
		}
		r := sh.run("", args...).ok()
		if sample.Language != "console" {
			continue
		}
		shown := strings.Fields(strings.Join(sample.Lines[i+1:], "\n"))
		if said := strings.Fields(r.stdout + r.stderr); len(said) < len(shown) || !slices.EqualFunc(said[:len(shown)], shown, sameWord) {
			sh.t.Errorf("%s: the command prints\n%.2000s", sample.Place, r.stdout+r.stderr)
		}
	}
}

// sameWord allows for the last digits, which differ between processors.
func sameWord(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && math.Abs(x-y) < 1e-5
}
