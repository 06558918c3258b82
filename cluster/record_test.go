package cluster_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/cluster/internal/command"
)

const record = "../api/lacuna-cluster-flags.txt"

var update = flag.Bool("update", false, "add new flags to "+record)

// Beam's flags are Beam's to keep.
func TestFlagsAreAsRecorded(t *testing.T) {
	text, err := os.ReadFile(record)
	check(t, err)
	recorded := slices.Collect(strings.Lines(strings.ReplaceAll(string(text), "\r", "")))
	var current []string
	flags := command.OwnFlags()
	flags.VisitAll(func(f *flag.Flag) {
		value := f.Value.(flag.Getter).Get()
		current = append(current, fmt.Sprintf("lacuna-cluster %s --%s %T = %q\n", flags.Name(), f.Name, value, f.DefValue))
	})
	for _, line := range recorded {
		if !slices.Contains(current, line) {
			t.Fatalf("this line of %s no longer holds, which breaks scripts:\n%s", record, line)
		}
	}
	if *update {
		check(t, os.WriteFile(record, []byte(strings.Join(current, "")), 0o600))
		return
	}
	for _, line := range current {
		if !slices.Contains(recorded, line) {
			t.Errorf("%s lacks this line; to keep it for good, run this test with -update:\n%s", record, line)
		}
	}
}
