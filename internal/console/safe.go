package console

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe spells out the characters of text that a terminal would obey rather than show.
func Safe(text string) string { return escape(text, "") }

// SafeLines is Safe for text that has several lines.
func SafeLines(text string) string { return escape(text, "\n\t") }

func escape(text, except string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) && !strings.ContainsRune(except, r) || unicode.Is(unicode.Bidi_Control, r) {
			for _, c := range []byte(text[:size]) {
				fmt.Fprintf(&safe, `\x%02X`, c)
			}
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}
