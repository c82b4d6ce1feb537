package load

import (
	"cmp"
	"slices"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/jobspec"
)

// An unfitError refuses a table. If it only lacks measures, additions holds the statements that add them.
type unfitError struct {
	error
	additions []string
}

func (e *unfitError) Unwrap() error { return e.error }

// A target is a table that exists and has been found fit for a job's rows.
type target struct {
	// write is an Upsert or, for a raw table, an Insert.
	write dialect.Write
	// digest says that rows need a digestColumn at their end.
	digest bool
}

// fit checks an existing table against what a job needs of it.
func fit(d dialect.Dialect, t *jobspec.Table, have *dialect.Table) (*target, error) {
	want, columns := design(d, t, have.Name), columnsOf(t)
	if t.Raw {
		return fitRaw(d, t, have, want)
	}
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
		mismatches = append(mismatches, dialect.Mismatch{Flaw: dialect.NoRollback, Why: noRollback})
	}
	if len(mismatches) > 0 {
		return nil, explain(d, have, want, mismatches)
	}
	index := have.Unique[slices.IndexFunc(have.Unique, hasKey)]
	return &target{digest: digest, write: upsertOf(t, have, columns, index)}, nil
}

const noRollback = "its storage engine has no transactions, so a failed load could count twice"

func fitRaw(d dialect.Dialect, t *jobspec.Table, have, want *dialect.Table) (*target, error) {
	mismatches := compareColumns(have, columnsOf(t), 0)
	if have.NoRollback && !t.AtLeastOnce {
		mismatches = append(mismatches, dialect.Mismatch{Flaw: dialect.NoRollback, Why: noRollback + " (to accept that, give it `delivery: at_least_once` in the job)"})
	}
	if len(mismatches) > 0 {
		return nil, explain(d, have, want, mismatches)
	}
	w := dialect.Write{Table: have, Bulk: dialect.WhereAllowed}
	if t.AtLeastOnce {
		w.Bulk = dialect.Only
	}
	for _, wanted := range columnsOf(t) {
		w.Columns = append(w.Columns, asLoaded(have, wanted))
	}
	return &target{write: w}, nil
}

// asLoaded returns a table's column with the type of what is put in it.
func asLoaded(have *dialect.Table, wanted dialect.Column) dialect.Column {
	c, _ := have.Column(wanted.Name)
	c.Type, c.Equality = wanted.Type, dialect.Exact
	return c
}

func explain(d dialect.Dialect, have, want *dialect.Table, mismatches []dialect.Mismatch) error {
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
	return unfit
}

func upsertOf(t *jobspec.Table, have *dialect.Table, columns []dialect.Column, key dialect.Index) dialect.Write {
	w := dialect.Write{Table: have, Mode: dialect.Upsert}
	for i, wanted := range columns {
		c, merge := asLoaded(have, wanted), dialect.Set
		if measure := i - len(t.Keys); key.Has(c.Name) {
			merge = dialect.Key
		} else if measure >= 0 && measure < len(t.Measures) && !t.Replace {
			merge = merges[t.Measures[measure].Function]
		}
		w.Columns, w.Merges = append(w.Columns, c), append(w.Merges, merge)
	}
	return w
}
