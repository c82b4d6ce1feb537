package value

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"unicode/utf8"
)

// Bounds on the width of a text key, in characters.
const (
	DefaultWidth = 255
	MinWidth     = 8
	MaxWidth     = 4000
)

// cutMark is the length of what ends a key that was cut: a tilde and 64 bits of digest.
const cutMark = 1 + 16

// AppendKeyText appends the form of raw that every database stores whole and tells apart from other keys.
func AppendKeyText(dst, raw []byte, width int) []byte {
	if len(raw) == 0 {
		return append(dst, '-')
	}
	if len(raw) <= width && raw[len(raw)-1] != ' ' && IsASCII(raw) && bytes.IndexByte(raw, 0) < 0 {
		return append(dst, raw...)
	}
	start := len(dst)
	dst = appendValid(dst, raw)
	if utf8.RuneCount(dst[start:]) <= width {
		return dst
	}
	digest := sha256.Sum256(dst[start:])
	end := start
	for range width - cutMark {
		_, size := utf8.DecodeRune(dst[end:])
		end += size
	}
	return hex.AppendEncode(append(dst[:end], '~'), digest[:])[:end+min(cutMark, width)]
}

// IsASCII reports whether every byte is below 128.
func IsASCII(text []byte) bool {
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		seen |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		seen |= uint64(c)
	}
	return seen&0x8080808080808080 == 0
}

// appendValid spells as \xHH what a database would refuse or ignore: invalid UTF-8, NUL and a trailing space.
func appendValid(dst, raw []byte) []byte {
	const digits = "0123456789ABCDEF"
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if r == 0 || r == utf8.RuneError && size == 1 || r == ' ' && len(raw) == 1 {
			dst = append(dst, '\\', 'x', digits[raw[0]>>4], digits[raw[0]&15])
		} else {
			dst = append(dst, raw[:size]...)
		}
		raw = raw[size:]
	}
	return dst
}

// KeyNumber returns n as a key: -1 if it is missing.
func (t Type) KeyNumber(n int64) int64 {
	if n == Missing {
		return -Pow10(t.Scale)
	}
	return n
}

// AppendOrdered appends eight bytes that sort as n does.
func AppendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// Ordered reads what AppendOrdered wrote.
func Ordered(src []byte) int64 { return int64(binary.BigEndian.Uint64(src) ^ 1<<63) }
