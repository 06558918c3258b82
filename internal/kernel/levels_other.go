//go:build !(amd64 || arm64) || purego

package kernel

var levels = [...]levelFacts{Go: {"go", 0}}

// Supported returns the highest level that this build and processor can run.
func Supported() Level { return Go }
