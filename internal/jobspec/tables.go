package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"logmill/internal/aggregate"
	"logmill/internal/expr"
	"logmill/internal/logformat"
	"logmill/internal/suggest"
	"logmill/internal/value"
)

// A table's name is also a directory's, and Hadoop hides those that start with an underscore.
var sqlName = regexp.MustCompile(`^\pL[\pL\pN_]*$`)

const maxNameLen = 63

// names keeps the tables of a job, or the columns of a table, distinct on every database.
type names map[string]bool

func (taken names) claim(n *node) error {
	folded := strings.ToLower(n.key)
	switch {
	case !sqlName.MatchString(n.key) || len(n.key) > maxNameLen:
		return n.errorf("%q cannot name a table or column: start with a letter, then use letters, digits and underscores, up to %d", n.key, maxNameLen)
	case strings.HasPrefix(folded, "logmill_") || strings.HasSuffix(folded, "__state"):
		return n.errorf("names like %q are kept for logmill's own tables and columns: choose another", n.key)
	case taken[folded]:
		return n.errorf("the name %q is used twice (databases ignore its case): rename one", n.key)
	}
	taken[folded] = true
	return nil
}

// readPairs passes each entry of a mapping of named things to read.
func (taken names) readPairs(n *node, example string, read func(*node) error) error {
	if err := n.require(example); err != nil {
		return err
	}
	if n.kind != mapping {
		return n.errorf("%s must give each a name: write `%s: %s`", n.key, n.key, example)
	}
	for _, child := range n.children {
		if err := cmp.Or(taken.claim(child), read(child)); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) readTables(n *node, scope *expr.Scope) error {
	if len(n.children) > MaxTables {
		return n.errorf("a job can have at most %d tables: split it", MaxTables)
	}
	return names{}.readPairs(n, "{hourly: {keys: {hour: hour(time)}, measures: {hits: count()}}}", func(n *node) error {
		table, err := j.readTable(n, scope)
		j.Tables = append(j.Tables, table)
		return err
	})
}

func (j *Job) readTable(n *node, scope *expr.Scope) (Table, error) {
	t, columns, merge, shardKey := Table{Name: n.key}, names{}, "add", j.Shards.key
	err := cmp.Or(
		n.allow("where", "keys", "measures", "merge", "shard_key", "retain"),
		readCondition(n.get("where"), scope, &t.Where),
		columns.readPairs(n.get("keys"), "{hour: hour(time)}", func(n *node) error {
			key, err := readKey(n, scope)
			t.Keys = append(t.Keys, key)
			return err
		}),
		columns.readPairs(n.get("measures"), "{hits: count()}", func(n *node) error {
			return cmp.Or(n.require("count()"), n.read(func(source string) error {
				measure, err := compileMeasure(source, scope)
				measure.Name = n.key
				t.Measures = append(t.Measures, measure)
				return explainField(err)
			}))
		}),
		n.get("merge").readChoice(&merge, "add", "replace"),
		n.get("shard_key").readText(&shardKey),
		n.get("retain").readDuration(&t.Retain, time.Second),
	)
	t.Replace = merge == "replace"
	t.TimeKey = slices.IndexFunc(t.Keys, func(key Column) bool { return key.Expr != nil && key.Expr.Grain > 0 })
	if err == nil && t.Retain > 0 && t.TimeKey < 0 {
		err = n.get("retain").errorf("retain needs a key that says how old a row is: add one such as `day: day(%s)`", cmp.Or(j.Input.Time, "time"))
	}
	if err != nil || shardKey == "" && j.Shards.Count() == 1 {
		return t, err
	}
	return t, j.findShardKey(n, &t, shardKey)
}

func (j *Job) findShardKey(n *node, t *Table, name string) error {
	var keys []string
	for _, key := range t.Keys {
		keys = append(keys, key.Name)
	}
	switch t.ShardKey = slices.Index(keys, name); {
	case name == "":
		return n.errorf("nothing says which shard a row of %s goes to: add `key` under shards, naming one of: %s", t.Name, strings.Join(keys, ", "))
	case t.ShardKey < 0:
		return n.get("shard_key").errorf("the shard key %q is not a key of %s: add it to keys, or set shard_key; %s", name, t.Name, suggest.Among(name, keys))
	case j.Shards.functionName == "modulo" && t.Keys[t.ShardKey].Type.Kind != value.Int:
		return j.document.get("shards").get("function").errorf("modulo needs an integer, but %s.%s is %s: use crc32", t.Name, name, t.Keys[t.ShardKey].Type.Kind)
	}
	return nil
}

func readCondition(n *node, scope *expr.Scope, into **expr.Expr) error {
	return n.read(func(source string) (err error) {
		if *into, err = scope.Compile(source); err != nil {
			return explainField(err)
		}
		return (*into).RequireCondition()
	})
}

// readKey reads `name: expression` or `name: {value: expression, width: n}`.
func readKey(n *node, scope *expr.Scope) (Column, error) {
	key, source, width := Column{Name: n.key}, n, value.DefaultWidth
	if n.kind == mapping {
		source = n.get("value")
		if err := cmp.Or(n.allow("value", "width"), n.get("width").readInt(&width, value.MinWidth, value.MaxWidth)); err != nil {
			return key, err
		}
	}
	err := cmp.Or(source.require("path"), source.read(func(text string) (err error) {
		key.Expr, err = scope.Compile(text)
		return explainField(err)
	}))
	if err != nil {
		return key, err
	}
	switch key.Type = key.Expr.Type; {
	case key.Type.Kind == value.Bool:
		return key, n.errorf("%s: a condition cannot be a key: move it to `where`", n.key)
	case key.Type.Kind == value.Text:
		key.Type.Width = width
	case n.get("width").kind != null:
		return key, n.errorf("%s: only text has a width: remove it", n.key)
	}
	return key, nil
}

func compileMeasure(source string, scope *expr.Scope) (Measure, error) {
	name, arguments, err := scope.CompileCall(source)
	m := Measure{Column: Column{Type: value.Integer}, Counts: name == "count"}
	if len(arguments) > 0 {
		m.Expr = arguments[0]
	}
	op, known := map[string]aggregate.Op{"count": aggregate.Sum, "sum": aggregate.Sum, "min": aggregate.Min, "max": aggregate.Max}[name]
	switch m.Op = op; {
	case err != nil:
		return m, err
	case name == "":
		return m, fmt.Errorf("`%s` is not a measure: write count(), sum(field), min(field) or max(field)", source)
	case !known:
		return m, fmt.Errorf("unknown measure %q: %s", name, suggest.Among(name, []string{"count", "sum", "min", "max"}))
	case len(arguments) > 1 || m.Expr == nil && !m.Counts:
		return m, fmt.Errorf("%s takes one field: write %[1]s(bytes)", name)
	case m.Counts:
	case m.Expr.Number == nil || op == aggregate.Sum && !m.Expr.Type.Numeric():
		return m, fmt.Errorf("%s cannot take `%s`, which is %s: give it a number, or use count", name, m.Expr, m.Expr.Type.Kind)
	case op != aggregate.Sum || m.Expr.Type.Kind == value.Decimal:
		m.Type = m.Expr.Type
	}
	return m, nil
}

// explainField replaces the advice to mend a name's spelling where the name is right and the format lacks it.
func explainField(err error) error {
	if unknown, ok := errors.AsType[*expr.UnknownFieldError](err); ok && logformat.IsCommonField(unknown.Name) {
		return fmt.Errorf("this format has no %s field: set `format` to the server's own LogFormat or log_format string, or use one of: %s",
			unknown.Name, strings.Join(unknown.Known, ", "))
	}
	return err
}
