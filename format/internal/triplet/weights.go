package triplet

import (
	"regexp"
	"slices"
	"time"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
)

// Numbers that tell when or which are not values. Names such as "playtime", "h_index" and "paid_to_date" tell how much.
var (
	idName = regexp.MustCompile(`^(?i:(.*[-_. ])?id|idx|index|key|` +
		`(edge|event|invoice|line|order|record|row|session|transaction)[-_. ]?(id|idx|index|key|no|nr|number))$|[a-z]I[dD]$`)
	momentName = regexp.MustCompile(`(?i)timestamp|^(.*[-_. ])?(ts|date|datetime|year)$|[-_ ]at$`)
	amountName = regexp.MustCompile(`(?i)(^|[-_. ])(per|to|last|this)[-_. ](year|date)$`)
	timeName   = regexp.MustCompile(`(?i)time|date|day|when|epoch|created|^t$`)
)

func isIDName(name string) bool { return idName.MatchString(name) }

// isNoValue reports whether a field below a header holds ids or times.
func isNoValue(name []byte, rows []table.Row, field int) bool {
	if idName.Match(name) {
		return !slices.ContainsFunc(rows, func(row table.Row) bool { return isFraction(row.Cell(field)) })
	}
	return momentName.Match(name) && !amountName.Match(name) || timeName.Match(name) && holdsTimes(rows, field)
}

// holdsTimes reports whether a field has only times from 1990 to 2050: dates
// such as 20240131, or Unix times in seconds or down to nanoseconds.
func holdsTimes(rows []table.Row, field int) bool {
	const earliest, latest = 631_152_000, 2_524_608_000
	return len(rows) > 0 && all(rows, func(row table.Row) bool {
		value, err := number.Parse[float64](row.Cell(field))
		if date, err := time.Parse("20060102", string(row.Cell(field))); err == nil {
			value = float64(date.Unix())
		}
		return err == nil && slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(perSecond float64) bool {
			return earliest*perSecond <= value && value < latest*perSecond
		})
	})
}
