// Package parquet lets package format read and write tables in Apache Parquet files. It
// is imported for that effect alone, so that other programs do not link its library:
//
//	import _ "github.com/lacuna-sparse/lacuna/format/parquet"
//
// Only the columns whose cells are asked for are read. Null and NaN are empty, and a whole
// float has no point, since pandas stores integers with gaps so. A date or a timestamp at
// midnight is given as 2024-01-31, and another as 2024-01-31 09:30:00, in UTC if it has a
// zone. A struct's fields are columns such as "address.city", the items of a list are
// joined by ", ", and bytes that are not text are given in hexadecimal.
package parquet

import "github.com/lacuna-sparse/lacuna/format/internal/records"

func init() { records.Parquet.Open, records.Parquet.Write = open, write }
