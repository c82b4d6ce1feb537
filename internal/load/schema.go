package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"logmill/internal/aggregate"
	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/value"
)

var digestColumn = dialect.Column{Name: dialect.DigestColumn, Type: value.Type{Kind: value.Text, Width: 32}}

// columnsOf returns the columns of a table's rows: its keys, then its measures.
func columnsOf(t *jobspec.Table) (columns []dialect.Column) {
	for _, key := range t.Keys {
		columns = append(columns, dialect.Column{Name: key.Name, Type: key.Type})
	}
	for _, m := range t.Measures {
		columns = append(columns, dialect.Column{Name: m.Name, Type: m.Type, Nullable: m.Op != aggregate.Sum})
	}
	return columns
}

// design returns the table that logmill would make.
func design(d dialect.Dialect, t *jobspec.Table) *dialect.Table {
	columns := columnsOf(t)
	primary := slices.Clone(columns[:len(t.Keys)])
	if !d.KeyFits(primary) {
		// The leading keys that fit keep rows in order, and the digest tells the rest apart.
		for primary = append(primary, digestColumn); !d.KeyFits(primary); {
			primary = slices.Delete(primary, len(primary)-2, len(primary)-1)
		}
		columns = append(columns, digestColumn)
	}
	return newTable(d, t.Name, columns, primary)
}

// newTable spells a table's names as the database would if they were not quoted.
func newTable(d dialect.Dialect, name string, columns, primary []dialect.Column) *dialect.Table {
	t := &dialect.Table{Name: d.Fold(name), Unique: []dialect.Index{{Primary: true}}}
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

// An unfitError refuses a table. If it only lacks measures, additions holds the statements that add them.
type unfitError struct {
	error
	additions []string
}

func (e *unfitError) Unwrap() error { return e.error }

// A target is a table that exists and has been found fit for a job's rows.
type target struct {
	// write is an Upsert.
	write dialect.Write
	// digest says that rows need a digestColumn at their end.
	digest bool
}

// fit checks an existing table against what a job needs of it.
func fit(d dialect.Dialect, t *jobspec.Table, have *dialect.Table) (*target, error) {
	want, columns := design(d, t), columnsOf(t)
	keys := dialect.Names(columns[:len(t.Keys)])
	mismatches := compareColumns(have, columns, len(keys))
	unique := keys
	_, digest := have.Column(digestColumn.Name)
	hasKey := func(index dialect.Index) bool { return index.Is(unique) }
	if digest || len(want.Columns) > len(columns) && (len(mismatches) > 0 || !slices.ContainsFunc(have.Unique, hasKey)) {
		columns, unique, digest = append(columns, digestColumn), want.Unique[0].Columns, true
		mismatches = compareColumns(have, columns, len(keys))
	}
	mismatches = append(mismatches, compareIndexes(have, columns, keys, unique)...)
	if have.NoRollback {
		mismatches = append(mismatches, dialect.Mismatch{Flaw: dialect.NoRollback, Why: "its storage engine has no transactions, so a failed load could count twice"})
	}
	if len(mismatches) > 0 {
		var reasons strings.Builder
		for i, m := range mismatches {
			c, _ := have.Column(m.Column.Name)
			mismatches[i].Column.Name = cmp.Or(c.Name, d.Fold(m.Column.Name))
			reasons.WriteString("\n  - " + m.Why)
		}
		mend := strings.TrimSpace(d.Mend(have, want, mismatches))
		unfit := &unfitError{error: refuse("the table %s cannot hold the job's rows:%s\nMend it with:\n%s", have.Name, &reasons, mend)}
		if !slices.ContainsFunc(mismatches, func(m dialect.Mismatch) bool { return m.Flaw != dialect.MissingColumn }) {
			unfit.additions = strings.Split(strings.TrimSuffix(mend, ";"), ";\n")
		}
		return nil, unfit
	}
	index := have.Unique[slices.IndexFunc(have.Unique, hasKey)]
	return &target{digest: digest, write: upsertOf(t, have, columns, index)}, nil
}

var merges = map[aggregate.Op]dialect.Merge{aggregate.Sum: dialect.Add, aggregate.Min: dialect.Least, aggregate.Max: dialect.Greatest}

func upsertOf(t *jobspec.Table, have *dialect.Table, columns []dialect.Column, key dialect.Index) dialect.Write {
	w := dialect.Write{Table: have, Mode: dialect.Upsert}
	for i, wanted := range columns {
		c, _ := have.Column(wanted.Name)
		c.Type, c.Equality = wanted.Type, dialect.Exact
		merge := dialect.Set
		if measure := i - len(t.Keys); key.Has(c.Name) {
			merge = dialect.Key
		} else if measure >= 0 && measure < len(t.Measures) && !t.Replace {
			merge = merges[t.Measures[measure].Op]
		}
		w.Columns, w.Merges = append(w.Columns, c), append(w.Merges, merge)
	}
	return w
}
