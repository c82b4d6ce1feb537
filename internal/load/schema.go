package load

import (
	"fmt"
	"slices"

	"logmill/internal/aggregate"
	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/value"
)

var digestColumn = dialect.Column{Name: dialect.DigestColumn, Type: value.Type{Kind: value.Text, Width: 32}}

// columnsOf returns the columns of a table's rows: its keys, its measures, then the states of those that need one.
func columnsOf(t *jobspec.Table) (columns []dialect.Column) {
	for _, key := range t.Keys {
		columns = append(columns, dialect.Column{Name: key.Name, Type: key.Type, Nullable: t.Raw})
	}
	var states []dialect.Column
	for _, m := range t.Measures {
		columns = append(columns, dialect.Column{Name: m.Name, Type: m.Type, Nullable: merges[m.Function] != dialect.Add})
		if m.Stateful() {
			states = append(states, dialect.Column{Name: m.Name + jobspec.StateSuffix, Nullable: true})
		}
	}
	return append(columns, states...)
}

// design returns the table that logmill would make, under a name.
func design(d dialect.Dialect, t *jobspec.Table, name string) *dialect.Table {
	columns := columnsOf(t)
	if t.Raw {
		return newTable(d, name, columns, nil)
	}
	primary := slices.Clone(columns[:len(t.Keys)])
	if !d.KeyFits(primary) {
		// The leading keys that fit keep rows in order, and the digest tells the rest apart.
		for primary = append(primary, digestColumn); !d.KeyFits(primary); {
			primary = slices.Delete(primary, len(primary)-2, len(primary)-1)
		}
		columns = append(columns, digestColumn)
	}
	return newTable(d, name, columns, primary)
}

// newTable spells a table's names as the database would if they were not quoted.
func newTable(d dialect.Dialect, name string, columns, primary []dialect.Column) *dialect.Table {
	t := &dialect.Table{Name: d.Fold(name)}
	if primary != nil {
		t.Unique = []dialect.Index{{Primary: true}}
	}
	for _, c := range columns {
		c.Name = d.Fold(c.Name)
		t.Columns = append(t.Columns, c)
	}
	for _, c := range primary {
		t.Unique[0].Columns = append(t.Unique[0].Columns, d.Fold(c.Name))
	}
	return t
}

// ownNames lists, for a statement, names that newTable has spelt.
func ownNames(db *database.DB, names ...string) string {
	var folded []string
	for _, name := range names {
		folded = append(folded, db.Fold(name))
	}
	return dialect.List(db, folded)
}

// A RefusalError reports a database that must be changed, or a job that must be, before anything is loaded.
type RefusalError struct{ Reason string }

func (e *RefusalError) Error() string { return e.Reason }

func refuse(format string, args ...any) error { return &RefusalError{fmt.Sprintf(format, args...)} }

// merges has the functions that the database merges. The loader merges the others, and the database sets them.
var merges = map[aggregate.Function]dialect.Merge{
	aggregate.Count: dialect.Add, aggregate.Total: dialect.Add, aggregate.Least: dialect.Least, aggregate.Greatest: dialect.Greatest,
}
