// Command arm generates the NEON routines of all kernel packages, from the files that are named after them.
package main

import (
	"path/filepath"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

//go:generate go run .

func main() {
	for name, routines := range map[string]func(){
		"dense": dense, "elementary": elementary, "krylov": krylov, "postings": postings, "prefetch": prefetch,
		"prefix": prefix, "probe": probe, "score": score, "sddmm": sddmm, "softmax": softmax, "spmm": spmm,
	} {
		neon.Package(filepath.Join("..", "..", name), routines)
	}
}
