package call

import "slices"

// Option is one setting of a call, made by a [Key].
type Option struct {
	key   *scope
	value any
}

// A Key names an option whose value has type V. Each package declares the keys
// of its own options as variables.
type Key[V any] scope

type scope struct {
	// Takers is the operations that take the option, as patterns of [path.Match] with
	// spaces between them. Every operation takes one without a Name.
	Name, Takers string
}

// Set returns the option that gives the key this value.
func (k *Key[V]) Set(value V) Option { return Option{(*scope)(k), value} }

// Get returns the key's last value in opts, or otherwise if there is none.
func (k *Key[V]) Get(opts []Option, otherwise V) V {
	for _, o := range opts {
		if o.key == (*scope)(k) {
			otherwise, _ = o.value.(V)
		}
	}
	return otherwise
}

// IsIn reports whether opts give the key a value.
func (k *Key[V]) IsIn(opts []Option) bool {
	return slices.ContainsFunc(opts, func(o Option) bool { return o.key == (*scope)(k) })
}

// The options that every operation takes.
var (
	ThreadsKey  Key[int]
	LimitKey    Key[int]
	ProgressKey Key[func(done, total int64)]
)

// An OptionNamer lets the command put its flags in the messages that suggest an option.
// It gets a name, such as "IndexBase", and the suggested value or nil. It returns the
// text to print, such as "--index-base 0", or "" for Go's.
type OptionNamer func(option string, value any) string

// NamerKey is the option that carries an OptionNamer.
var NamerKey Key[OptionNamer]
