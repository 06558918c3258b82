package codec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/fault"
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
func Listing(names []string) string {
	const most = 12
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

// AtLine places err on a line, counted from 1. A nil error stays nil.
func AtLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return &located{line: line, cause: fault.Cause(err)}
}

// InFile places err in a file, unless it names one already. A nil error stays nil.
func InFile(name string, err error) error {
	if err == nil || name == "" {
		return err
	}
	err = fault.Cause(err)
	if at, ok := err.(*located); ok && at.file == "" { //nolint:errorlint // A wrapped one has been printed.
		return &located{name, at.line, at.cause}
	}
	if at, ok := errors.AsType[*located](err); ok && at.file != "" {
		return err
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return err
	}
	return &located{file: name, cause: err}
}

type located struct {
	file  string
	line  int
	cause error
}

func (e *located) Unwrap() error { return e.cause }

func (e *located) Error() string {
	switch {
	case e.line == 0:
		return fmt.Sprintf("%s: %v", e.file, e.cause)
	case e.file == "":
		return fmt.Sprintf("line %d: %v", e.line, e.cause)
	}
	return fmt.Sprintf("%s: line %d: %v", e.file, e.line, e.cause)
}
