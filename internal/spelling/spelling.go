// Package spelling lets the command put its flags in the messages of package
// format that suggest an option.
package spelling

import "github.com/lacuna-sparse/lacuna/internal/run/call"

// A Func gets an option's name, such as "IndexBase", and the suggested value or
// nil. It returns the text to print, such as "--index-base 0", or "" for Go's.
type Func func(option string, value any) string

// Key is the option that carries a Func.
var Key call.Key[Func]
