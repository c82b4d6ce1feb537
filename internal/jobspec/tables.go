package jobspec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"logmill/internal/expr"
	"logmill/internal/logformat"
	"logmill/internal/suggest"
	"logmill/internal/value"
)

const maxNameLen = 63

// names keeps the tables of a job, or the columns of a table, distinct on every database.
type names map[string]bool

func (taken names) claim(n *node) error {
	folded := strings.ToLower(n.key)
	switch {
	case !plainName.MatchString(n.key) || len(n.key) > maxNameLen:
		return n.errorf("%q cannot name a table or column: start with a letter, then use letters, digits and underscores, up to %d", n.key, maxNameLen)
	case strings.HasPrefix(folded, "logmill_") || strings.HasSuffix(folded, StateSuffix):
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
	t, shardKey := Table{Name: n.key, Existing: -1, Raw: n.get("columns").kind != null}, j.Shards.key
	read := j.readAggregate
	if t.Raw {
		read = readRaw
	}
	err := cmp.Or(
		read(n, &t, scope),
		readCondition(n.get("where"), scope, &t.Where),
		n.get("shard_key").readText(&shardKey),
		n.get("retain").readDuration(&t.Retain, time.Second),
	)
	t.TimeKey = slices.IndexFunc(t.Keys, func(key Column) bool { return key.Expr != nil && key.Expr.Grain > 0 })
	if err == nil && t.Retain > 0 && t.TimeKey < 0 {
		err = n.get("retain").errorf("retain needs a key that says how old a row is: add one such as `day: day(%s)`", cmp.Or(j.Input.Time, "time"))
	} else if err == nil && len(j.Shards.TableName(t.Name, j.Shards.Count())) > maxNameLen {
		err = n.errorf("with its shard's number, %s is longer than %d: shorten it", t.Name, maxNameLen)
	}
	if err != nil || shardKey == "" && j.Shards.Count() == 1 {
		return t, err
	}
	return t, j.findShardKey(n, &t, shardKey)
}

func (taken names) readKeys(n *node, t *Table, scope *expr.Scope) error {
	return taken.readPairs(n, "{hour: hour(time)}", func(n *node) error {
		key, err := readKey(n, scope, t.Raw)
		t.Keys = append(t.Keys, key)
		return err
	})
}

func (j *Job) readAggregate(n *node, t *Table, scope *expr.Scope) error {
	columns, merge := names{}, "add"
	if err := cmp.Or(
		n.allow("where", "keys", "measures", "merge", "shard_key", "retain", "existing_keys", "columns"),
		columns.readKeys(n.get("keys"), t, scope),
		columns.readPairs(n.get("measures"), "{hits: count()}", func(n *node) error {
			return cmp.Or(n.require("count()"), n.read(func(source string) error {
				measure, err := compileMeasure(n.key, source, scope)
				t.Measures = append(t.Measures, measure)
				return explainField(err)
			}))
		}),
		n.get("merge").readChoice(&merge, "add", "replace"),
	); err != nil {
		return err
	}
	t.Replace = merge == "replace"
	return j.readExisting(n.get("existing_keys"), t)
}

func readRaw(n *node, t *Table, scope *expr.Scope) error {
	delivery := "exactly_once"
	err := cmp.Or(
		n.allow("where", "columns", "shard_key", "retain", "delivery"),
		names{}.readKeys(n.get("columns"), t, scope),
		n.get("delivery").readChoice(&delivery, "exactly_once", "at_least_once"),
	)
	if t.AtLeastOnce = delivery == "at_least_once"; err == nil && t.AtLeastOnce && n.get("retain").kind != null {
		err = n.get("retain").errorf("a table with at_least_once is only ever appended to: remove `retain`")
	}
	return err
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
	}
	return j.document.get("shards").get("function").wrap(j.Shards.checkKey(t.Name, t.Keys[t.ShardKey]))
}

func readCondition(n *node, scope *expr.Scope, into **expr.Expr) error {
	return n.read(func(source string) (err error) {
		if *into, err = scope.Compile(source); err != nil {
			return explainField(err)
		}
		return (*into).RequireCondition()
	})
}

// flag is the type of a condition's column, which holds 1 or 0.
var flag = value.Type{Kind: value.Int, Width: 1}

// AppendKeyText makes a text safe for the table. Sqoop can load no line end, so one that it may load has none.
func (t *Table) AppendKeyText(dst, raw []byte, width int) []byte {
	if t.Existing >= 0 && bytes.ContainsAny(raw, "\r\n") {
		raw = []byte(lineEnds.Replace(string(raw)))
	}
	return value.AppendKeyText(dst, raw, width)
}

var lineEnds = strings.NewReplacer("\r", `\x0D`, "\n", `\x0A`)

// readKey reads `name: expression` or `name: {value: expression, width: n}`.
func readKey(n *node, scope *expr.Scope, raw bool) (Column, error) {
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
	case key.Type.Kind == value.Float && !raw:
		return key, n.errorf("%s: a float cannot be a key, since databases compare them loosely: write round(%s, 2), or floor()", n.key, key.Expr)
	case key.Type.Kind == value.Text:
		key.Type.Width = width
	case n.get("width").kind != null:
		return key, n.errorf("%s: only text has a width: remove it", n.key)
	case key.Type.Kind == value.Bool:
		key.Type = flag
	}
	return key, nil
}

// explainField replaces the advice to mend a name's spelling where the name is right and the format lacks it.
func explainField(err error) error {
	if unknown, ok := errors.AsType[*expr.UnknownFieldError](err); ok && logformat.IsCommonField(unknown.Name) {
		return fmt.Errorf("this format has no %s field: set `format` to the server's own LogFormat or log_format string, or use one of: %s",
			unknown.Name, strings.Join(unknown.Known, ", "))
	}
	return err
}
