package fault

import (
	"errors"
	"io"
	"testing"
)

func TestErrorHasKindCauseAndOutermostName(t *testing.T) {
	err := In("outer", In("inner", Errorf(Malformed, "line %d: %w", 3, io.EOF)))
	if err.Error() != "outer: line 3: EOF" || Cause(err).Error() != "line 3: EOF" {
		t.Errorf("the text is %q", err)
	}
	if !errors.Is(err, Malformed) || !errors.Is(err, io.EOF) || errors.Is(err, Shape) || In("op", nil) != nil {
		t.Error("an error matches the wrong kinds")
	}
}
