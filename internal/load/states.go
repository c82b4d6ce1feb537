package load

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"logmill/internal/aggregate"
	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// mergesStates reports whether the loader must read a row's states to add to it.
func (t *shardTable) mergesStates() bool {
	return !t.Replace && slices.ContainsFunc(t.Measures, func(m jobspec.Measure) bool { return m.Stateful() })
}

// takeTurn waits for any other transaction that merges states into the table. It must come first in its own,
// which in MySQL sees nothing that is committed after its first read.
func (l *shardLoader) takeTurn(ctx context.Context, s *dialect.Session, t *shardTable) error {
	if !t.mergesStates() {
		return nil
	}
	db, turn := l.shard.DB, l.entry(t, turnRow, 0)
	clauses, args := turn.unit.rows(db)
	_, condition, _ := strings.Cut(clauses, " WHERE ")
	taken, err := s.Exec(ctx, fmt.Sprintf("UPDATE %s SET %s = %[2]s + 1 WHERE %s", ownNames(db, ledgerName), ownNames(db, "row_count"), condition), args...)
	if err != nil || taken > 0 {
		return err
	}
	if err = turn.insert(ctx, db, s); errors.Is(err, errLoaded) {
		return &dialect.ClassedError{Class: dialect.Conflict, Err: errors.New("another loader took the first turn")}
	}
	return err
}

// A merger adds the states that a table holds to those of incoming rows.
type merger struct {
	*transaction
	codec *aggregate.Codec
	// keys are the places in a row of the columns that tell rows apart.
	keys     []int
	measures []statefulMeasure
}

type statefulMeasure struct {
	*jobspec.Measure
	ops []aggregate.Op
	// value and state are places in a row.
	value, state int
}

func newMerger(tx *transaction, t *jobspec.Table) *merger {
	m := &merger{transaction: tx, codec: aggregate.NewCodec()}
	for i, merge := range tx.plan.Merges {
		if merge == dialect.Key {
			m.keys = append(m.keys, i)
		}
	}
	for i := range t.Measures {
		if measure := &t.Measures[i]; measure.Stateful() {
			m.measures = append(m.measures, statefulMeasure{measure, measure.Ops(), len(t.Keys) + i, len(t.Keys) + len(t.Measures) + len(m.measures)})
		}
	}
	return m
}

func (m *merger) merge(ctx context.Context, rows rowfile.Rows) (merged rowfile.Rows, err error) {
	const mostRows, mostArguments = 100, 2000
	for group := range slices.Chunk(slices.Collect(rows.All), min(mostRows, mostArguments/len(m.keys))) {
		query, args := m.query(group)
		if err := m.session.Each(ctx, func(found *sql.Rows) error { return m.mergeRow(found, group) }, query, args...); err != nil {
			return merged, err
		}
		for _, row := range group {
			merged.Append(row)
		}
	}
	return merged, nil
}

// query asks for each row under its own number, so that no key has to be read back and compared.
func (m *merger) query(group [][]byte) (query string, args []any) {
	var selected []string
	for _, measure := range m.measures {
		selected = append(selected, m.plan.Columns[measure.value].Name, m.plan.Columns[measure.state].Name)
	}
	rest := ", " + dialect.List(m.db, selected) + " FROM " + dialect.Qualified(m.db, m.plan.Table) + " WHERE "
	var text strings.Builder
	for n, row := range group {
		if n > 0 {
			text.WriteString(" UNION ALL ")
		}
		text.WriteString("SELECT " + strconv.Itoa(n) + rest)
		for k, i := range m.keys {
			c := &m.plan.Columns[i]
			args = append(args, string(rowfile.AppendUnescaped(nil, rowfile.FieldAt(row, i))))
			if k > 0 {
				text.WriteString(" AND ")
			}
			text.WriteString(m.db.Quote(c.Name) + " = " + argumentFor(m.db, m.plan.Table, c.Name, c.Kind, len(args)))
		}
	}
	return text.String(), args
}

// argumentFor stands for the nth argument, which is a value of a kind, where it is compared with a column.
func argumentFor(d dialect.Dialect, table *dialect.Table, column string, kind value.Kind, n int) string {
	switch stored, _ := table.Column(column); {
	case stored.Is(dialect.Untyped) && (value.Type{Kind: kind}).Numeric():
		return "CAST(" + d.Placeholder(n, kind) + " AS NUMERIC)"
	case stored.Kind == value.Text:
		kind = value.Text
	}
	return d.Placeholder(n, kind)
}

func (m *merger) mergeRow(found *sql.Rows, group [][]byte) error {
	var n int
	held, scanned := make([]sql.NullString, 2*len(m.measures)), []any{&n}
	for i := range held {
		scanned = append(scanned, &held[i])
	}
	if err := found.Scan(scanned...); err != nil {
		return err
	}
	fields := bytes.Split(group[n], []byte("\t"))
	for i, measure := range m.measures {
		var err error
		if hasValue, state := held[2*i].Valid, held[2*i+1]; state.Valid {
			fields[measure.value], fields[measure.state], err = m.mergeStates(measure, fields[measure.state], []byte(state.String))
		} else if hasValue {
			err = errors.New("it has a value and no state")
		}
		if err != nil {
			return fmt.Errorf("merge %s in the row (%s): %w. Set it and its state to NULL, or rebuild its time", measure.Name, describeFields(m.plan.Columns, group[n], m.keys), err)
		}
	}
	group[n] = bytes.Join(fields, []byte("\t"))
	return nil
}

func (m *merger) mergeStates(measure statefulMeasure, stored ...[]byte) (text, state []byte, err error) {
	states := make([]aggregate.State, len(measure.ops))
	aggregate.Reset(states, measure.ops)
	for _, one := range stored {
		if err := m.codec.MergeStored(states, measure.ops, one); err != nil {
			return nil, nil, err
		}
	}
	state, err = m.codec.AppendStored(nil, states)
	return measure.AppendValue(nil, states, rowfile.Null), state, err
}
