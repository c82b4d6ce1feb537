package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/suggest"
)

// resolve matches the Export's names with what the database has.
func (r *exportRun) resolve(ctx context.Context, s *dialect.Session) (err error) {
	if r.final, err = r.planFor(ctx, s, r.Table, r.Columns); err != nil {
		return err
	}
	for name := range r.ReadAs {
		if _, err := findColumn(r.final.Table, name, "--map-column-java"); err != nil {
			return err
		}
	}
	if r.plan = r.final; r.Staging != "" {
		return r.resolveStaging(ctx, s)
	}
	if r.plan.Table.NoRollback && r.LoadID != "" {
		return fmt.Errorf("%s has no transactions, so --load-id could not tell what it holds: change its engine, or leave that out", r.Table)
	}
	return nil
}

// describe finds a table by its exact name, or else as an unquoted name in SQL would.
func (r *exportRun) describe(ctx context.Context, s *dialect.Session, name string) (*dialect.Table, error) {
	describe, kind := r.DB.Describe, "table"
	if r.Mode == dialect.Call {
		describe, kind = r.DB.DescribeProcedure, "procedure with parameters"
	}
	spellings := [][2]string{{r.Schema, name}}
	if schema, table, dotted := strings.Cut(name, "."); dotted && r.Schema == "" {
		spellings = append(spellings, [2]string{schema, table})
	}
	for _, spelling := range spellings {
		for _, fold := range []func(string) string{strings.Clone, strings.ToLower, strings.ToUpper} {
			if table, err := describe(ctx, s, fold(spelling[0]), fold(spelling[1])); !errors.Is(err, dialect.ErrNoTable) {
				return table, err
			}
		}
	}
	return nil, fmt.Errorf("%s has no %s called %s that this user can see: create it, or check the name and the schema", r.DB.Name, kind, name)
}

func findColumn(t *dialect.Table, name, option string) (dialect.Column, error) {
	c, ok := t.Column(name)
	if !ok {
		return c, fmt.Errorf("%s: %s has no column %q: %s", option, t.Name, name, suggest.Among(name, dialect.Names(t.Columns)))
	}
	return c, nil
}

func (r *exportRun) planFor(ctx context.Context, s *dialect.Session, name string, columns []string) (w dialect.Write, err error) {
	if w.Table, err = r.describe(ctx, s, name); err != nil {
		return w, err
	}
	w.Mode, w.Hints = r.Mode, r.Hints
	if columns == nil || r.Mode == dialect.Call {
		w.Columns = slices.DeleteFunc(slices.Clone(w.Table.Columns), func(c dialect.Column) bool { return c.Is(dialect.Generated | dialect.Invisible) })
	}
	if columns != nil && r.Mode == dialect.Call && !slices.EqualFunc(columns, dialect.Names(w.Columns), strings.EqualFold) {
		return w, fmt.Errorf("--columns: a procedure takes all its parameters, in order: list %s, or leave it out", strings.Join(dialect.Names(w.Columns), ","))
	}
	for i := 0; i < len(columns) && r.Mode != dialect.Call; i++ {
		c, err := findColumn(w.Table, columns[i], "--columns")
		switch {
		case err != nil:
			return w, err
		case c.Is(dialect.Generated) || slices.Contains(dialect.Names(w.Columns), c.Name):
			return w, fmt.Errorf("--columns: %s is computed by the database, or is listed twice: leave it out", c.Name)
		}
		w.Columns = append(w.Columns, c)
	}
	if r.Mode == dialect.Update || r.Mode == dialect.Upsert {
		err = r.markKey(&w)
	}
	return w, cmp.Or(err, r.checkIdentity(&w))
}

func (r *exportRun) checkIdentity(w *dialect.Write) error {
	i := slices.IndexFunc(w.Columns, func(c dialect.Column) bool { return c.Is(dialect.Guarded) })
	switch {
	case i < 0:
	case len(w.Merges) > 0 && w.Merges[i] != dialect.Key:
		return fmt.Errorf("%s is an identity column, which cannot be updated: add it to --update-key, or load files without it by --columns", w.Columns[i].Name)
	case w.Mode != dialect.Update && !r.KeepIdentity:
		return fmt.Errorf("%s is an identity column: add `-- --identity-insert` to load its values, or --columns if the files lack it", w.Columns[i].Name)
	}
	return nil
}

func (r *exportRun) markKey(w *dialect.Write) error {
	w.Merges = make([]dialect.Merge, len(w.Columns))
	for _, name := range r.Key {
		c, err := findColumn(w.Table, name, "--update-key")
		if err != nil {
			return err
		}
		i := slices.Index(dialect.Names(w.Columns), c.Name)
		if i < 0 {
			return fmt.Errorf("--update-key: %s is not loaded, so rows cannot be matched on it: add it to --columns", c.Name)
		}
		w.Merges[i] = dialect.Key
	}
	return nil
}
