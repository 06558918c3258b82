package entries

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Mirror adds the entry at (j, i) for each one at (i, j) off the diagonal of a
// matrix, with the real or the imaginary part negated as asked.
func (l *List) Mirror(negateReal, negateImaginary bool) error {
	given, mirrored := l.count, 0
	for entry := range given {
		if l.Coord(entry, 0) != l.Coord(entry, 1) {
			mirrored++
		}
	}
	if err := l.Reserve(given + mirrored); err != nil {
		return err
	}
	negate := [2]bool{negateReal, negateImaginary}
	sign := uint64(1) << (8*partOf(l.dtype).Size() - 1)
	for entry := range given {
		row, column := l.Coord(entry, 0), l.Coord(entry, 1)
		if row == column {
			continue
		}
		l.SetCoord(l.count, 0, column)
		l.SetCoord(l.count, 1, row)
		for part := range l.parts {
			word := l.words.at(entry*l.parts + part)
			switch {
			case !negate[part]:
			case l.dtype != element.Int32 && l.dtype != element.Int64:
				word ^= sign
			case word == sign:
				return textio.Errorf("the negative of the value %s is out of range for %v", l.AppendValue(nil, entry), l.dtype)
			default:
				word = -word
			}
			l.words.set(l.count*l.parts+part, word)
		}
		l.count++
	}
	return nil
}

// MirrorUnpaired adds the entry at (j, i) for each real one at (i, j), unless one is listed there.
func (l *List) MirrorUnpaired() error {
	given := l.count
	listed, err := call.Make[[2]int](l.c, given)
	if err != nil {
		return err
	}
	for entry := range listed {
		listed[entry] = [2]int{l.Coord(entry, 0), l.Coord(entry, 1)}
	}
	slices.SortFunc(listed, comparePositions)
	if err := l.Reserve(2 * given); err != nil {
		return err
	}
	for entry := range given {
		row, column := l.Coord(entry, 0), l.Coord(entry, 1)
		if _, paired := slices.BinarySearchFunc(listed, [2]int{column, row}, comparePositions); !paired {
			l.SetCoord(l.count, 0, column)
			l.SetCoord(l.count, 1, row)
			l.words.set(l.count, l.words.at(entry))
			l.count++
		}
	}
	return nil
}

func comparePositions(a, b [2]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) }

// MirroredPair looks for an entry of a matrix whose mirror image is listed too.
// It is quick where all entries lie on one side of the diagonal.
func (l *List) MirroredPair() (row, column int, found bool, err error) {
	var above, below int
	for entry := range l.count {
		if row, column := l.Coord(entry, 0), l.Coord(entry, 1); row < column {
			above++
		} else if row > column {
			below++
		}
	}
	if above == 0 || below == 0 {
		return 0, 0, false, nil
	}
	images, err := call.Grow(l.c, [][2]int(nil), above)
	if err != nil {
		return 0, 0, false, err
	}
	for entry := range l.count {
		if row, column := l.Coord(entry, 0), l.Coord(entry, 1); row < column {
			images = append(images, [2]int{column, row})
		}
	}
	slices.SortFunc(images, comparePositions)
	for entry := 0; entry < l.count && !found; entry++ {
		row, column = l.Coord(entry, 0), l.Coord(entry, 1)
		_, found = slices.BinarySearchFunc(images, [2]int{row, column}, comparePositions)
	}
	return row, column, found, nil
}
