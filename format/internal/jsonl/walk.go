package jsonl

import (
	"bytes"
	"encoding/json"
	"iter"
	"regexp"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
)

// These functions walk text that encoding/json has found valid. Unlike its
// decoder they allocate nothing, and keep a number's digits and a key's order.

func skipSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// cutValue cuts the first value off a text.
func cutValue(text []byte) (value, rest []byte) {
	depth, i := 0, 0
	for ; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth < 0 {
				return text[:i], text[i:]
			}
		case ',', ':', ' ', '\t':
			if depth == 0 {
				return text[:i], text[i:]
			}
		}
	}
	return text, nil
}

// next cuts off the value after the bracket, comma or colon that a text starts
// with. The value is empty at the end of an array or an object.
func next(text []byte) (value, rest []byte) {
	if text = skipSpace(text); text[0] == ']' || text[0] == '}' {
		return nil, nil
	}
	return cutValue(skipSpace(text[1:]))
}

func elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		value, rest := next(array)
		for len(value) > 0 && yield(value) {
			value, rest = next(rest)
		}
	}
}

// members yields each key, with its quotes, and its value.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, rest := next(object); len(key) > 0; key, rest = next(rest) {
			var value []byte
			if value, rest = next(rest); !yield(key, value) {
				return
			}
		}
	}
}

// unquote returns the text of a string. Where that is not UTF-8, neither is the result.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') >= 0 && utf8.Valid(quoted) {
		var text string
		if json.Unmarshal(quoted, &text) == nil {
			return []byte(text)
		}
	}
	return quoted[1 : len(quoted)-1]
}

// escapes matches each escape of a string, and captures a surrogate without its twin.
var escapes = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)`)

// nameOf is unquote for a name. encoding/json turns every lone surrogate into the
// same replacement character, which would make two names one.
func nameOf(quoted []byte) ([]byte, error) {
	name := unquote(quoted)
	if len(name) == len(quoted)-2 || !bytes.ContainsRune(name, utf8.RuneError) {
		return name, nil
	}
	for rest := quoted; ; {
		match := escapes.FindSubmatchIndex(rest)
		if match == nil {
			return name, nil
		}
		if match[2] >= 0 {
			return nil, textio.Errorf("%s is no text: %s is half of a surrogate pair",
				textio.Quote(quoted[1:len(quoted)-1]), rest[match[0]:match[1]])
		}
		rest = rest[match[1]:]
	}
}
