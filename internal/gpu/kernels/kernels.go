// Package kernels holds the CUDA sources, and embeds the PTX made from them.
package kernels

import (
	"embed"
	"regexp"
	"strconv"
	"strings"
)

//go:generate ./generate.sh

//go:embed *.ptx
var compiled embed.FS

// PTX returns the code for the .cu file of this name, and nothing if there is none.
func PTX(module string) string {
	code, _ := compiled.ReadFile(module + ".ptx")
	return string(code)
}

// Entries returns, for each kernel in some PTX, the sizes of its parameters.
func Entries(ptx string) map[string][]int {
	// Such as ".param .u64 name" or ".param .align 8 .b8 name[24]".
	parameter := regexp.MustCompile(`\.[usfb](\d+) [^\[,]*(?:\[(\d+)\])?`)
	entries := map[string][]int{}
	for _, entry := range strings.Split(ptx, ".entry ")[1:] {
		name, rest, _ := strings.Cut(entry, "(")
		list, _, _ := strings.Cut(rest, ")")
		entries[name] = nil
		for _, match := range parameter.FindAllStringSubmatch(list, -1) {
			bits, _ := strconv.Atoi(match[1])
			count, _ := strconv.Atoi(match[2])
			entries[name] = append(entries[name], bits/8*max(count, 1))
		}
	}
	return entries
}
