package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const record = "../../api/lacuna-flags.txt"

var update = flag.Bool("update", false, "add new subcommands and flags to "+record)

func TestFlagsAreAsRecorded(t *testing.T) {
	text, err := os.ReadFile(record)
	if err != nil {
		t.Fatal(err)
	}
	recorded := slices.Collect(strings.Lines(strings.ReplaceAll(string(text), "\r", "")))
	current := slices.Sorted(slices.Values(factsOf(newApp(nil, io.Discard, io.Discard).root())))
	switch gone, added := without(recorded, current), without(current, recorded); {
	case gone != "":
		t.Errorf("these lines of %s no longer hold, which breaks scripts:\n%s", record, gone)
	case added != "" && !*update:
		t.Errorf("%s lacks these lines; to keep them for good, run this test with -update:\n%s", record, added)
	case added != "":
		if err := os.WriteFile(record, []byte(strings.Join(current, "")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// factsOf gives each fact a line of its own, so that a flag may gain a shorthand.
func factsOf(cmd *cobra.Command) []string {
	name, operands := cmd.CommandPath(), strings.TrimPrefix(cmd.Use, cmd.Name())
	facts := []string{name + operands + "\n"}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		of := name
		if cmd.PersistentFlags().Lookup(f.Name) != nil {
			of += " *" // The subcommands have it too.
		}
		facts = append(facts, fmt.Sprintf("%s --%s %s = %q\n", of, f.Name, f.Value.Type(), f.DefValue))
		if f.Shorthand != "" {
			facts = append(facts, fmt.Sprintf("%s --%s is -%s\n", of, f.Name, f.Shorthand))
		}
	})
	for _, sub := range cmd.Commands() {
		facts = append(facts, factsOf(sub)...)
	}
	return facts
}

func without(lines, others []string) string {
	isOther := func(line string) bool { return slices.Contains(others, line) }
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), isOther), "")
}
