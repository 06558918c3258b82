package cluster_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/cluster"
	"github.com/lacuna-sparse/lacuna/distance"
)

func lacunaCluster(t *testing.T, args ...string) (output string, status int) {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), roleVariable+"=command")
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(text), cmd.ProcessState.ExitCode()
}

func TestCommandRunsOnPrismByDefault(t *testing.T) {
	data, queries := randomRows[float32](t, 30, width, 10), randomRows[float32](t, 8, width, 11)
	j := job{split(t, data, 10, 20), split(t, queries, 3, 3, 2), filepath.Join(t.TempDir(), "new"), cluster.Search{K: 12, Metric: distance.KL}}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	output, status := lacunaCluster(t, "knn", "--data", j.data, "--queries", j.queries, "--k", "12", "--metric", "kl", "--output", j.output)
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the command has left %v", left)
	}
	if want := "pairs of shards done: 6 of 6; rows searched: 16\n"; status != 0 || output != want {
		t.Fatalf("got status %d and %q, want 0 and %q", status, output, want)
	}
	agree(t, j, data, queries)
}

func TestCommandWithARadius(t *testing.T) {
	data := randomRows[float32](t, 30, width, 12)
	glob := split(t, data, 10, 20)
	for k, flags := range map[int][]string{0: nil, 2: {"--k", "2"}} {
		j := job{glob, "", t.TempDir(), cluster.Search{K: k, Metric: distance.Manhattan, Radius: new(14.0)}}
		args := append([]string{"knn", "--data", glob, "--metric", "manhattan", "--radius", "14", "--output", j.output}, flags...)
		if output, status := lacunaCluster(t, args...); status != 0 || !strings.Contains(output, "done: 3 of 3") {
			t.Fatalf("%q: got status %d and %q", args, status, output)
		}
		agree(t, j, data, data)
	}
}

func TestCommandErrors(t *testing.T) {
	j := smallJob(t)
	damaged := shardPath(j.data, 1)
	check(t, os.Truncate(damaged, 200))
	knn := func(more ...string) []string { return append([]string{"knn", "--output", j.output, "--data"}, more...) }
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{knn(j.data), 1, "lacuna-cluster: format.Decode: " + damaged},
		{knn(j.data + "x"), 1, "no file matches"},
		{knn(filepath.Dir(damaged)), 1, "a shard is one file"},
		{knn(j.data, "--queries", ""), 2, "--queries is empty"},
		{knn(j.data, "--output", "-"), 2, "standard output"},
		{knn(damaged, damaged), 2, "in quotes"},
		{knn(j.data, "--k", "0"), 2, "at least 1"},
		{knn(j.data, "--metric", "nearness"), 2, "nearness"},
		{knn(j.data, "--radius", "-1"), 2, "--radius must be"},
		{knn(j.data, "--async"), 2, "--async"},
		{knn(j.data, "--colour"), 2, "colour"},
		{[]string{"knn"}, 2, "--data"},
		{nil, 2, "knn"},
	} {
		output, status := lacunaCluster(t, c.args...)
		if status != c.status || !strings.Contains(output, c.want) || strings.Count(output, "\n") > 2 {
			t.Errorf("%q: got status %d and %q, want %d and a short error with %q", c.args, status, output, c.status, c.want)
		}
	}
	if output, status := lacunaCluster(t, "--help"); status != 0 || !strings.Contains(output, "-queries GLOB") {
		t.Errorf("--help: got status %d and %q", status, output)
	}
}

func TestCommandWithoutATemporaryFolder(t *testing.T) {
	j := smallJob(t)
	for _, variable := range []string{"TMPDIR", "TMP"} {
		t.Setenv(variable, filepath.Join(j.output, "missing"))
	}
	output, status := lacunaCluster(t, "knn", "--data", j.data, "--output", j.output)
	if status != 1 || !strings.Contains(output, "temporary files") {
		t.Errorf("got status %d and %q, want 1 and an error about temporary files", status, output)
	}
}
