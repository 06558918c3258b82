package codec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Malformedf returns the error of a file that is broken, cut short or ambiguous.
// Text from the file is printed with %q, so that it cannot steer a terminal.
func Malformedf(format string, args ...any) error {
	return fault.Errorf(fault.Malformed, format, args...)
}

// Blame turns a constructor's complaint about its arguments into one about the
// file that they came from.
func Blame(err error) error {
	if errors.Is(err, fault.Invalid) || errors.Is(err, fault.Shape) {
		return Malformedf("%s", fault.Cause(err).Error())
	}
	return err
}

// Listing quotes the first of some names from a file, for a message.
func Listing(names []string) string { return ListingOf(names, 12) }

// ListingOf is [Listing] with a limit of its own.
func ListingOf(names []string, most int) string {
	quoted := []string{}
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.100q", name))
	}
	listing := cmp.Or(strings.Join(quoted, ", "), "none")
	if len(names) > most {
		listing += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return listing
}

// InFile places err in a file, unless it names one already. A nil error stays nil.
func InFile(name string, err error) error {
	if err == nil || name == "" {
		return err
	}
	err = fault.Cause(err)
	_, placed := errors.AsType[*located](err)
	if _, ofSystem := errors.AsType[*fs.PathError](err); placed || ofSystem {
		return err
	}
	return &located{name, err}
}

type located struct {
	file  string
	cause error
}

func (e *located) Unwrap() error { return e.cause }

func (e *located) Error() string { return e.file + ": " + e.cause.Error() }
