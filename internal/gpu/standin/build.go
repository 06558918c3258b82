package standin

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/lacuna-sparse/lacuna/internal/gpu/kernels"
)

const compiler = "g++"

//go:embed host
var host embed.FS

// sources maps the names of files to their text.
type sources map[string]string

var include = regexp.MustCompile(`(?m)^#include "(.+)"`)

// add puts in a file and those that it includes, from the stand-in or the kernels.
func (s sources) add(name, text string) {
	s[name] = text
	for _, match := range include.FindAllStringSubmatch(text, -1) {
		if _, ok := s[match[1]]; ok {
			continue
		}
		data, err := host.ReadFile("host/" + match[1])
		if err != nil {
			data, err = fs.ReadFile(kernels.Sources, match[1])
		}
		if err == nil { // The compiler names a file that is missing.
			s.add(match[1], string(data))
		}
	}
}

// compile returns the path of the library for a C++ text. Libraries are cached
// by all that goes into them, so a change to one file compiles that file alone.
func compile(text string, flags ...string) (string, error) {
	files := sources{}
	files.add("main.cpp", text)
	flags = append([]string{"main.cpp", "-std=c++17", "-shared", "-fPIC", "-pipe", "-fvisibility=hidden",
		"-fno-exceptions", "-fno-strict-aliasing", "-fcf-protection=none"}, flags...)
	version, err := exec.Command(compiler, "--version").Output()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "lacuna-stand-in")
	library := filepath.Join(cache, fmt.Sprintf("%x.so", sha256.Sum224(fmt.Append(version, flags, files))))
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}

	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(cache, "build")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	command := exec.Command(compiler, append(flags, "-o", "out.so")...)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", compiler, err, output)
	}
	return library, os.Rename(filepath.Join(folder, "out.so"), library)
}

func compileDriver() (string, error) {
	return compile("#include \"fibres.cpp\"\n#include \"races.cpp\"\n#include \"driver.cpp\"\n", "-O2", "-ldl")
}

// compileKernels builds CUDA code whose kernels take at most the given numbers of threads.
func compileKernels(driverPath, code string, mostThreads map[string]int) (string, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "#include \"language.h\"\n%s\n", code)
	text.WriteString("__attribute__((visibility(\"default\"))) stand_in::Kernel stand_in_kernels[] = {\n")
	for _, name := range slices.Sorted(maps.Keys(mostThreads)) {
		fmt.Fprintf(&text, "STAND_IN_KERNEL(%s, %d)\n", name, mostThreads[name])
	}
	text.WriteString("{}};\n")
	flags := []string{driverPath, "-O1", "-w", "-nostartfiles", "-fno-zero-initialized-in-bss", "-fno-threadsafe-statics", "-fno-math-errno",
		"-fsanitize=alignment,bounds,thread", "-fsanitize-undefined-trap-on-error",
		"-nodefaultlibs", "-lm", "-lc", "-lgcc"} // without the sanitizer's library: see accesses.h
	if cpu.X86.HasFMA { // nvcc fuses multiplications and additions too.
		flags = append(flags, "-mfma", "-ffp-contract=fast", "-fexpensive-optimizations")
	}
	return compile(text.String(), flags...)
}

// launchBounds returns the most threads that each kernel in some PTX takes.
func launchBounds(ptx string) map[string]int {
	bounds := map[string]int{}
	for _, entry := range strings.Split(ptx, ".entry ")[1:] {
		name, rest, _ := strings.Cut(entry, "(")
		most := 1024
		if _, bound, ok := strings.Cut(rest, ".maxntid "); ok {
			_, _ = fmt.Sscanf(bound, "%d", &most)
		}
		bounds[name] = most
	}
	return bounds
}
