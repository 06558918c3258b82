package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A shell runs the command as a user does, in a folder of its own:
//
//	sh := newShell(t, files{"a.csv": "0,0,1\n"})
//	sh.run("convert a.csv a.npz").ok()
//	sh.run("knn a.npz").prints("query\tneighbor\tdistance\n")
//	sh.run("knn a.npz -k 0").fails(badUsage, "at least 1")
//
// It changes the working folder, so its test cannot be parallel.
type shell struct {
	t *testing.T
	// stdin is what each run gets on standard input.
	stdin string
	// screen, if it is set, makes standard output pass for a terminal.
	screen screen
}

// files gives the content of each path.
type files map[string]string

func newShell(t *testing.T, given files) *shell {
	t.Helper()
	t.Chdir(t.TempDir())
	sh := &shell{t: t}
	for path, content := range given {
		sh.write(path, content)
	}
	return sh
}

func (sh *shell) write(path, content string) {
	sh.t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		sh.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		sh.t.Fatal(err)
	}
}

func (sh *shell) read(path string) string {
	sh.t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		sh.t.Fatal(err)
	}
	return string(content)
}

// holds checks that the folder has these files and folders, and no others.
func (sh *shell) holds(want ...string) {
	sh.t.Helper()
	var got []string
	err := fs.WalkDir(os.DirFS("."), ".", func(path string, _ fs.DirEntry, err error) error {
		got = append(got, path)
		return err
	})
	if slices.Sort(want); err != nil || !slices.Equal(slices.Sorted(slices.Values(got[1:])), want) {
		sh.t.Errorf("the folder holds %q (error %v), want %q", got[1:], err, want)
	}
}

// run carries out the words of a line, and then more arguments as they are.
func (sh *shell) run(line string, more ...string) result {
	var stdout, stderr strings.Builder
	args := append(strings.Fields(line), more...)
	a := newApp(strings.NewReader(sh.stdin), &stdout, &stderr)
	a.screen = sh.screen
	code := a.run(sh.t.Context(), args)
	return result{t: sh.t, args: args, code: code, stdout: stdout.String(), stderr: stderr.String()}
}

// A result is how a run ended.
type result struct {
	t              *testing.T
	args           []string
	code           int
	stdout, stderr string
}

// ok ends the test unless the run succeeded.
func (r result) ok() result {
	r.t.Helper()
	if r.code != success {
		r.t.Fatalf("%q: exit status %d\n%s", r.args, r.code, r.stderr)
	}
	return r
}

// prints checks the whole standard output of a run that succeeds.
func (r result) prints(want string) result {
	r.t.Helper()
	if r.ok().stdout != want {
		r.t.Errorf("%q printed\n%s\nwant\n%s", r.args, r.stdout, want)
	}
	return r
}

// shows checks that a run succeeds with some texts on standard output.
func (r result) shows(texts ...string) result {
	r.t.Helper()
	return r.ok().has(r.stdout, texts)
}

// notes checks that a run succeeds with some texts on standard error.
func (r result) notes(texts ...string) result {
	r.t.Helper()
	return r.ok().has(r.stderr, texts)
}

// fails checks the exit status, that the message has some texts, and that
// standard output is empty.
func (r result) fails(code int, texts ...string) {
	r.t.Helper()
	if r.code != code || r.stdout != "" {
		r.t.Errorf("%q: exit status %d and output %q, want %d and none\n%s", r.args, r.code, r.stdout, code, r.stderr)
	}
	r.has(r.stderr, texts)
}

func (r result) has(printed string, texts []string) result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			r.t.Errorf("%q: no %q in\n%s", r.args, text, printed)
		}
	}
	return r
}

// matrixMarket returns a file of real values from its size line and its entries.
func matrixMarket(lines ...string) string {
	return "%%MatrixMarket matrix coordinate real general\n" + strings.Join(lines, "\n") + "\n"
}
