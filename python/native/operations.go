package main

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The fields of each function's second parameter are the operation's arguments.
var operations = map[string]operation{
	"pairwise": decoded(pairwise),

	"index.new":     decoded(newIndex),
	"index.nearest": on("index", index.nearest),
	"index.within":  on("index", index.within),
	"index.add":     on("index", index.add),
	"index.delete":  on("index", index.delete),
	"index.deleted": on("index", index.deleted),
	"index.matrix":  on("index", index.matrix),
	"index.shape":   on("index", index.shape),

	"index.open":        decoded(openIndex),
	"index.setNames":    on("index", setNames),
	"index.rowNames":    on("index", rowNames),
	"index.columnNames": on("index", columnNames),

	"text.new":    decoded(newTextIndex),
	"text.open":   decoded(openTextIndex),
	"text.put":    on("index", textIndex.put),
	"text.delete": on("index", textIndex.delete),
	"text.search": on("index", textIndex.search),
	"text.has":    on("index", textIndex.has),
	"text.size":   on("index", textIndex.size),
	"text.ids":    on("index", textIndex.ids),

	"save":   on("index", save),
	"verify": on("index", verify),

	"read":  decoded(read),
	"write": decoded(write),

	"match":  decoded(match),
	"groups": decoded(groups),
	"link":   decoded(linkTables),

	"solve":                 decoded(linear),
	"eigen":                 decoded(eigen),
	"factor.new":            decoded(factorize),
	"factor.refactor":       on("factor", factor.refactor),
	"factor.solve":          on("factor", factor.solve),
	"factor.logDeterminant": on("factor", factor.logDeterminant),
	"factor.condition":      on("factor", factor.condition),
}

// An operation returns the value of its reply.
type operation func(j *job) (any, error)

// object is a JSON object in a reply.
type object = map[string]any

// decoded makes an operation of a function that takes its arguments as a struct.
func decoded[Arguments any](do func(*job, Arguments) (any, error)) operation {
	return func(j *job) (any, error) {
		var arguments Arguments
		decoder := json.NewDecoder(strings.NewReader(j.arguments))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&arguments); err != nil {
			return nil, fault.Errorf(fault.Invalid, "an argument does not fit: %w", err)
		}
		return do(j, arguments)
	}
}

// on makes an operation of a method of what an earlier job made. Its arguments are
// {"self": that job's handle, "with": the method's}.
func on[Made, Arguments any](name string, method func(Made, *job, Arguments) (any, error)) operation {
	type bound struct {
		Self handle
		With Arguments
	}
	return decoded(func(j *job, a bound) (any, error) {
		made, err := madeBy[Made](a.Self, name)
		if err != nil {
			return nil, err
		}
		return method(made, j, a.With)
	})
}

// A number travels as a string, since JSON has neither infinity nor NaN.
type number float64

func (n *number) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	*n = number(value)
	return err
}

func numberText(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }
