package jobspec

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxNodes bounds a document with its aliases written out.
const maxNodes = 1 << 20

var yamlError = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`)

func parseYAML(source []byte) (*node, error) {
	var document, another yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&another)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		m := yamlError.FindStringSubmatch(err.Error())
		line, _ := strconv.Atoi(m[1])
		return nil, &Error{Line: max(1, line), Message: m[2] +
			": here or just below, indent with spaces, and put a value that starts with punctuation or holds ': ' in single quotes"}
	}
	if document.IsZero() || !another.IsZero() && another.Content[0].Tag != "!!null" {
		return nil, &Error{Line: max(1, another.Line), Message: "a job file holds one job, with name, input, state, shards and tables"}
	}
	c := converter{lines: strings.Split(string(source), "\n"), open: map[*yaml.Node]bool{}}
	root, err := c.convert(document.Content[0])
	if err == nil {
		root.key, root.line = "the job", 1
	}
	return root, err
}

type converter struct {
	lines []string
	nodes int
	open  map[*yaml.Node]bool // those that are being converted
}

func (c *converter) convert(from *yaml.Node) (*node, error) {
	n := &node{line: from.Line, text: from.Value}
	if c.nodes++; c.nodes > maxNodes || c.open[from] {
		return nil, n.errorf("an alias holds itself, or expands to over %d values: write it out", maxNodes)
	}
	c.open[from] = true
	defer delete(c.open, from)
	switch {
	case c.tagged(from):
		return nil, n.errorf("YAML takes a leading ! for a tag: put the value in single quotes")
	case from.Kind == yaml.AliasNode:
		return c.convert(from.Alias)
	case from.Kind == yaml.MappingNode:
		n.kind = mapping
		return n, c.addPairs(n, from.Content)
	case from.Kind == yaml.SequenceNode:
		n.kind = list
		for _, item := range from.Content {
			child, err := c.convert(item)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, child)
		}
	case from.Tag != "!!null":
		n.kind = scalar
	}
	return n, nil
}

func (c *converter) addPairs(n *node, pairs []*yaml.Node) error {
	written := map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		child, err := c.convert(pair[1])
		if err != nil {
			return err
		}
		if child.key, child.line = pair[0].Value, pair[0].Line; written[child.key] {
			return child.errorf("%s is given twice: remove one", child.key)
		}
		written[child.key] = true
		added := []*node{child}
		if pair[0].Tag == "!!merge" && child.kind == mapping {
			added = child.children
		}
		for _, a := range added {
			if i := slices.IndexFunc(n.children, func(old *node) bool { return old.key == a.key }); i < 0 {
				n.children = append(n.children, a)
			} else if a == child { // it overrides a merged one
				n.children[i] = a
			}
		}
	}
	return nil
}

// tagged also sees a lone !, which the library drops without a trace, turning a condition into its opposite.
func (c *converter) tagged(n *yaml.Node) bool {
	if n.Kind == yaml.ScalarNode && n.Line <= len(c.lines) {
		column := 0
		for _, r := range c.lines[n.Line-1] {
			if column++; column == n.Column && r == '!' {
				return true
			} else if column >= n.Column {
				break
			}
		}
	}
	return n.Style&yaml.TaggedStyle != 0
}
