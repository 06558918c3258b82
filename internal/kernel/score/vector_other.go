//go:build !(amd64 || arm64) || purego

package score

// These are never called: the level of this build is always kernel.Go.

func addPanelsVector[T Float](Op, []T, []T, []Entry[T], []int32, Walk) { panic("no vector code") }

func scanVector[T Float](_, _, _ []T, _ Filter[T], _ []Entry[T]) int { panic("no vector code") }

func finishVector[T Float](_, _, _ []T, _ *Rule[T], _ []Entry[T]) int { panic("no vector code") }

func scatterVector[T Float](Op, []T, int, []Entry[T], []Cursor[T]) int { panic("no vector code") }

func addFullVector[T Float](_, _ []T, _ []Entry[T], _, _, _ int) { panic("no vector code") }

func leastKeysVector[T Float](_, _, _ []T, _ *Rule[T]) { panic("no vector code") }

func leastAboveVector[T Float]([]T, int) T { panic("no vector code") }
