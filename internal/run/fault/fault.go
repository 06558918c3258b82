// Package fault makes Lacuna's errors: a message for people, and a kind for
// errors.Is. The root package exports the kinds and documents them.
package fault

import (
	"errors"
	"fmt"
)

// The kinds of error.
//
//nolint:staticcheck // The package name stands in for the Err prefix.
var (
	Shape       = errors.New("bad shape")
	Invalid     = errors.New("invalid argument")
	TooLarge    = errors.New("too large")
	Malformed   = errors.New("malformed file")
	Unsupported = errors.ErrUnsupported
	Device      = errors.New("device error")
	Freed       = errors.New("storage was freed")
	Conflict    = errors.New("conflicting update")
)

// Errorf is fmt.Errorf for an error that also matches kind, whose own text is
// left out of the message.
func Errorf(kind error, format string, args ...any) error {
	return &kinded{kind, fmt.Errorf(format, args...)}
}

type kinded struct{ kind, cause error }

func (e *kinded) Error() string   { return e.cause.Error() }
func (e *kinded) Unwrap() []error { return []error{e.kind, e.cause} }

// In names the public operation in which err arose. Where one operation calls
// another, the outer name replaces the inner. A nil error stays nil.
func In(op string, err error) error {
	if err == nil {
		return nil
	}
	return &named{op, Cause(err)}
}

// Cause returns err without the name of its operation.
func Cause(err error) error {
	if n, ok := err.(*named); ok { //nolint:errorlint // Only the outermost name is dropped.
		return n.cause
	}
	return err
}

type named struct {
	op    string
	cause error
}

func (e *named) Error() string { return e.op + ": " + e.cause.Error() }
func (e *named) Unwrap() error { return e.cause }
