package format

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/triplet"
	"github.com/lacuna-sparse/lacuna/internal/io/compress"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Formats returns the names of the formats, as [As] takes them.
func Formats() []string {
	names := make([]string, len(tensorFormats))
	for i, kind := range tensorFormats {
		names[i] = kind.Name
	}
	return names
}

// ForReading returns the name of the format in which [Read] would read path, or
// an error if neither the path nor [As] tells it. It opens no file.
func ForReading(path string, opts ...lacuna.Option) (string, error) {
	c, s := call.Plain("format.ForReading", opts), codec.NewSettings(opts)
	kind, err := formatOfInput(input{name: path}, s)
	if errors.Is(err, fs.ErrNotExist) { // The file need not exist.
		kind, err = formatOfInput(input{path, strings.NewReader("")}, s)
	}
	if err != nil {
		kind, err = formatOf(path, s)
	}
	if err != nil {
		return "", c.Wrap(err)
	}
	return kind.Name, c.Err()
}

// ForWriting returns the name of the format in which [Write] would write path,
// or the error that it would give for that name. It lets a program refuse an
// output before it does the work.
func ForWriting(path string, opts ...lacuna.Option) (string, error) {
	c := call.Plain("format.ForWriting", opts)
	kind, _, err := formatOfOutput(path, codec.NewSettings(opts))
	if err != nil {
		return "", c.Wrap(codec.InFile(path, err))
	}
	return kind.Name, c.Err()
}

func extensionOf(name string) string {
	name, _ = compress.Split(name)
	return strings.ToLower(filepath.Ext(name))
}

// formatOf returns the format that the settings name, or else the extension.
func formatOf(name string, s *codec.Settings) (*codec.Format, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	wanted := extensionOf(name)
	if s.Format != "" {
		wanted = extensionOf("." + s.Format)
	}
	for _, kind := range tensorFormats {
		if slices.Contains(kind.Extensions, wanted) || s.Format != "" && "."+kind.Name == wanted {
			return kind, nil
		}
	}
	known := strings.Join(Formats(), ", ")
	if s.Format != "" {
		return nil, fault.Errorf(fault.Invalid, "%q is not a known format: they are %s", s.Format, known)
	}
	return nil, fault.Errorf(fault.Unsupported, "the name does not tell the format: give %s one of %s",
		s.Option("As", nil), known)
}

func formatOfInput(in input, s *codec.Settings) (*codec.Format, error) {
	if in.stream == nil {
		stat, err := os.Stat(in.name)
		if err != nil {
			return nil, err
		}
		folder := slices.IndexFunc(tensorFormats, func(kind *codec.Format) bool { return kind.ReadFolder != nil })
		if stat.IsDir() && s.Format == "" && folder >= 0 {
			return tensorFormats[folder], s.Check()
		}
	}
	if kind, _ := formatOf(in.name, s); s.Graph && !slices.Contains(binaryFormats, kind) {
		return triplet.Edges, s.Check()
	}
	if line, ok := conversions[extensionOf(in.name)]; ok && s.Format == "" {
		return nil, fault.Errorf(fault.Unsupported, "%s files are not read; this line of Python converts one:\n"+line,
			extensionOf(in.name), in.name)
	}
	if advice, ok := containers[extensionOf(in.name)]; ok && s.Format == "" {
		return nil, fault.Errorf(fault.Unsupported, "%s files are not read: %s", extensionOf(in.name), advice)
	}
	return formatOf(in.name, s)
}

func formatOfOutput(name string, s *codec.Settings) (kind *codec.Format, compression string, err error) {
	if kind, err = formatOf(name, s); err != nil {
		return nil, "", err
	}
	if kind.Write == nil {
		return nil, "", fault.Errorf(fault.Unsupported, "the %s format is read but not written", kind.Name)
	}
	_, ofName := compress.Split(name)
	_, ofFormat := compress.Split(s.Format)
	compression = cmp.Or(s.Compression, ofFormat, ofName)
	// Other programs, and some readers here, would not look for it under such a name.
	if !compress.IsPlain(compression) && ofName == "" &&
		slices.Contains(binaryFormats, kind) && slices.Contains(kind.Extensions, extensionOf(name)) {
		return nil, "", fault.Errorf(fault.Invalid, "a compressed %s file must have a name that ends in .gz or .zst", kind.Name)
	}
	return kind, compression, compress.Check(compression)
}

const fromPyTorch = `import torch, safetensors.torch as st; d = torch.load(%q, map_location="cpu"); ` +
	`d = d if isinstance(d, dict) else {"tensor": d}; ` +
	`st.save_file({k: v.to_dense().contiguous().clone() for k, v in d.get("state_dict", d).items() ` +
	`if torch.is_tensor(v)}, "out.safetensors")`

// conversions holds the Python for formats that need their makers' libraries.
var conversions = map[string]string{
	".h5": `import scanpy, scipy.sparse as sp; sp.save_npz("out.npz", scanpy.read_10x_h5(%q, gex_only=False).X)`,
	".h5ad": `import anndata, scipy.sparse as sp; ` +
		`sp.save_npz("out.npz", sp.csr_array(anndata.read_h5ad(%q).X))`,
	// The SuiteSparse collection keeps its matrices in a struct.
	".mat": `import scipy.io, scipy.sparse as sp; d = scipy.io.loadmat(%q); p = d.get("Problem"); ` +
		`d = d if p is None else {k: p[k][0, 0] for k in p.dtype.names}; ` +
		`[sp.save_npz(k + ".npz", sp.csr_array(v)) for k, v in d.items() ` +
		`if k[0] != "_" and v.dtype.kind in "biufc" and v.ndim == 2]`,
	".pt":  fromPyTorch,
	".pth": fromPyTorch,
}

const (
	unpack    = "unpack the file first"
	saveAsCSV = "save the sheet as CSV"
)

// containers says how to get at the data in the other files that it often comes in.
var containers = map[string]string{
	".tar": unpack, ".tgz": unpack, ".zip": unpack, ".7z": unpack, ".xz": unpack,
	".xlsx": saveAsCSV, ".xls": saveAsCSV, ".ods": saveAsCSV,
}
