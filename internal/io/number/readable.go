package number

import (
	"strconv"
	"strings"
)

// The functions of this file write for people, not for programs.

// Grouped writes a number that is not negative, with commas between its thousands.
func Grouped(n int) string {
	text := strconv.Itoa(n)
	for end := len(text) - 3; end > 0; end -= 3 {
		text = text[:end] + "," + text[end:]
	}
	return text
}

// Counted is Grouped followed by the form of a noun that fits the number.
func Counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Grouped(n) + " " + many
}

// Shape writes the lengths of a tensor's axes, as in "2,700 × 13,714".
func Shape(shape []int) string {
	if len(shape) == 0 {
		return "scalar"
	}
	lengths := make([]string, len(shape))
	for i, length := range shape {
		lengths[i] = Grouped(length)
	}
	return strings.Join(lengths, " × ")
}

// Percent writes a share of at most 1 to three digits.
func Percent(share float64) string { return strconv.FormatFloat(100*share, 'g', 3, 64) + "%" }
