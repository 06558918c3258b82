package npz

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/npy"
	"github.com/lacuna-sparse/lacuna/format/internal/packed"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

const (
	// mostInflation is the most bytes that deflate can make of one.
	mostInflation = 1032
	// usualInflation is how many bytes are allocated at once for each that is in
	// the file. A member that inflates further earns its room as it does so.
	usualInflation = 64
	readBuffer     = 128 << 10
)

// An archive is an open .npz file.
type archive struct {
	c       call.Call
	s       *codec.Settings
	size    int
	members map[string]*zip.File // by name, without ".npy"
	loaded  map[string]array
}

// An array is a member that was read: its numbers, or else its strings.
type array struct {
	isBool  bool
	shape   []int
	values  codec.Values
	strings []string
}

func open(c call.Call, src *codec.Source, s *codec.Settings) (*archive, error) {
	at, size, err := src.Whole(c)
	if err != nil {
		return nil, err
	}
	directory, err := zip.NewReader(at, int64(size))
	if errors.Is(err, zip.ErrFormat) {
		return nil, codec.Malformedf("this is not an npz file, or it is cut short: it does not end as a zip archive does")
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Nothing is unpacked to a path.
		return nil, codec.Damaged("zip", err)
	}
	directory.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser {
		return flate.NewReader(bufio.NewReaderSize(r, readBuffer))
	})
	a := &archive{c: c, s: s, size: size, members: map[string]*zip.File{}, loaded: map[string]array{}}
	for _, member := range directory.File {
		a.members[strings.TrimSuffix(member.Name, ".npy")] = member
	}
	return a, nil
}

func (a *archive) has(name string) bool { return a.members[name] != nil }

func (a *archive) names() []string { return slices.Sorted(maps.Keys(a.members)) }

// visit reads a member's header, and leaves the rest of it to use.
func (a *archive) visit(name string, use func(npy.Header, *packed.Input) error) error {
	member := a.members[name]
	if member == nil {
		return codec.Malformedf("the member %q is missing; the file has %s", name, codec.Listing(a.names()))
	}
	return inMember(name, func() error {
		if member.Method != zip.Store && member.Method != zip.Deflate {
			return fault.Errorf(fault.Unsupported, "zip method %d is not read: NumPy stores or deflates", member.Method)
		}
		r, err := member.Open()
		if err != nil {
			return codec.Damaged("zip", err)
		}
		defer r.Close()
		room := int(min(member.CompressedSize64, uint64(a.size)))
		backed := room
		if member.Method == zip.Deflate {
			room, backed = room*mostInflation, room*usualInflation
		}
		in := packed.NewInput(codec.Unpacking("zip", r), int(min(uint64(room), member.UncompressedSize64)), backed)
		h, err := npy.ReadHeader(a.c, in)
		if err != nil {
			return err
		}
		return use(h, in)
	}())
}

func inMember(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("member %.100q: %w", name, fault.Cause(err))
}

func (a *archive) header(name string) (header npy.Header, err error) {
	err = a.visit(name, func(h npy.Header, _ *packed.Input) error {
		header = h
		return nil
	})
	return header, err
}

func (a *archive) read(name string) (member array, err error) {
	err = a.visit(name, func(h npy.Header, in *packed.Input) (err error) {
		if member.shape = h.Shape; h.IsText() {
			member.strings, err = h.ReadStrings(a.c, in)
		} else {
			member.isBool = h.IsBool()
			member.values, err = h.ReadValues(a.c, in)
		}
		return err
	})
	return member, err
}

// preload inflates at once those of the named members that exist.
func (a *archive) preload(names ...string) error {
	names = slices.DeleteFunc(names, func(name string) bool { return !a.has(name) })
	// The longest goes first, so that the others fit beside it.
	slices.SortStableFunc(names, func(x, y string) int {
		return cmp.Compare(a.members[y].CompressedSize64, a.members[x].CompressedSize64)
	})
	arrays := make([]array, len(names))
	err := a.c.Try(len(names), func(_, i int) (err error) {
		arrays[i], err = a.read(names[i])
		return err
	})
	if err != nil {
		return err
	}
	for i, name := range names {
		a.loaded[name] = arrays[i]
	}
	return nil
}

func (a *archive) get(name string) (array, error) {
	if member, ok := a.loaded[name]; ok {
		return member, nil
	}
	return a.read(name)
}

func (a *archive) numbers(name string) (array, error) {
	member, err := a.get(name)
	if err == nil && member.strings != nil {
		err = codec.Malformedf("the member %q holds strings, not numbers", name)
	}
	return member, err
}

// integers returns a member of whole numbers that has one of the given ranks.
func (a *archive) integers(name string, ranks ...int) (array, error) {
	member, err := a.numbers(name)
	switch {
	case err != nil:
	case !slices.Contains(ranks, len(member.shape)):
		err = codec.Malformedf("the member %q has the shape %v, but should have rank %d", name, member.shape, ranks[0])
	case member.values.Len() == 0: // NumPy saves an empty list as float64.
		member.values.Type = codec.IndexType()
	case !codec.IsInteger(member.values.Type):
		err = codec.Malformedf("the member %q holds %v, not integers", name, member.values.Type)
	}
	return member, err
}

// integer returns a member that is one number, or 0 if there is none.
func (a *archive) integer(name string) (int, error) {
	if !a.has(name) {
		return 0, nil
	}
	member, err := a.integers(name, 0)
	if err != nil {
		return 0, err
	}
	return member.values.Int(0), nil
}
