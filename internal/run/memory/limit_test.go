package memory

import (
	"errors"
	"runtime"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

func TestManySmallArraysAreTooLarge(t *testing.T) {
	const piece, spare = 8 << 10, 16 << 20
	runtime.GC()
	inUse, _ := heap()
	system := Limit
	Limit = func() int { return (inUse + spare) / 3 * 4 }
	defer func() { Limit = system }()
	var held [][]byte
	var err error
	for ; err == nil && len(held) < 4*spare/piece; err = Check(piece) {
		held = append(held, make([]byte, piece))
	}
	if bytes := len(held) * piece; !errors.Is(err, fault.TooLarge) || bytes < spare/2 {
		t.Errorf("got %v after %s", err, Size(bytes))
	}
	runtime.KeepAlive(held)
}
