package expr

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mileusna/useragent"

	"logmill/internal/value"
)

// cutSegment returns the first segment of a path that is not empty, and the rest from its slash on.
func cutSegment(path []byte) (segment, rest []byte) {
	for len(path) > 0 && path[0] == '/' {
		path = path[1:]
	}
	if i := bytes.IndexByte(path, '/'); i >= 0 {
		return path[:i], path[i:]
	}
	return path, nil
}

// segment counts from 1, or back from -1.
func (c *call) segment() *Expr {
	e, place := c.text(0), c.integer(1, 0, -1000, 1000)
	if place == 0 {
		c.fail(c.usage)
	}
	return cutText(e, func(path []byte) (segment []byte) {
		n := place
		if place < 0 {
			for segment, rest := cutSegment(path); len(segment) > 0; segment, rest = cutSegment(rest) {
				n++
			}
			n++
		}
		for range n {
			segment, path = cutSegment(path)
		}
		return segment
	})
}

// template gives the first pattern that fits a path. With none, it gives the path with :id for what looks like one.
func (c *call) template() *Expr {
	e := c.text(0)
	var patterns [][]byte
	for _, pattern := range c.constants(1) {
		if patterns = append(patterns, []byte(pattern)); !strings.HasPrefix(pattern, "/") {
			c.fail(c.usage)
		}
	}
	if patterns == nil {
		return mapText(e, appendTemplate)
	}
	return cutText(e, func(path []byte) []byte {
		for i := 0; i < len(patterns) && len(path) > 0; i++ {
			if fits(patterns[i], path) {
				return patterns[i]
			}
		}
		return nil
	})
}

// fits reports whether a path has a pattern's segments, of which :name stands for any one, and * for all that are left.
func fits(pattern, path []byte) bool {
	for {
		var wanted, segment []byte
		wanted, pattern = cutSegment(pattern)
		switch segment, path = cutSegment(path); {
		case string(wanted) == "*":
			return true
		case len(wanted) == 0 || len(segment) == 0:
			return len(wanted) == len(segment)
		case wanted[0] != ':' && !bytes.Equal(wanted, segment):
			return false
		}
	}
}

func appendTemplate(dst, path []byte) []byte {
	for segment := range bytes.SplitSeq(path, []byte("/")) {
		if isID(segment) {
			segment = []byte(":id")
		}
		dst = append(append(dst, segment...), '/')
	}
	return dst[:len(dst)-1]
}

// isID recognises a number, a UUID, or sixteen or more hex digits.
func isID(segment []byte) bool {
	digits := 0
	for _, c := range segment {
		if c-'0' <= 9 {
			digits++
		} else if (c|0x20)-'a' >= 6 && c != '-' {
			return false
		}
	}
	return digits > 0 && (digits == len(segment) || len(segment) >= 16)
}

// param gives the first value of a parameter, decoded. It takes a query, or a whole target or URL.
func (c *call) param() *Expr {
	e, name := c.text(0), []byte(c.constant(1)+"=")
	return mapText(e, func(dst, query []byte) []byte {
		if i := bytes.IndexAny(query, "?="); i >= 0 && query[i] == '?' {
			query = query[i+1:]
		}
		query, _, _ = bytes.Cut(query, []byte("#"))
		for pair := range bytes.SplitSeq(query, []byte("&")) {
			if text, found := bytes.CutPrefix(pair, name); found {
				return appendDecoded(dst, text, ' ')
			}
		}
		return dst
	})
}

func (c *call) urlDecode() *Expr {
	return mapText(c.text(0), func(dst, text []byte) []byte { return appendDecoded(dst, text, '+') })
}

// appendDecoded leaves escapes that make no character as they are written, so that they stay apart.
func appendDecoded(dst, text []byte, plus byte) []byte {
	for len(text) > 0 {
		var code [utf8.UTFMax]byte
		n := 0
		for ; n < len(code) && len(text) >= 3*n+3 && text[3*n] == '%'; n++ {
			if _, err := hex.Decode(code[n:], text[3*n+1:3*n+3]); err != nil {
				break
			}
		}
		switch r, size := utf8.DecodeRune(code[:n]); {
		case r != utf8.RuneError || size > 1:
			dst, text = append(dst, code[:size]...), text[3*size:]
		case text[0] == '+':
			dst, text = append(dst, plus), text[1:]
		default:
			dst, text = append(dst, text[0]), text[1:]
		}
	}
	return dst
}

// host gives that of a URL in lower case, without its user or port.
func (c *call) host() *Expr {
	return mapText(c.text(0), func(dst, url []byte) []byte {
		start := bytes.IndexAny(url, "/?#")
		if start >= 0 && bytes.HasPrefix(url[start:], []byte("//")) {
			url = url[start+2:]
		}
		if end := bytes.IndexAny(url, "/?#"); end >= 0 {
			url = url[:end]
		}
		url = url[bytes.LastIndexByte(url, '@')+1:]
		if port := bytes.LastIndexByte(url, ':'); port > bytes.LastIndexByte(url, ']') {
			url = url[:port]
		}
		return appendLower(dst, url)
	})
}

func (c *call) statusClass() *Expr {
	e := c.number().Convert(value.Integer)
	var classes [10][]byte
	for digit := 1; digit < len(classes); digit++ {
		classes[digit] = fmt.Append(nil, digit, "xx")
	}
	return &Expr{Text: func() TextFunc {
		of := e.Number()
		return func(r *value.Record) []byte {
			if status := of(r); status >= 0 && status < 1000 {
				return classes[status/100]
			}
			return nil
		}
	}}
}

func (c *call) fromAgent(part func(useragent.UserAgent) string) *Expr {
	e := c.text(0)
	return &Expr{Text: func() TextFunc {
		return cached(e, func(agent string) []byte { return []byte(part(useragent.Parse(agent))) })
	}}
}

func (c *call) browser() *Expr {
	return c.fromAgent(func(agent useragent.UserAgent) string { return agent.Name })
}

func (c *call) system() *Expr {
	return c.fromAgent(func(agent useragent.UserAgent) string { return agent.OS })
}

// isRobot takes in programs such as curl, which name no system and do not pass for a browser.
func (c *call) isRobot() *Expr {
	e := c.text(0)
	return condition(func() ConditionFunc {
		return cached(e, func(text string) bool {
			agent := useragent.Parse(text)
			return agent.Bot || agent.OS == "" && text != "" && !strings.HasPrefix(text, "Mozilla/")
		})
	})
}
