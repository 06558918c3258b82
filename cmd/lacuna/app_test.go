package main

import (
	"io"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestBadUsage(t *testing.T) {
	sh := newShell(t, nil) // No file exists: usage is judged before any is read.
	for line, want := range map[string]string{
		"kn a.mtx":                          "knn",
		"help nothing":                      "unknown command",
		"completion":                        "bash, zsh",
		"completion csh":                    "csh",
		"knn":                               "DATA is missing",
		"convert a.mtx":                     "OUT is missing",
		"info a.mtx b.mtx":                  "takes FILE",
		"knn a.mtx --nothing":               "--nothing",
		"knn a.mtx -k 0":                    "at least 1",
		"knn a.mtx -k many":                 "flag: invalid syntax",
		"knn a.mtx --radius -1":             "0 or more",
		"knn a.mtx -m cosin":                "cosine, correlation",
		"knn a.mtx -p 3":                    "minkowski",
		"knn a.mtx b.mtx --include-self":    "without QUERIES",
		"knn a.mtx --threads -1":            "--threads",
		"knn a.mtx --dtype int32":           "float32, float64",
		"knn a.mtx --index-base 2":          "0 or 1",
		"knn a.mtx --cols -1":               "--cols",
		"knn a.mtx --format zip":            "mtx, svm",
		"knn a.mtx --encoding runes":        "unknown encoding",
		"knn a.csv --delimiter ab":          "one ASCII character",
		"knn a.csv --decimal x":             "decimal mark",
		"knn a.csv --fields a":              "--fields",
		"knn -":                             "--format",
		"knn - - --format mtx":              "only once",
		"knn a.mtx -o hits.xlsx":            "--to one of tsv, csv, npz, mtx",
		"knn a.mtx --output=":               "empty name",
		"cdist a.mtx -o d.npz":              "tsv, csv, npy",
		"convert a.mtx b.data":              "--to",
		"convert a.mtx b.smtx":              "not written",
		"convert a.mtx b.mtx --compression": "needs an argument",
		"info a.mtx -o a.mtx":               ".txt or .json",
		"spy a.mtx -o a.jpg":                ".png",
		"spy a.mtx --size 0":                "--size",
	} {
		sh.run(line).fails(badUsage, want, "--help")
	}
	sh.run("convert a.mtx", "").fails(badUsage, "OUT is given an empty name")
	sh.screen = plainScreen
	sh.run("convert a.mtx - --to npz").fails(badUsage, "terminal")
	sh.holds()
}

func TestOutputIsTriedBeforeTheInputIsRead(t *testing.T) {
	sh := newShell(t, files{"folder.npz/kept": ""})
	sh.run("knn missing.mtx -o nowhere/hits.tsv").fails(badData, "hits.tsv")
	sh.run("convert missing.mtx folder.npz").fails(badData, "folder.npz")
	sh.run("convert missing.mtx new.npz").fails(badData, "missing.mtx")
	sh.holds("folder.npz", "folder.npz/kept")
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	sh := newShell(t, nil)
	newRoot := newApp(nil, io.Discard, io.Discard).root
	for _, cmd := range newRoot().Commands() {
		sh.run(cmd.Name()+" --help").shows("Examples:", "lacuna "+cmd.Name())
		for line := range strings.Lines(cmd.Example) {
			_, line, _ = strings.Cut(line, "lacuna ")
			if i := strings.IndexAny(line, "|>)"); i >= 0 {
				line = line[:i]
			}
			found, args, err := newRoot().Find(strings.Fields(line))
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("the example %q: %v", line, err)
			}
		}
	}
}

func TestVersionAndCompletion(t *testing.T) {
	sh := newShell(t, nil)
	sh.run("--version").shows("lacuna version ", runtime.Version())
	for _, name := range []string{"bash", "zsh", "fish", "powershell"} {
		sh.run("completion "+name).shows("lacuna", "__complete")
	}
	sh.run("__complete kn").shows("knn\t")
	sh.run("__complete knn --metric", "").shows("cosine\n", "jaccard\n")
	sh.run("__complete convert --to", "").shows("npz\n")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestHelpThatCannotBeWrittenFails(t *testing.T) {
	for _, line := range []string{"--version", "--help", "knn --help", "help knn"} {
		var message strings.Builder
		if code := newApp(nil, fullDisk{}, &message).run(t.Context(), strings.Fields(line)); code != badData || message.Len() == 0 {
			t.Errorf("%s ends with %d and %q", line, code, &message)
		}
	}
}

func TestStandardOutputIsNotOpenedAgainByItsName(t *testing.T) {
	sh := newShell(t, files{"a.txt": "ab\x1b\nAB\x1b\n"})
	sh.screen = plainScreen
	sh.run("match a.txt -o /dev/stdout").prints(sh.run("match a.txt").shows(`ab\x1b`).stdout)
}
