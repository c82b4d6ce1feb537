package jobspec

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

var credentials = regexp.MustCompile(`(?i)pass|pwd|secret|@`)

// HoldsPassword reports whether one of the job's URLs may carry a password.
func (j *Job) HoldsPassword() bool {
	return slices.ContainsFunc(j.Shards.Connect, credentials.MatchString) ||
		slices.ContainsFunc(j.document.get("lookups").children, func(n *node) bool { return credentials.MatchString(n.get("connect").text) })
}

// ForTasks returns a job file with the same plan, but no comments and no word of the databases beyond their number.
func (j *Job) ForTasks() []byte {
	bare, blank := j.document, &node{key: "connect", kind: scalar, text: "jdbc:"}
	if len(j.Shards.Connect) > 0 {
		bare = bare.with(bare.get("shards").with(&node{key: "connect", kind: list, children: slices.Repeat([]*node{blank}, len(j.Shards.Connect))}))
	}
	for _, lookup := range j.document.get("lookups").children {
		if lookup.get("connect").kind != null {
			bare = bare.with(bare.get("lookups").with(lookup.with(blank)))
		}
	}
	return bare.encode()
}

// Portable returns a job file without comments that means the same wherever it lies.
func (j *Job) Portable() []byte {
	return j.document.with(&node{key: "directory", kind: scalar, text: j.dir}).encode()
}

// with returns a copy of a mapping, with an entry replaced or added.
func (n *node) with(entry *node) *node {
	changed := *n
	changed.children = slices.Clone(n.children)
	if i := slices.IndexFunc(n.children, func(old *node) bool { return old.key == entry.key }); i >= 0 {
		changed.children[i] = entry
	} else {
		changed.children = append(changed.children, entry)
	}
	return &changed
}

func (n *node) encode() []byte {
	text, _ := yaml.Marshal(n.toYAML()) // it was read from YAML
	return text
}

func (n *node) toYAML() *yaml.Node {
	switch n.kind {
	case null:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: n.text}
	case scalar:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: n.text}
	}
	converted := &yaml.Node{Kind: yaml.SequenceNode}
	for _, child := range n.children {
		if n.kind == mapping {
			converted.Kind, converted.Content = yaml.MappingNode, append(converted.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: child.key})
		}
		converted.Content = append(converted.Content, child.toYAML())
	}
	return converted
}
