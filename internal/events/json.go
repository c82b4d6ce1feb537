package events

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"logmill/internal/logformat"
)

const maxDepth = 1000

// A jsonParser goes over a line once. It checks the structure of all of it, so that a line that is cut short
// is rejected, but decodes only the wanted values. Unlike a library, it takes nginx's \xHH.
type jsonParser struct {
	root      member
	wanted    []*converter
	line      []byte
	unescaped []byte
	// plain says that the line has no backslash.
	plain    bool
	template template
	// A line has one of these if it is rejected.
	failedAt int
	failure  error
}

// A member is a key that is wanted, or that leads to some that are.
type member struct {
	name    string
	field   *converter
	members []member
}

func newJSONParser(wanted []*converter) *jsonParser {
	p := &jsonParser{wanted: wanted}
	for _, c := range wanted {
		p.root.add(c.Name, c, strings.Count(c.Name, ".") < 8)
	}
	return p
}

// add makes way for a dotted name. If asked, it takes each dot both for a step and for part of a key.
func (m *member) add(name string, c *converter, bothWays bool) {
	for end := 1; end <= len(name); end++ {
		if end < len(name) && name[end] != '.' {
			continue
		}
		i := slices.IndexFunc(m.members, func(child member) bool { return child.name == name[:end] })
		if i < 0 {
			i, m.members = len(m.members), append(m.members, member{name: name[:end]})
		}
		if end == len(name) {
			m.members[i].field = c
		} else if m.members[i].add(name[end+1:], c, bothWays); !bothWays {
			return
		}
	}
}

func (p *jsonParser) parse(line []byte) verdict {
	p.line, p.plain = line, bytes.IndexByte(line, '\\') < 0
	if p.reset(); !p.follow() && !p.readAfresh() || p.failure != nil {
		return rejected
	}
	return parsed
}

func (p *jsonParser) reset() {
	for _, c := range p.wanted {
		c.clear()
	}
	p.unescaped, p.failure = p.unescaped[:0], nil
}

func (p *jsonParser) readAfresh() bool {
	p.reset()
	line, at := p.line, skipSpace(p.line, 0)
	if at == len(line) || line[at] != '{' {
		return p.fail(at) >= 0
	}
	p.template.missed()
	if at = p.object(at+1, &p.root, 0); at >= 0 && skipSpace(line, at) < len(line) {
		at = p.fail(at)
	}
	if at >= 0 && p.template.learning {
		p.template.learn(line, len(line), nil, 0)
	}
	p.template.learning = false
	return at >= 0
}

func (p *jsonParser) fail(at int) int {
	p.failedAt, p.failure = at, nil
	return -1
}

func (p *jsonParser) reason() string {
	if p.failure != nil {
		return p.failure.Error()
	} else if p.failedAt >= len(p.line) {
		return "the JSON object is cut short"
	}
	return fmt.Sprintf("column %d: it is not one JSON object", p.failedAt+1)
}

func skipSpace(line []byte, at int) int {
	for at < len(line) && line[at] <= ' ' {
		at++
	}
	return at
}

// endOfString returns the place of the quote that ends a string, which is len(line) or more if there is none.
func (p *jsonParser) endOfString(at int) (end int, escaped bool) {
	line := p.line
	n := bytes.IndexByte(line[at:], '"')
	if n < 0 {
		return len(line), false
	} else if p.plain || bytes.IndexByte(line[at:at+n], '\\') < 0 {
		return at + n, false
	}
	for ; at < len(line) && line[at] != '"'; at++ {
		if line[at] == '\\' {
			at++
		}
	}
	return at, true
}

func (p *jsonParser) unescape(text []byte) []byte {
	start := len(p.unescaped)
	p.unescaped = logformat.AppendUnescaped(p.unescaped, text)
	return p.unescaped[start:]
}

// nobody stands for the members that are not wanted.
var nobody member

// object starts after its brace. Like value and array, it returns the place after its end, or -1.
func (p *jsonParser) object(at int, parent *member, depth int) int {
	line := p.line
	if at = skipSpace(line, at); at < len(line) && line[at] == '}' {
		return at + 1
	}
	for {
		if at >= len(line) || line[at] != '"' {
			return p.fail(at)
		}
		end, escaped := p.endOfString(at + 1)
		colon := skipSpace(line, end+1)
		if colon >= len(line) || line[colon] != ':' {
			return p.fail(colon)
		}
		key, m := line[at+1:end], &nobody
		if escaped {
			key = p.unescape(key)
		}
		for i := range parent.members {
			if name := parent.members[i].name; len(name) == len(key) && name[0] == key[0] && name == string(key) {
				m = &parent.members[i]
				break
			}
		}
		if at = skipSpace(line, colon+1); p.template.learning {
			at = p.learnValue(at, m, depth)
		} else {
			at = p.value(at, m, depth)
		}
		if at < 0 {
			return at
		}
		if at = skipSpace(line, at); at < len(line) && line[at] == '}' {
			return at + 1
		} else if at >= len(line) || line[at] != ',' {
			return p.fail(at)
		}
		at = skipSpace(line, at+1)
	}
}

func (p *jsonParser) array(at, depth int) int {
	line := p.line
	if at = skipSpace(line, at); at < len(line) && line[at] == ']' {
		return at + 1
	}
	for {
		if at = p.value(at, &nobody, depth); at < 0 {
			return at
		}
		if at = skipSpace(line, at); at < len(line) && line[at] == ']' {
			return at + 1
		} else if at >= len(line) || line[at] != ',' {
			return p.fail(at)
		}
		at = skipSpace(line, at+1)
	}
}

// inWord holds the bytes of a number, true, false or null.
var inWord = func() (table [256]bool) {
	for _, c := range "0123456789+-.eEtrufalsn" + "NIiy" { // Python also writes NaN and Infinity
		table[c] = true
	}
	return table
}()

func (p *jsonParser) value(at int, m *member, depth int) (end int) {
	line := p.line
	if at >= len(line) || depth > maxDepth {
		return p.fail(at)
	}
	var text []byte
	switch line[at] {
	case '"':
		quote, escaped := p.endOfString(at + 1)
		if quote >= len(line) {
			return p.fail(quote)
		}
		if end, text = quote+1, line[at+1:quote]; escaped && m.field != nil {
			text = p.unescape(text)
		}
	case '{':
		end = p.object(at+1, m, depth+1)
		text = line[at:max(at, end)]
	case '[':
		end = p.array(at+1, depth+1)
		text = line[at:max(at, end)]
	default:
		for end = at; end < len(line) && inWord[line[end]]; {
			end++
		}
		if end == at {
			return p.fail(at)
		} else if line[at] != 'n' {
			text = line[at:end]
		}
	}
	if m.field != nil && end >= 0 {
		if err := m.field.set(text); err != nil {
			p.failure = err
		}
	}
	return end
}
