// Package indexfile is the container that indexes are saved in: sections of bytes, a
// manifest that says what they are, and a checksum for each page. A file is mapped, and
// a page is verified when it is first read. docs/internals/index-file.md has the format.
package indexfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Version must rise with any change in what a file's bytes mean. Every older one must stay readable.
const Version = 1

const (
	magic      = "\x89LACUNA\n"
	headerSize = 16 // the magic and the version
	footerSize = 32
	pageSize   = 4096
	alignment  = 64 // of sections
)

// The kinds of index.
const (
	Text    = "text"
	Vectors = "vectors"
)

var little = binary.LittleEndian

// checksum is CRC-32C. The package caches the table, which is slow to make.
func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// A seal is a file's footer, which depends on all its content.
type seal [footerSize]byte

// A File is an open index file. Its sections are valid until it is closed or unreachable.
type File struct {
	path     string
	mapped   mmap.MMap
	body     []byte // what the checksums cover
	sums     []byte
	verified []atomic.Uint64 // a bit for each page
	manifest []byte
	seal     seal
	backstop runtime.Cleanup
}

// Open maps a file, and verifies its two ends and its manifest.
func Open(path string) (*File, error) {
	if err := checkByteOrder(); err != nil {
		return nil, err
	}
	switch stat, err := os.Stat(path); { // Opening a pipe could block.
	case err != nil:
		return nil, err
	case !stat.Mode().IsRegular():
		return nil, fault.Errorf(fault.Invalid, "%s is not an index: it is not a regular file", path)
	case stat.Size() == 0:
		return nil, fault.Errorf(fault.Malformed, "%s is not an index: it is empty", path)
	}
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	f := &File{path: path}
	if f.mapped, err = mmap.Map(source, mmap.RDONLY, 0); err != nil {
		return nil, &os.PathError{Op: "map", Path: path, Err: err}
	}
	f.backstop = runtime.AddCleanup(f, unmap, f.mapped)
	if err := f.readEnds(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func checkByteOrder() error {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return fault.Errorf(fault.Unsupported, "index files need a little-endian processor")
	}
	return nil
}

func unmap(m mmap.MMap) { _ = m.Unmap() } // It fails only on what is no mapping.

// Close unmaps the file.
func (f *File) Close() {
	f.backstop.Stop()
	unmap(f.mapped)
}

// IsIndex reports whether a regular file begins as an index does.
func IsIndex(path string) bool {
	var start [len(magic)]byte
	return readAt(path, start[:], 0) && string(start[:]) == magic
}

// readAt fills data from an offset of a regular file, which counts from its end if it is negative.
func readAt(path string, data []byte, offset int64) bool {
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		return false
	} else if offset < 0 {
		offset += stat.Size()
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = file.ReadAt(data, offset)
	return err == nil
}

func pagesOf(bytes int) int { return (bytes + pageSize - 1) / pageSize }

func (f *File) readEnds() (err error) {
	data := []byte(f.mapped)
	if !bytes.HasPrefix(data, []byte(magic)) {
		return fault.Errorf(fault.Malformed, "%s is not an index: it does not begin as one", f.path)
	}
	if len(data) >= headerSize && little.Uint64(data[len(magic):]) > Version {
		return fault.Errorf(fault.Unsupported, "%s has format version %d, and this Lacuna reads up to %d: upgrade it",
			f.path, little.Uint64(data[len(magic):]), Version)
	}
	if len(data) < headerSize+footerSize || !bytes.HasSuffix(data, []byte(magic)) {
		return f.Damaged("it is cut short")
	}
	f.seal = seal(data[len(data)-footerSize:])
	start, end := little.Uint64(f.seal[0:]), little.Uint64(f.seal[8:])
	if little.Uint32(f.seal[20:]) != checksum(f.seal[:20]) || little.Uint64(data[len(magic):]) == 0 ||
		start > end || end > uint64(len(data)) || int(end)+4*pagesOf(int(end))+footerSize != len(data) {
		return f.Damaged("its footer does not fit it")
	}
	f.body, f.sums = data[:end], data[end:len(data)-footerSize]
	f.verified = make([]atomic.Uint64, pagesOf(int(end))/64+1)
	f.manifest = f.body[start:]
	if err := f.verify(0, min(headerSize, int(end))); err != nil {
		return err
	}
	return f.verify(int(start), int(end))
}

// verify checks the pages that hold the bytes from lo up to hi.
func (f *File) verify(lo, hi int) error {
	for page := lo / pageSize; page*pageSize < hi; page++ {
		word, bit := &f.verified[page>>6], uint64(1)<<(page&63)
		if word.Load()&bit != 0 {
			continue
		}
		start := page * pageSize
		if checksum(f.body[start:min(start+pageSize, len(f.body))]) != little.Uint32(f.sums[4*page:]) {
			return f.Damaged("the page at byte %d fails its checksum", start)
		}
		word.Or(bit)
	}
	return nil
}

// Verify checks every byte against the checksums.
func (f *File) Verify(c call.Call) error {
	const part = 1 << 22
	if little.Uint32(f.seal[16:]) != checksum(f.sums) {
		return f.Damaged("its table of checksums fails its own")
	}
	return c.Try(len(f.body)/part+1, func(_, i int) error { return f.verify(i*part, min(len(f.body), (i+1)*part)) })
}

// Size returns the length of the file in bytes.
func (f *File) Size() int { return len(f.mapped) }

// Version returns the version of the file's format.
func (f *File) Version() int { return int(little.Uint64(f.mapped[len(magic):])) }

// Manifest decodes the manifest. Unless kind is empty, the index must be of that kind.
func (f *File) Manifest(kind string, into any) error {
	var common struct{ Kind string }
	err := json.Unmarshal(f.manifest, &common)
	switch {
	case err != nil:
	case common.Kind != Text && common.Kind != Vectors:
		return f.Damaged("%.40q is no kind of index", common.Kind)
	case kind != "" && common.Kind != kind:
		return fault.Errorf(fault.Invalid, "%s is an index of %s, not of %s", f.path, common.Kind, kind)
	default:
		err = json.Unmarshal(f.manifest, into)
	}
	if err != nil {
		return f.Damaged("its manifest is broken: %v", err)
	}
	return nil
}

// Damaged returns the error for a file that breaks the format.
func (f *File) Damaged(format string, args ...any) error {
	name := "the index"
	if f != nil {
		name = f.path
	}
	return fault.Errorf(fault.Malformed, "%s is damaged: %s", name, fmt.Sprintf(format, args...))
}
