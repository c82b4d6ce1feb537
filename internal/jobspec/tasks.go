package jobspec

import (
	"regexp"
	"slices"
	"strconv"
)

var credentials = regexp.MustCompile(`(?i)pass|pwd|secret|@`)

// HoldsPassword reports whether one of the job's URLs may carry a password.
func (j *Job) HoldsPassword() bool {
	return slices.ContainsFunc(j.Shards.Connect, credentials.MatchString)
}

// ForTasks returns a job file with the same plan, but no comments and no word of the databases beyond their number.
func (j *Job) ForTasks() []byte {
	return append(j.document.appendFlow(nil), '\n')
}

func (n *node) appendFlow(dst []byte) []byte {
	switch n.kind {
	case null:
		return append(dst, "null"...)
	case scalar:
		return strconv.AppendQuote(dst, n.text)
	}
	brackets := "[]"
	if n.kind == mapping {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, child := range n.children {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if n.kind == mapping {
			dst = append(strconv.AppendQuote(dst, child.key), ": "...)
		}
		if n.key == "shards" && child.key == "connect" && child.kind != null {
			child = &node{kind: list, children: slices.Repeat([]*node{{kind: scalar, text: "jdbc:"}}, max(1, len(child.children)))}
		}
		dst = child.appendFlow(dst)
	}
	return append(dst, brackets[1])
}
