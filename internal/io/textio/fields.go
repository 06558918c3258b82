package textio

import "bytes"

// SkipBlanks returns the offset of the first byte from i on that is no space or tab.
func SkipBlanks(text []byte, i int) int {
	for i < len(text) && (text[i] == ' ' || text[i] == '\t') {
		i++
	}
	return i
}

// Field returns the first run of bytes between spaces and tabs, which is empty
// where there is none, and what follows it.
func Field(line []byte) (field, rest []byte) {
	start := SkipBlanks(line, 0)
	end := start
	for end < len(line) && line[end] != ' ' && line[end] != '\t' {
		end++
	}
	return line[start:end], line[end:]
}

// CountFields returns how many fields a line has.
func CountFields(line []byte) (n int) {
	for field, rest := Field(line); len(field) > 0; field, rest = Field(rest) {
		n++
	}
	return n
}

// LineAt returns the line that starts at chunk[i], and the start of the next.
func LineAt(chunk []byte, i int) (line []byte, next int) {
	end := i + bytes.IndexByte(chunk[i:], '\n')
	return chunk[i:end], end + 1
}

// Uncommented returns a line up to its comment, if it has one.
func Uncommented(line []byte, mark byte) []byte {
	if i := bytes.IndexByte(line, mark); i >= 0 {
		return line[:i]
	}
	return line
}

// NextData moves to the next line that holds more than blanks and a comment,
// and returns that part of it. It returns nil where Next reports false.
func (r *Reader) NextData(comment byte) []byte {
	for r.Next() {
		if line := Uncommented(r.line, comment); SkipBlanks(line, 0) < len(line) {
			return line
		}
	}
	return nil
}
