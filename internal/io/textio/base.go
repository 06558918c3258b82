package textio

import "github.com/lacuna-sparse/lacuna/internal/run/call"

// AssumedBaseKey takes the place of the guess, 0 or 1, for a file that does not declare from which
// number it counts columns. So the command reads an index's queries as it read its rows.
var AssumedBaseKey call.Key[int]
