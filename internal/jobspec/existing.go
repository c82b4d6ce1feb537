package jobspec

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"logmill/internal/events"
	"logmill/internal/lookup"
	"logmill/internal/value"
)

// readExisting reads `existing_keys`: a path, a query, or a mapping that gives either.
func (j *Job) readExisting(n *node, t *Table) error {
	if n.kind == null {
		return nil
	} else if !t.Replace {
		return n.errorf("existing_keys parts rows into inserts and updates, and an update overwrites: add `merge: replace`")
	}
	if n.kind == scalar {
		only := *n
		if only.key = "path"; strings.HasPrefix(strings.ToLower(n.text), "select ") {
			only.key = "query"
		}
		n = &node{kind: mapping, key: n.key, line: n.line, children: []*node{&only}}
	}
	spec := &lookup.Spec{Name: "the existing keys of " + t.Name, Existing: t.Name, Zone: time.UTC, Duplicates: lookup.First}
	if err := cmp.Or(n.allow(append([]string{"path", "format", "query", "columns"}, textKeys...)...), j.readSource(n, spec)); err != nil {
		return err
	}
	var columns []string
	err := n.get("columns").readEach(func(name string) error {
		columns = append(columns, name)
		return nil
	})
	for _, key := range t.Keys {
		if n.get("columns").kind == null {
			columns = append(columns, key.Name)
		} else if !slices.Contains(columns, key.Name) {
			return n.get("columns").errorf("columns lacks the key %s: add it", key.Name)
		}
		spec.Key = append(spec.Key, slices.Index(columns, key.Name))
	}
	for _, name := range columns {
		spec.Format.Declared = append(spec.Format.Declared, events.Field{Name: name})
	}
	for i, key := range t.Keys {
		if key.Type.Kind == value.Decimal {
			key.Type.Width = value.MaxDigits - 1
		}
		spec.Format.Declared[spec.Key[i]].Type = key.Type
	}
	t.Existing, j.Lookups = len(j.Lookups), append(j.Lookups, spec)
	return err
}
