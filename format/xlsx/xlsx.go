// Package xlsx lets package format read and write tables in Excel workbooks. It is
// imported for that effect alone, so that other programs do not link its library:
//
//	import _ "github.com/lacuna-sparse/lacuna/format/xlsx"
//
// A cell is read as the sheet shows it, so the number 123 in the format 00000 is "00123".
// There are two exceptions. A number in the General format keeps all its digits, and a
// date in the format that follows the reader's country is given as 2024-01-31. A formula
// gives the value that was saved with it, and a merged range has its value in its first cell.
//
// A workbook is unpacked in memory, and is refused if it would unpack to over 4 GiB or pass
// the memory limit. Text is written as text, and never becomes a formula, a number or a date.
package xlsx

import "github.com/lacuna-sparse/lacuna/format/internal/records"

func init() { records.Excel.Open, records.Excel.Write = open, write }
