package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/internal/io/compress"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// TableFormats returns the names of the formats of tables, as [As] takes them. All but "txt"
// are written too. For "xlsx" or "parquet", a program imports the package of that name:
//
//	import _ "github.com/lacuna-sparse/lacuna/format/xlsx"
func TableFormats() []string {
	names := make([]string, len(tableFormats))
	for i, kind := range tableFormats {
		names[i] = kind.Name
	}
	return names
}

// TableFormatOf returns the format of tables that a file's name stands for, or "" if there is none.
func TableFormatOf(name string) string {
	if kind := tableFormatWith(extensionOf(name)); kind != nil {
		return kind.Name
	}
	return ""
}

func tableFormatWith(extension string) *records.Format {
	for _, kind := range tableFormats {
		if slices.Contains(kind.Extensions, extension) {
			return kind
		}
	}
	return nil
}

// tableFormatOf returns the format that the settings name, or else the extension, or nil.
func tableFormatOf(name string, s *codec.Settings) (*records.Format, error) {
	kind, named := tableFormatWith(extensionOf(name)), extensionOf("."+s.Format)
	if named == "."+records.Lines.Name {
		return records.Lines, nil
	}
	if s.Format != "" {
		if kind = tableFormatWith(named); kind == nil {
			return nil, fault.Errorf(fault.Invalid, "%q is not a format of tables: they are %s", s.Format,
				strings.Join(TableFormats(), ", "))
		}
	}
	if kind != nil && kind.Open == nil {
		return nil, fault.Errorf(fault.Unsupported,
			`this program is built without %s: it must import _ "github.com/lacuna-sparse/lacuna/format/%[1]s"`, kind.Name)
	}
	return kind, nil
}

// otherWorkbooks are the extensions of the spreadsheets that are not read.
var otherWorkbooks = []string{".xls", ".xlsb", ".ods", ".numbers"}

func tableFormatOfInput(name string, hasHeader bool, s *codec.Settings) (*records.Format, error) {
	kind, err := tableFormatOf(name, s)
	switch {
	case kind != nil || err != nil:
		return kind, err
	case hasHeader:
		return csvTables, nil
	}
	return records.Lines, nil
}

// refuseWorkbook looks at the content too, since some programs give such names to text.
func refuseWorkbook(src *codec.Source) error {
	const oldOffice, zip = "\xd0\xcf\x11\xe0", "PK\x03\x04"
	if extension := extensionOf(src.Name); slices.Contains(otherWorkbooks, extension) {
		if head := string(src.Peek(len(zip))); head == oldOffice || head == zip {
			return fault.Errorf(fault.Unsupported, "%s workbooks are not read: save it as .xlsx or as CSV", extension)
		}
	}
	return nil
}

func tableFormatOfOutput(name string, s *codec.Settings) (kind *records.Format, compression string, err error) {
	if kind, err = tableFormatOf(name, s); err != nil {
		return nil, "", err
	}
	if kind == nil || kind.Write == nil {
		return nil, "", fault.Errorf(fault.Unsupported, "a table is written as one of %s: give the name that extension, or give %s",
			strings.Join(TableFormats()[1:], ", "), s.Option("As", nil))
	}
	_, ofName := compress.Split(name)
	_, ofFormat := compress.Split(s.Format)
	if compression = cmp.Or(s.Compression, ofFormat, ofName); kind.Binary && !compress.IsPlain(compression) {
		return nil, "", fault.Errorf(fault.Invalid, "%s is compressed already, and other programs would not open it if packed again", kind.Name)
	}
	return kind, compression, compress.Check(compression)
}
