//go:build unix

package main

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	asCommand = "LACUNA_TEST_AS_COMMAND"
	emulator  = "LACUNA_TEST_EXEC" // what 'go test -exec' was given
)

// TestMain lets the test binary stand in for the command, since signals and
// pipes need a process.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func process(t *testing.T, line string) (cmd *exec.Cmd, stderr *strings.Builder) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	args := slices.Concat(strings.Fields(os.Getenv(emulator)), []string{self}, strings.Fields(line))
	cmd, stderr = exec.CommandContext(t.Context(), args[0], args[1:]...), new(strings.Builder)
	cmd.Env, cmd.Stderr = append(os.Environ(), asCommand+"=1"), stderr
	return cmd, stderr
}

// These have far more pairs than any test waits for.
var endless, repeats = matrixMarket("300000 1 1", "1 1 1"), strings.Repeat("a\n", 100_000)

func TestSignalLeavesTheOldFile(t *testing.T) {
	for line, stop := range map[string]syscall.Signal{
		"cdist a.mtx": syscall.SIGINT, "cdist a.mtx -m cosine": syscall.SIGTERM,
		"knn a.mtx -k 999": syscall.SIGINT, "match a.txt -k 99999": syscall.SIGTERM,
	} {
		t.Run(line, func(t *testing.T) {
			if signal.Ignored(stop) {
				t.Skip("the signal is ignored here, and so in the command")
			}
			sh := newShell(t, files{"a.mtx": endless, "a.txt": repeats, "old.tsv.gz": "old"})
			cmd, stderr := process(t, line+" -o old.tsv.gz")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			ended := make(chan error, 1)
			go func() { ended <- cmd.Wait() }()
			for !isBeingWritten() {
				select {
				case err := <-ended:
					t.Fatalf("ended early: %v\n%s", err, stderr)
				case <-time.After(time.Millisecond):
				}
			}
			if err := cmd.Process.Signal(stop); err != nil {
				t.Fatal(err)
			}
			err := <-ended
			if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != stop || stderr.Len() > 0 {
				t.Errorf("ended with %v and %q, want the signal and no words", err, stderr)
			}
			if sh.holds("a.mtx", "a.txt", "old.tsv.gz"); sh.read("old.tsv.gz") != "old" {
				t.Error("the old file has changed")
			}
		})
	}
}

// isBeingWritten reports whether a temporary file has content.
func isBeingWritten() bool {
	paths, _ := filepath.Glob(".*.tmp")
	if len(paths) == 0 {
		return false
	}
	stat, err := os.Stat(paths[0])
	return err == nil && stat.Size() > 0
}

func TestClosedPipeIsNoError(t *testing.T) {
	sh := newShell(t, files{"a.mtx": endless, "a.txt": repeats, "p.mtx": points})
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	if err := reader.Close(); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"cdist a.mtx", "cdist a.mtx --to npy", "knn p.mtx", "convert p.mtx - --to npz", "info p.mtx",
		"knn a.mtx -r 1", "match a.txt -k 99999",
		"pca p.mtx -k 1 -q -o - --loadings loadings.tsv", "pca p.mtx -k 1 -o scores.tsv",
	} {
		cmd, stderr := process(t, line)
		cmd.Stdout = writer
		if err := cmd.Run(); err != nil || stderr.Len() > 0 {
			t.Errorf("%s: %v\n%s", line, err, stderr)
		}
	}
	sh.holds("a.mtx", "a.txt", "p.mtx", "loadings.tsv", "scores.tsv")
}

func TestFullDiskIsAnError(t *testing.T) {
	if !isDevice("/dev/full") {
		t.Skip("this system has no /dev/full")
	}
	sh := newShell(t, files{"p.mtx": points, "scores.tsv": "old"})
	for _, line := range []string{
		"knn p.mtx -o", "knn p.mtx --compression zstd -o", "cdist p.mtx --to npy -o", "convert p.mtx --to npz",
		"convert p.mtx --to mtx --compression gzip", "info p.mtx -o", "spy p.mtx -o",
		"pca p.mtx -k 1 -o scores.tsv --loadings", "match p.mtx --format txt -o",
	} {
		sh.run(line, "/dev/full").fails(badData, "/dev/full", "no space left")
	}
	if sh.holds("p.mtx", "scores.tsv"); sh.read("scores.tsv") != "old" {
		t.Error("the scores were replaced without their loadings")
	}
}

func TestOutputDoesNotDestroyAnInput(t *testing.T) {
	given := files{"p.mtx": points, "x.csv": "0,0,2\n", "b.txt": "4\n", "guess.txt": "1\n", "names.txt": "one\n"}
	sh := newShell(t, given)
	if err := os.Symlink("p.mtx", "link.mtx"); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"match names.txt -o names.txt", "match b.txt names.txt -o ./names.txt", "knn p.mtx -o link.mtx", "cdist x.csv -o x.csv",
		"knn x.csv --names names.txt -o names.txt", "convert x.csv names.txt --to csv --names names.txt",
		"pca x.csv -o x.csv", "pca x.csv --loadings x.csv", "solve x.csv b.txt --guess guess.txt -o b.txt",
		"info b.txt --format svm -o b.txt", "spy b.txt --format svm -o b.txt",
	} {
		sh.run(line).fails(badUsage, "also an input")
	}
	stdin, err := os.Open("names.txt")
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	if code := newApp(stdin, t.Output(), t.Output()).run(t.Context(), strings.Fields("match - -o names.txt")); code != badUsage {
		t.Errorf("an output that is standard input gave the exit status %d", code)
	}
	for path, content := range given {
		if sh.read(path) != content {
			t.Errorf("%s has changed", path)
		}
	}
	for _, line := range []string{
		"convert p.mtx p.mtx", "transpose p.mtx p.mtx", "solve x.csv b.txt --guess guess.txt -o guess.txt", "matmul x.csv x.csv x.csv",
	} {
		sh.run(line).ok()
	}
}
