// Command api holds the exported API of the module in the current folder against a
// record of it. A recorded line that is gone breaks programs, and is an error. So is
// a line that is new, until -update has added it.
//
//	api [-update] RECORD
package main

import (
	"flag"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	update := flag.Bool("update", false, "add what is new to the record")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: api [-update] RECORD")
	}
	record := flag.Arg(0)
	text, err := os.ReadFile(record)
	if err != nil {
		log.Fatal(err)
	}
	recorded, current := slices.Collect(strings.Lines(string(text))), listModule()
	if gone := without(recorded, current); len(gone) > 0 {
		log.Fatalf("These lines of %s no longer hold, which breaks programs:\n%s", record, strings.Join(gone, ""))
	}
	added := without(current, recorded)
	if len(added) > 0 && !*update {
		log.Fatalf("%s lacks these lines. If they are to be kept for good, run 'UPDATE=1 .ci/run api':\n%s",
			record, strings.Join(added, ""))
	}
	if len(added) > 0 {
		if err := os.WriteFile(record, []byte(strings.Join(current, "")), 0o666); err != nil {
			log.Fatal(err)
		}
	}
}

// listModule returns the sorted lines of the packages that other modules can import.
func listModule() (lines []string) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil {
		log.Fatal(err)
	}
	if n := packages.PrintErrors(loaded); n > 0 {
		log.Fatalf("the module has %d errors", n)
	}
	for _, p := range loaded {
		if p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			lines = append(lines, list(p.Types)...)
		}
	}
	slices.Sort(lines)
	return lines
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
