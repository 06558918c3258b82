package prism

import (
	"errors"
	"fmt"
	"os"
)

// UseOwnTempDir gives this process a new folder for temporary files, and returns what removes it.
// Each job in loopback mode leaves a file there, and Beam panics if it cannot make one.
func UseOwnTempDir() (remove func(), err error) {
	folder, err := os.MkdirTemp("", "lacuna")
	if err != nil {
		return nil, fmt.Errorf("the runner needs a folder for temporary files: %w", err)
	}
	remove = func() { _ = os.RemoveAll(folder) } // What is left does no harm.
	return remove, errors.Join(os.Setenv("TMPDIR", folder), os.Setenv("TMP", folder))
}
