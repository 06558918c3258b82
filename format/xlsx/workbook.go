package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	kind         = "xlsx"
	mostUnpacked = 4 << 30
	// The bytes of memory for each of a sheet, which is copied as it is unpacked, and for each of
	// any other part, which is parsed into a tree.
	sheetCost, partCost = 3, 16
)

func openWorkbook(c call.Call, src *codec.Source, s *codec.Settings) (*excelize.File, error) {
	const compoundFile = "\xd0\xcf\x11\xe0"
	if string(src.Peek(len(compoundFile))) == compoundFile {
		return nil, fault.Errorf(fault.Unsupported,
			"the workbook has a password, or the old .xls format: save it as .xlsx without a password, or as CSV")
	}
	at, size, err := src.Whole(c)
	if err != nil {
		return nil, err
	}
	packed, err := call.Make[byte](c, size)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(io.NewSectionReader(at, 0, int64(size)), packed); err != nil {
		return nil, codec.Damaged(kind, err)
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(size))
	if errors.Is(err, zip.ErrFormat) {
		return nil, codec.Malformedf("this is not an xlsx workbook, or it is cut short; if it is text, give %s", s.Option("As", "csv"))
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Nothing is unpacked to a path.
		return nil, codec.Damaged(kind, err)
	}
	if err := checkArchive(c, archive); err != nil {
		return nil, err
	}
	// With the two limits equal, it leaves no temporary files.
	book, err := excelize.OpenReader(bytes.NewReader(packed),
		excelize.Options{UnzipSizeLimit: mostUnpacked, UnzipXMLSizeLimit: mostUnpacked, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return nil, codec.Damaged(kind, err)
	}
	mendNumberFormats(book)
	return book, nil
}

func isSheet(part string) bool {
	part = strings.ToLower(strings.ReplaceAll(part, `\`, "/"))
	return strings.HasPrefix(part, "xl/worksheets/") && strings.HasSuffix(part, ".xml")
}

// checkArchive verifies the sizes, by which excelize allocates, and the checksums, which it ignores.
func checkArchive(c call.Call, archive *zip.Reader) error {
	unpacked, needed := 0, 0
	for _, part := range archive.File {
		size := int(min(part.UncompressedSize64, mostUnpacked+1))
		if unpacked += size; unpacked > mostUnpacked {
			return fault.Errorf(fault.TooLarge, "the workbook is too large: it unpacks to over %s", memory.Size(mostUnpacked))
		}
		if isSheet(part.Name) || !strings.HasSuffix(part.Name, ".xml") {
			needed += sheetCost * size
		} else {
			needed += partCost * size
		}
	}
	if err := c.Afford(needed, 1); err != nil {
		return err
	}
	for _, part := range archive.File {
		content, err := part.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, content)
		}
		if err := errors.Join(codec.Damaged(kind, err), c.Context().Err()); err != nil {
			return err
		}
	}
	return nil
}

// checkSheets verifies that the sheets are whole XML. Excelize takes an error there for the last row.
func checkSheets(ctx context.Context, book *excelize.File) (err error) {
	book.Pkg.Range(func(name, content any) bool {
		part, _ := name.(string)
		if text, ok := content.([]byte); ok && isSheet(part) {
			decoder := xml.NewDecoder(bytes.NewReader(text))
			decoder.CharsetReader = book.CharsetReader
			for err == nil {
				if _, err = decoder.Token(); err == nil {
					err = ctx.Err()
				}
			}
			if errors.Is(err, io.EOF) {
				err = nil
			}
		}
		return err == nil
	})
	return codec.Damaged(kind, err)
}

// The numbers of built-in formats: ECMA-376, part 1, 18.8.30.
const (
	generalFormat, shortDateFormat, timeFormat, textFormat = 0, 14, 21, 49
	noFormat                                               = -1 // which excelize leaves unapplied
)

// mendNumberFormats keeps General from rounding a long id to 4.00638E+12, and
// the East Asian formats of dates and times from showing a bare number.
func mendNumberFormats(book *excelize.File) {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return
	}
	codes := map[int]string{}
	if book.Styles.NumFmts != nil {
		for _, custom := range book.Styles.NumFmts.NumFmt {
			codes[custom.NumFmtID] = custom.FormatCode
		}
	}
	for i, style := range book.Styles.CellXfs.Xf {
		id := generalFormat
		if style.NumFmtID != nil {
			id = *style.NumFmtID
		}
		switch code, isCustom := codes[id]; {
		case strings.EqualFold(code, "general") || code == "@" || !isCustom && (id == generalFormat || id == textFormat):
			id = noFormat
		case isCustom:
		case id == 32 || id == 33:
			id = timeFormat
		case 27 <= id && id <= 36 || 50 <= id && id <= 58:
			id = shortDateFormat
		}
		book.Styles.CellXfs.Xf[i].NumFmtID = &id
	}
}
