// Package compress tells a file's compression by its name, and writes it.
package compress

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

var methods = map[string]string{".gz": "gzip", ".bz2": "bzip2", ".zst": "zstd", ".zstd": "zstd"}

// Split cuts the extension of a compression method off a file's name.
func Split(name string) (rest, method string) {
	extension := filepath.Ext(name)
	if method = methods[strings.ToLower(extension)]; method == "" {
		return name, ""
	}
	return strings.TrimSuffix(name, extension), method
}

// IsPlain reports whether a method leaves the bytes as they are.
func IsPlain(method string) bool { return method == "" || method == "none" }

// Check returns an error unless [Write] knows the method.
func Check(method string) error {
	if IsPlain(method) || method == "gzip" || method == "zstd" {
		return nil
	}
	return fault.Errorf(fault.Unsupported, "%q compression is not written: use gzip (.gz) or zstd (.zst)", method)
}

// Write runs write on a writer that compresses into w by the given method, if
// any, and that fails soon after ctx ends. After an error the compressed stream
// is left unfinished, so that no reader takes it for whole.
func Write(ctx context.Context, w io.Writer, method string, write func(io.Writer) error) (err error) {
	if IsPlain(method) {
		return write(cancellable{ctx, w})
	}
	var packer io.WriteCloser
	switch method {
	case "gzip":
		packer = gzip.NewWriter(w)
	case "zstd":
		packer, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	default:
		err = Check(method)
	}
	if err != nil {
		return err
	}
	if err := write(cancellable{ctx, packer}); err != nil {
		return err
	}
	return packer.Close()
}

type cancellable struct {
	ctx context.Context
	w   io.Writer
}

func (w cancellable) Write(p []byte) (written int, err error) {
	const mostAtOnce = 16 << 20
	for part := range slices.Chunk(p, mostAtOnce) {
		if err := w.ctx.Err(); err != nil {
			return written, err
		}
		n, err := w.w.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
