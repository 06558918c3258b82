package triplet

import (
	"regexp"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
)

// Numbers that tell when or which are not values. Names such as "playtime" tell how much.
var (
	idName     = regexp.MustCompile(`^(?i:(.*[-_. ])?(id|idx|index|key))$|[a-z]I[dD]$`)
	momentName = regexp.MustCompile(`(?i)timestamp|^(.*[-_. ])?(ts|date|datetime|year)$|[-_ ]at$`)
)

func isIDName(name string) bool { return idName.MatchString(name) }

// isNoValue reports whether a field below a header holds ids or times.
func isNoValue(name []byte, rows []table.Row, field int) bool {
	return idName.Match(name) || momentName.Match(name) || timeName.Match(name) && holdsTimes(rows, field)
}

var timeName = regexp.MustCompile(`(?i)time|date|epoch|created|^t$`)

// holdsTimes reports whether a field has only Unix times from 1990 to 2050, in seconds or in milliseconds.
func holdsTimes(rows []table.Row, field int) bool {
	const earliest, latest = 631_152_000, 2_524_608_000
	return len(rows) > 0 && all(rows, func(row table.Row) bool {
		time, err := number.Parse[int64](row.Cell(field))
		return err == nil && (earliest <= time && time < latest || 1000*earliest <= time && time < 1000*latest)
	})
}
