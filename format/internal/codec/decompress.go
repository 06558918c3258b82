package codec

import (
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

const (
	magicLength = 10
	// What `zstd --long` and every level stay within. The decoder allocates the
	// window that a header names.
	mostZstdWindow = 128 << 20
)

func sniff(head []byte) (method string) {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return "gzip"
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")),
		len(head) > 3 && head[0]>>4 == 5 && string(head[1:4]) == "\x2a\x4d\x18": // a skippable frame
		return "zstd"
	case bytes.HasPrefix(head, []byte("BZh")) && len(head) == magicLength &&
		(string(head[4:]) == "1AY&SY" || string(head[4:]) == "\x17rE8P\x90"): // a block, or the end
		return "bzip2"
	}
	return ""
}

func decompress(method string, r io.Reader) (_ io.Reader, release func(), err error) {
	release = func() {}
	switch method {
	case "gzip":
		r, err = gzip.NewReader(r)
	case "bzip2":
		r = bzip2.NewReader(r)
	default:
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(mostZstdWindow))
		r, release = decoder, decoder.Close
	}
	return Unpacking(method, r), release, Damaged(method, err)
}

// Unpacking returns r, whose failures are those of broken data of this kind.
func Unpacking(kind string, r io.Reader) io.Reader { return unpacking{kind, r} }

type unpacking struct {
	kind string
	r    io.Reader
}

func (u unpacking) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, Damaged(u.kind, err)
}

// Damaged turns a decompressor's error into that of a malformed file. It does
// not match io.ErrUnexpectedEOF, which callers of io.ReadFull take for a short file.
func Damaged(kind string, err error) error {
	_, ofSystem := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil, ofSystem, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded),
		errors.Is(err, fault.Malformed):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return Malformedf("the %s data is cut short", kind)
	}
	return Malformedf("the %s data is damaged: %s", kind, err.Error())
}
