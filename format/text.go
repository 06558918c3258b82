package format

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
)

// Delimiter gives the ASCII character between the cells of a CSV or TSV file that
// is read, such as ";". The default is whichever of comma, semicolon, tab and
// bar fits the first lines.
func Delimiter(mark string) lacuna.Option { return codec.DelimiterKey.Set(mark) }

// DecimalMark says whether "." or "," starts the fraction in the values of a CSV
// or TSV file; the other may then group thousands. It is needed only where the
// values themselves leave that in doubt, as 1,234 alone does.
func DecimalMark(mark string) lacuna.Option { return codec.DecimalMarkKey.Set(mark) }
