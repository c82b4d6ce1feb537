package jobspec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"logmill/internal/suggest"
)

type nodeKind uint8

const (
	null nodeKind = iota
	scalar
	list
	mapping
)

// A node is a YAML value that knows its key and its line. Anchors are resolved, and mappings keep their order.
type node struct {
	kind     nodeKind
	key      string
	line     int
	text     string
	children []*node
}

// An Error is a fault at a line of a job file.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

func (n *node) errorf(format string, args ...any) error {
	return &Error{Line: n.line, Message: fmt.Sprintf(format, args...)}
}

// wrap places err, if there is one and it has no place yet, at the node.
func (n *node) wrap(err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	return n.errorf("%s: %v", n.key, err)
}

// get returns the value of a key. An absent one is null, at its parent's line.
func (n *node) get(key string) *node {
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return &node{key: key, line: n.line}
}

// allow checks that the node is a mapping with no keys but these, or null.
func (n *node) allow(keys ...string) error {
	if n.kind != mapping && n.kind != null {
		return n.errorf("%s must hold `key: value` lines, from: %s", n.key, strings.Join(keys, ", "))
	}
	for _, child := range n.children {
		if !slices.Contains(keys, child.key) {
			name, _, _ := strings.Cut(child.key, ":") // a URL that lost its dash may hold a password
			return child.errorf("unknown key %q in %s: %s", name, n.key, suggest.Among(name, keys))
		}
	}
	return nil
}

// read passes a single value to parse, unless it is null.
func (n *node) read(parse func(text string) error) error {
	switch n.kind {
	case null:
		return nil
	case scalar:
		return n.wrap(parse(n.text))
	}
	return n.errorf("%s takes a single value: if it starts with [ or {, or holds ': ', put it in single quotes", n.key)
}

func (n *node) readText(into *string) error {
	return n.read(func(text string) error {
		*into = text
		return nil
	})
}

func (n *node) readInt64(into *int64, least int64) error {
	return n.read(func(text string) (err error) {
		base := 10
		if strings.HasPrefix(text, "0x") {
			base = 0
		}
		if *into, err = strconv.ParseInt(text, base, 64); err != nil || *into < least {
			return fmt.Errorf("write a whole number from %d up", least)
		}
		return nil
	})
}

func (n *node) readInt(into *int, least, most int) error {
	return n.read(func(text string) (err error) {
		if *into, err = strconv.Atoi(text); err != nil || *into < least || *into > most {
			return fmt.Errorf("write a whole number from %d to %d", least, most)
		}
		return nil
	})
}

func (n *node) readChoice(into *string, choices ...string) error {
	return n.read(func(text string) error {
		if *into = text; !slices.Contains(choices, text) {
			return fmt.Errorf("%q is unknown: %s", text, suggest.Among(text, choices))
		}
		return nil
	})
}

// readEach passes each value of a list, or a single value, to parse.
func (n *node) readEach(parse func(text string) error) error {
	if n.kind != list {
		return n.read(parse)
	}
	for _, item := range n.children {
		if item.key = n.key; item.kind == null {
			return item.errorf("%s has an empty item: fill it in or remove it", n.key)
		}
		if err := item.read(parse); err != nil {
			return err
		}
	}
	return nil
}

// require refuses a null node, showing an example.
func (n *node) require(example string) error {
	if n.kind == null || n.kind != scalar && len(n.children) == 0 {
		return n.errorf("%s is missing: add `%s: %s`", n.key, n.key, example)
	}
	return nil
}
