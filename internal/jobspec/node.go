package jobspec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"logmill/internal/suggest"
)

// maxNodes bounds a document with its aliases written out.
const maxNodes = 1 << 20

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

// wrap places err, if there is one, at the node.
func (n *node) wrap(err error) error {
	if err == nil {
		return nil
	}
	return n.errorf("%s: %v", n.key, err)
}

func parseYAML(source []byte) (*node, error) {
	file, err := parser.ParseBytes(source, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		// The library's own text quotes the lines around, which may hold a password.
		return nil, &Error{Line: syntax.GetToken().Position.Line, Message: syntax.GetMessage() +
			": indent with spaces, and put a value that starts with punctuation or holds ': ' in single quotes"}
	} else if err != nil {
		return nil, err
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil })
	if len(documents) != 1 {
		return nil, &Error{Line: 1, Message: "a job file holds one job, with name, input, state, shards and tables"}
	}
	c := converter{anchors: map[string]ast.Node{}}
	root, err := c.convert(documents[0].Body)
	if err == nil {
		root.key, root.line = "the job", 1
	}
	return root, err
}

type converter struct {
	anchors map[string]ast.Node
	nodes   int
}

func (c *converter) convert(from ast.Node) (*node, error) {
	n := &node{line: from.GetToken().Position.Line}
	if c.nodes++; c.nodes > maxNodes {
		return nil, n.errorf("the aliases expand to over %d values: write fewer", maxNodes)
	}
	switch v := from.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		delete(c.anchors, v.Name.String()) // so that it cannot hold itself
		defer func() { c.anchors[v.Name.String()] = v.Value }()
		return c.convert(v.Value)
	case *ast.AliasNode:
		if target, ok := c.anchors[v.Value.String()]; ok {
			return c.convert(target)
		}
		return nil, n.errorf("no anchor is called %s: put a value that starts with * in quotes", v.Value)
	case *ast.TagNode:
		return nil, n.errorf("YAML takes a leading ! for a tag: put the value in single quotes")
	case *ast.LiteralNode:
		n.kind, n.text = scalar, v.Value.Value
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range v.Values {
			child, err := c.convert(item)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, child)
		}
	case *ast.MappingNode:
		n.kind = mapping
		return n, c.addPairs(n, v.Values)
	default:
		n.kind, n.text = scalar, from.GetToken().Value
	}
	return n, nil
}

func (c *converter) addPairs(n *node, pairs []*ast.MappingValueNode) error {
	for _, pair := range pairs {
		child, err := c.convert(pair.Value)
		if err != nil {
			return err
		}
		child.key, child.line = pair.Key.GetToken().Value, pair.Key.GetToken().Position.Line
		added := []*node{child}
		if pair.Key.IsMergeKey() && child.kind == mapping {
			added = child.children
		}
		for _, a := range added {
			if i := slices.IndexFunc(n.children, func(old *node) bool { return old.key == a.key }); i < 0 {
				n.children = append(n.children, a)
			} else if a == child { // the parser refuses repeated keys, so this overrides a merged one
				n.children[i] = a
			}
		}
	}
	return nil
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
