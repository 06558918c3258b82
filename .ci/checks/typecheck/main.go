// Command typecheck checks the types of the module in the current folder, tests
// included, for each GOOS/GOARCH that is named. Building for another system
// takes ten times as long.
package main

import (
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	for _, target := range os.Args[1:] {
		system, architecture, _ := strings.Cut(target, "/")
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.LoadAllSyntax, Tests: true,
			Env: append(os.Environ(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0"),
		}, "./...")
		if err != nil {
			log.Fatal(err)
		}
		if n := packages.PrintErrors(loaded); n > 0 {
			log.Fatalf("%s has %d errors", target, n)
		}
	}
}
