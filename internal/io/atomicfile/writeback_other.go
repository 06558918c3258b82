//go:build !linux

package atomicfile

import (
	"io"
	"os"
)

func whileWritingBack(file *os.File, write func(io.Writer) error) error { return write(file) }
