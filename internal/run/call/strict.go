package call

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// StrictKey makes an option that an operation does not take an error.
var StrictKey Key[bool]

// StrictByDefault lets tests run a whole program strict. No call may be running when it is set.
var StrictByDefault bool

// Lenient returns opts and more for an operation that is a step of another, which has checked them.
func Lenient(opts []Option, more ...Option) []Option {
	return slices.Concat(opts, more, []Option{StrictKey.Set(false)})
}

// refuseStrays makes the call fail if it does not take one of opts. Its context is
// then done, so that no task starts, and [Call.Wrap] gives the reason.
func (c Call) refuseStrays(opts []Option) Call {
	takes := func(pattern string) bool {
		matches, _ := path.Match(pattern, c.op)
		return matches
	}
	for _, o := range opts {
		if o.key != nil && o.key.Name != "" && !slices.ContainsFunc(strings.Fields(o.key.Takers), takes) {
			ctx, cancel := context.WithCancel(c.ctx)
			cancel()
			c.ctx, c.refusal = ctx, c.Errorf(fault.Invalid, "the option %s does not apply here", o.key.Name)
			break
		}
	}
	return c
}
