package logformat

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"logmill/internal/value"
)

// A literal is fixed text between variables, prepared for comparing eight bytes at once.
type literal struct {
	size       int
	word, mask uint64
	text       string
}

func newLiteral(text string) literal {
	var head [8]byte
	n := copy(head[:], text)
	return literal{size: len(text), word: binary.LittleEndian.Uint64(head[:]), mask: 1<<(8*n) - 1, text: text}
}

// at reports whether line has the literal at pos.
func (l *literal) at(line []byte, pos int) bool {
	if pos+8 <= len(line) && l.size <= 8 {
		return binary.LittleEndian.Uint64(line[pos:])&l.mask == l.word
	}
	return pos+l.size <= len(line) && string(line[pos:pos+l.size]) == l.text
}

// index returns the first position of the literal at or after from, or -1. An empty one stands at the line's end.
func (l *literal) index(line []byte, from int) int {
	if from > len(line) {
		return -1
	}
	if l.size == 0 {
		return len(line)
	}
	for ; ; from++ {
		i := bytes.IndexByte(line[from:], l.text[0])
		if i < 0 {
			return -1
		}
		if from += i; l.at(line, from) {
			return from
		}
	}
}

// wordLen returns the length of text up to its first space or stop byte.
func wordLen(text []byte, stop byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for stops := uint64(stop) * ones; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		a, b := word^' '*ones, word^stops
		if zeros := ((a-ones)&^a | (b-ones)&^b) & highs; zeros != 0 {
			return n + bits.TrailingZeros64(zeros)/8
		}
	}
	for n < len(text) && text[n] != ' ' && text[n] != stop {
		n++
	}
	return n
}

// quotedLen returns the position of the first quote that is not escaped, or -1.
func quotedLen(text []byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

// separatorLen returns the length of the list separator that text starts with, or 0.
func separatorLen(text []byte) int {
	for _, separator := range [...]string{", ", " : "} {
		if len(text) > len(separator) && string(text[:len(separator)]) == separator {
			return len(separator)
		}
	}
	return 0
}

func listLen(text []byte, stop byte) int {
	for n := 0; ; {
		if n += wordLen(text[n:], stop); n > 0 && text[n-1] == ',' && separatorLen(text[n-1:]) > 0 {
			n++
		} else if bytes.HasPrefix(text[n:], []byte(" : ")) {
			n += len(" : ")
		} else {
			return n
		}
	}
}

// missingLen returns the length of an absent number: a dash, or nothing inside delimiters. Otherwise it is -1.
func missingLen(text []byte, stop byte) int {
	switch {
	case len(text) > 0 && text[0] == '-':
		return 1
	case len(text) > 0 && text[0] == stop && stop != ' ':
		return 0
	}
	return -1
}

// scanSeconds reads a duration, or adds up a list of them, and returns its length or -1.
func scanSeconds(text []byte, scale int, stop byte) (total int64, length int) {
	total = value.Missing
	for {
		n, size := value.ScanDecimal(text[length:], scale)
		if size > 0 {
			if total = max(total, 0) + n; total < 0 {
				return 0, -1
			}
		} else if size = missingLen(text[length:], stop); size < 0 {
			return 0, -1
		}
		length += size
		separator := separatorLen(text[length:])
		if separator == 0 || stop == ',' {
			return total, length
		}
		length += separator
	}
}
