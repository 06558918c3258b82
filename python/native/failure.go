package main

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/solve"
)

var errPanic = errors.New("a fault in Lacuna itself")

// A failure is an error as a reply gives it.
type failure struct {
	Kind    string        `json:"kind"`
	Message string        `json:"message"`
	Errno   syscall.Errno `json:"errno"`
}

func failureOf(err error) *failure {
	f := &failure{Kind: "value", Message: strings.TrimSpace(fault.Cause(err).Error())}
	_, ofPath := errors.AsType[*fs.PathError](err)
	_, ofPivot := errors.AsType[*solve.PivotError](err)
	switch {
	case errors.Is(err, errPanic):
		f.Kind = "internal"
	case errors.Is(err, context.Canceled):
		f.Kind = "cancelled"
	case errors.Is(err, lacuna.ErrTooLarge):
		f.Kind = "memory"
	case errors.Is(err, solve.ErrNotConverged) || ofPivot:
		f.Kind = "numerical"
	case errors.As(err, &f.Errno) || ofPath || errors.Is(err, lacuna.ErrConflict):
		f.Kind = "os"
	}
	return f
}
