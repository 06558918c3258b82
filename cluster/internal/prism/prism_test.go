package prism

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const beamInternal = "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism/internal"

// The linker matches a go:linkname by its name alone, so a changed signature would corrupt memory in silence.
func TestLinkedFunctionsKeepTheirSignatures(t *testing.T) {
	for _, c := range []struct{ pkg, name, want string }{
		{beamInternal, "RunPipeline", "(j *jobservices.Job)"},
		{beamInternal + "/worker", "NewMultiplexW", "(lis net.Listener, g *grpc.Server, logger *slog.Logger) *MultiplexW"},
		{"reflect", "typesByString", "(s string) []*abi.Type"},
	} {
		if got, _, _ := strings.Cut(sourceOf(t, c.pkg, c.name), " {\n"); got != c.want {
			t.Errorf("%s.%s is now func%s, and was func%s: make its go:linkname in prism.go agree, and then this test",
				c.pkg, c.name, got, c.want)
		}
	}
}

func TestServeFollowsBeamsConstructor(t *testing.T) {
	const reviewed = "a06163ef2b053857"
	source := sourceOf(t, beamInternal+"/jobservices", "NewServer")
	if got := fmt.Sprintf("%.8x", sha256.Sum256([]byte(source))); got != reviewed {
		t.Errorf("Beam's NewServer has changed. If it now takes an address, use it and delete this package. "+
			"If not, make Serve and fill agree with it, and set reviewed to %q.\n\nfunc NewServer%s\n}", got, source)
	}
}

// sourceOf returns a function's text, from its parameters up to its closing brace.
func sourceOf(t *testing.T, pkg, name string) string {
	t.Helper()
	folder, err := exec.CommandContext(t.Context(), "go", "list", "-find", "-f", "{{.Dir}}", pkg).Output()
	if err != nil {
		t.Fatalf("prism.go relies on the package %s, which go list does not find: %v", pkg, err)
	}
	paths, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(folder)), "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, rest, ok := strings.Cut(string(text), "\nfunc "+name+"("); ok {
			source, _, _ := strings.Cut(rest, "\n}\n")
			return "(" + source
		}
	}
	t.Fatalf("prism.go relies on %s.%s, which is gone", pkg, name)
	return ""
}
