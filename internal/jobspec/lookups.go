package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"logmill/internal/events"
	"logmill/internal/expr"
	"logmill/internal/lookup"
	"logmill/internal/suggest"
	"logmill/internal/value"
)

// A Requirement leaves out the lines that find no row in a lookup: as rejects, or else as filtered.
type Requirement struct {
	Name   string
	Row    *expr.Expr
	Reject bool
}

// joined is a lookup while the job is read.
type joined struct {
	*lookup.Spec
	node *node
	// index is its place among the job's, once something uses it, and else -1.
	index   int
	missing string
	row     *expr.Expr
}

func (l *joined) has(field string) bool {
	_, ok := l.Format.Fields()[field]
	return ok
}

func (l *joined) field(name string) (value.Field, error) {
	field, ok := l.Format.Fields()[name]
	if !ok {
		return field, fmt.Errorf("the lookup %s has no field %q: %s", l.Name, name, suggest.Among(name, slices.Sorted(maps.Keys(l.Format.Fields()))))
	}
	return field, nil
}

var sourceKeys = append([]string{"path", "format", "query", "connect", "username", "password_file"}, textKeys...)

// readSource reads where rows come from. Avro and Parquet are known by their content.
func (j *Job) readSource(n *node, spec *lookup.Spec) error {
	kind := string(events.CSV)
	if strings.Contains(n.get("path").text, ".tsv") {
		kind = string(events.TSV)
	}
	err := cmp.Or(
		j.readPath(n.get("path"), &spec.Path),
		n.get("format").readChoice(&kind, "csv", "tsv", "json", "avro", "parquet"),
		n.get("query").readText(&spec.Query), n.get("connect").readText(&spec.Connect),
		n.get("username").readText(&spec.Username), j.readPath(n.get("password_file"), &spec.PasswordFile),
	)
	if spec.Format = (&events.Format{Kind: events.Kind(kind)}); err == nil && (spec.Path == "") == (spec.Query == "") {
		err = n.errorf("%s needs either `path` or `query`", n.key)
	}
	return cmp.Or(err, readText(n, spec.Format))
}

func (r *resolver) readLookup(n *node) error {
	l := &joined{Spec: &lookup.Spec{Name: n.key, Zone: r.job.Zone, Ranged: n.get("range").kind != null}, node: n, index: -1, missing: "keep"}
	key, duplicates := n.get("key"), string(lookup.Refuse)
	if l.Ranged {
		key = n.get("range")
	}
	if err := cmp.Or(
		n.allow(append([]string{"fields", "key", "range", "match", "missing", "duplicates"}, sourceKeys...)...),
		r.job.readSource(n, l.Spec), readFields(n.get("fields"), l.Format), key.require("customer"),
		n.get("missing").readChoice(&l.missing, "keep", "drop", "reject"), n.get("duplicates").readChoice(&duplicates, "refuse", "first", "last"),
	); err != nil {
		return err
	}
	if l.Query != "" {
		if l.Zone = time.UTC; l.Connect == "" {
			return n.get("connect").require("jdbc:mysql://host/database")
		}
	}
	l.Duplicates, r.lookups[n.key] = lookup.Rule(duplicates), l
	for _, field := range l.Format.Declared {
		r.scope.Names = append(r.scope.Names, n.key+"."+field.Name)
	}
	err := key.readEach(func(name string) error {
		field, err := l.field(name)
		l.Key = append(l.Key, field.Slot)
		return err
	})
	if err == nil && l.Ranged && (n.get("key").kind != null || len(l.Key) > 2 || len(l.Key) == 1 && l.keyType(0).Kind != value.Text) {
		err = key.errorf("range takes the place of key, and names a text field of networks, or two fields: [first, last]")
	}
	return err
}

func (l *joined) keyType(i int) value.Type { return l.Format.Declared[l.Key[i]].Type }

// use gives a lookup its place among the job's.
func (r *resolver) use(l *joined) int {
	if l.index < 0 {
		l.index, r.job.Lookups = len(r.job.Lookups), append(r.job.Lookups, l.Spec)
	}
	return l.index
}

// keep returns where a field will lie in a lookup's rows.
func (l *joined) keep(name string) (value.Field, error) {
	field, err := l.field(name)
	if !slices.Contains(l.Values, field.Slot) {
		l.Values = append(l.Values, field.Slot)
	}
	field.Slot = slices.Index(l.Values, field.Slot)
	return field, err
}

func (r *resolver) column(l *joined, name string) (*expr.Expr, error) {
	row, err := r.row(l)
	if err != nil {
		return nil, err
	}
	field, err := l.keep(name)
	return expr.Column(row, field), err
}

func (r *resolver) row(l *joined) (*expr.Expr, error) {
	if l.row != nil {
		return l.row, nil
	}
	r.open[l.Name+"."] = true
	defer delete(r.open, l.Name+".")
	n, rule := l.node.get("match"), fmt.Sprint(l.Name, " ", l.Ranged, " ", l.Duplicates)
	var match []*expr.Expr
	if err := cmp.Or(n.require("client"), n.readEach(func(source string) error {
		e, err := r.scope.Compile(source)
		match = append(match, e)
		return explainField(err)
	})); err != nil {
		return nil, err
	}
	for _, slot := range l.Key {
		rule += " " + l.Format.Declared[slot].Name
	}
	if err := l.fit(match); err != nil {
		return nil, n.wrap(err)
	}
	l.row = r.scope.Join(r.use(l), match, rule)
	return l.row, nil
}

func (l *joined) fit(match []*expr.Expr) error {
	if l.Ranged {
		if len(match) != 1 || match[0].Type.Kind != value.Text {
			return errors.New("a range is matched by one address, as text")
		}
		return nil
	}
	if len(match) != len(l.Key) {
		return fmt.Errorf("give one expression for each of the %d fields of the key", len(l.Key))
	}
	for i, e := range match {
		if want := l.keyType(i); e.Type.Kind != want.Kind || want.Kind == value.Decimal && e.Type.Scale != want.Scale {
			return fmt.Errorf("`%s` is %s, and the key is %s: declare both alike, or convert with int() or text()", e, e.Type.Kind, want.Kind)
		}
	}
	return nil
}

func (r *resolver) require(l *joined) error {
	if l.missing == "keep" {
		return nil
	}
	row, err := r.row(l)
	r.job.Required = append(r.job.Required, Requirement{l.Name, row, l.missing == "reject"})
	return err
}
