package main

import (
	"errors"
	"io"
	"os"
	"testing"
)

func TestSplit(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("5 9 3", "1 1 1.5", "2 3 2", "5 2 -4")})
	sh.run("split a.mtx out --rows 2").notes("5 rows in 3 shards")
	sh.holds("a.mtx", "out", "out/part-00000.npz", "out/part-00001.npz", "out/part-00002.npz")
	sh.run("convert out/part-00000.npz - --to mtx").prints(matrixMarket("2 9 2", "1 1 1.5", "2 3 2"))
	sh.run("convert out/part-00001.npz - --to mtx").shows("2 9 0")
	sh.run("convert out/part-00002.npz - --to mtx").prints(matrixMarket("1 9 1", "1 2 -4"))

	sh.run("split a.mtx out --rows 3").fails(badData, "already holds shards")
	sh.run("split a.mtx whole --rows 9223372036854775807 --dtype float32").notes("5 rows in 1 shard ")
	sh.run("info whole/part-00000.npz").shows("5 × 9", "float32")
}

func TestSplitWithoutRowsKeepsTheWidth(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("0 9 0")})
	sh.run("split a.mtx . --rows 2").ok()
	sh.run("info part-00000.npz").shows("0 × 9")
}

func TestSplitRefuses(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("1 1 0"), "cube.tns": "1 1 1 5\n"})
	sh.run("split a.mtx out").fails(badUsage, "--rows")
	sh.run("split a.mtx out --rows 0").fails(badUsage, "at least 1")
	sh.run("split a.mtx - --rows 1").fails(badUsage, "folder")
	sh.run("split a.mtx cube.tns --rows 1").fails(badData, "cube.tns")
	sh.run("split cube.tns out --rows 1").fails(badData, "cube.tns")
	sh.holds("a.mtx", "cube.tns")
}

func TestUnfinishedSplitHasNoShards(t *testing.T) {
	sh, full := newShell(t, nil), errors.New("full")
	err := newApp(nil, os.Stdout, t.Output()).writeShards(t.Context(), "new/out", 3, func(shard int, _ io.Writer, _ string) error {
		if err := checkNoShards("new/out"); err != nil { // What a kill would leave now.
			t.Error(err)
		}
		if shard == 2 {
			return full
		}
		return nil
	})
	if !errors.Is(err, full) {
		t.Errorf("got %v, want %v", err, full)
	}
	sh.holds()
}

func TestSplitsIntoOneFolderDoNotMix(t *testing.T) {
	sh := newShell(t, files{"a.mtx": matrixMarket("1 1 0")})
	err := newApp(nil, os.Stdout, t.Output()).writeShards(t.Context(), "out", 2, func(shard int, _ io.Writer, _ string) error {
		if shard == 1 {
			sh.run("split a.mtx out --rows 1").ok()
		}
		return nil
	})
	if !errors.Is(err, os.ErrExist) {
		t.Errorf("got %v, want %v", err, os.ErrExist)
	}
	sh.holds("a.mtx", "out", "out/part-00000.npz")
}
