package neon

import (
	"slices"
	"testing"
)

func TestTheRegistersThatGoReservesAreNeverGivenOut(t *testing.T) {
	Routine("all", "()", "takes every register.")
	var got []R
	defer func() {
		want := []R{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23, 24, 25, 26}
		if recover() == nil || !slices.Equal(got, want) {
			t.Errorf("got %v, want %v and then a panic", got, want)
		}
	}()
	for range 32 {
		got = append(got, NewR())
	}
}
