package expr

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"logmill/internal/value"
)

// mapText applies a function that appends its result, and is never given a missing text.
func mapText(e *Expr, f func(dst, text []byte) []byte) *Expr {
	return &Expr{Text: func() TextFunc {
		of, buf := e.Text(), []byte(nil)
		return func(r *value.Record) []byte {
			text := of(r)
			if len(text) == 0 {
				return nil
			}
			buf = f(buf[:0], text)
			return buf
		}
	}}
}

// cutText applies a function that returns part of its text.
func cutText(e *Expr, f func(text []byte) []byte) *Expr {
	return &Expr{Text: func() TextFunc {
		of := e.Text()
		return func(r *value.Record) []byte { return f(of(r)) }
	}}
}

func textToNumber(e *Expr, to value.Type, f func(text []byte) int64) *Expr {
	return numbers(to, func() NumberFunc {
		of := e.Text()
		return func(r *value.Record) int64 { return f(of(r)) }
	})
}

// cached makes a closure for a slow function of a text, which logs repeat.
func cached[T any](e *Expr, f func(text string) T) func(*value.Record) T {
	const most = 4 << 20 // bytes
	of, known, size := e.Text(), map[string]T{}, 0
	return func(r *value.Record) T {
		text := of(r)
		result, ok := known[string(text)]
		if !ok {
			if size += 2*len(text) + 64; size > most {
				known, size = map[string]T{}, 0
			}
			kept := string(text)
			result = f(kept)
			known[kept] = result
		}
		return result
	}
}

// literally takes a dash that is written out for a dash, and not for a missing value.
func literally(e *Expr) *Expr {
	constant, ok := e.node.(*ast.StringNode)
	if !ok {
		return e
	}
	written := []byte(constant.Value)
	return text(func(*value.Record) []byte { return written })
}

// concatenate takes a missing text for an empty one.
func concatenate(a, b *Expr) *Expr {
	return &Expr{Text: func() TextFunc {
		left, right, buf := a.Text(), b.Text(), []byte(nil)
		return func(r *value.Record) []byte {
			buf = append(buf[:0], left(r)...)
			buf = append(buf, right(r)...)
			return buf
		}
	}}
}

func compilePattern(source string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%w: write it in RE2's syntax, and between backquotes if it has backslashes", err)
	}
	return pattern, nil
}

var searches = map[string]func(text, part []byte) bool{"contains": bytes.Contains, "startsWith": bytes.HasPrefix, "endsWith": bytes.HasSuffix}

func search(operator string, a, b *Expr) (*Expr, error) {
	constant, isConstant := b.node.(*ast.StringNode)
	if a.Type.Kind != value.Text || b.Type.Kind != value.Text || operator == "matches" && !isConstant {
		return nil, fmt.Errorf(`%s takes two texts: write path %[1]s "/api"`, operator)
	}
	if operator == "matches" {
		pattern, err := compilePattern(constant.Value)
		return condition(func() ConditionFunc { return cached(a, pattern.MatchString) }), err
	}
	found, sought := searches[operator], literally(b)
	return condition(func() ConditionFunc {
		left, right := a.Text(), sought.Text()
		return func(r *value.Record) bool { return found(left(r), right(r)) }
	}), nil
}

// extract gives the first group of the first match or, if there is no group, the match.
func (c *call) extract() *Expr {
	e := c.text(0)
	pattern, err := compilePattern(c.constant(1))
	c.fail(err)
	return &Expr{Text: func() TextFunc {
		return cached(e, func(text string) []byte {
			if m := pattern.FindStringSubmatch(text); m != nil {
				return []byte(m[min(1, len(m)-1)])
			}
			return nil
		})
	}}
}

func (c *call) lower() *Expr { return mapText(c.text(0), appendLower) }

func (c *call) upper() *Expr {
	return mapText(c.text(0), func(dst, text []byte) []byte { return appendCase(dst, text, unicode.ToUpper) })
}

func appendLower(dst, text []byte) []byte { return appendCase(dst, text, unicode.ToLower) }

// appendCase keeps bytes that are not UTF-8, which the library would all make one.
func appendCase(dst, text []byte, change func(rune) rune) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			dst = append(dst, text[:size]...)
		} else {
			dst = utf8.AppendRune(dst, change(r))
		}
		text = text[size:]
	}
	return dst
}

func (c *call) length() *Expr {
	return textToNumber(c.text(0), value.Integer, func(text []byte) int64 { return int64(utf8.RuneCount(text)) })
}

func (c *call) toText() *Expr {
	e := c.any(0)
	if e.Type.Kind == value.Text {
		return e
	}
	return &Expr{Text: func() TextFunc {
		of, buf := e.Number(), []byte(nil)
		return func(r *value.Record) []byte {
			n := of(r)
			if n == value.Missing {
				return nil
			}
			buf = e.Type.AppendValue(buf[:0], n)
			return buf
		}
	}}
}
