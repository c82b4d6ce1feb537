package task

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"logmill/internal/aggregate"
	"logmill/internal/expr"
	"logmill/internal/jobspec"
	"logmill/internal/value"
)

// A grouper aggregates records for one table.
type grouper struct {
	table *jobspec.Table
	// keys are read from each line. Those that a lookup gives for them are late, and read once for each group.
	keys, late []keyFunc
	measures   []expr.NumberFunc // for each Op; nil for one that counts every line
	values     []int64
	groups     *aggregate.Table
}

// A keyFunc has one of its functions set.
type keyFunc struct {
	place  int // among its table's keys
	text   expr.TextFunc
	number expr.NumberFunc
}

func bindKey(place int, e *expr.Expr) keyFunc {
	if e.Type.Kind == value.Text {
		return keyFunc{place: place, text: e.Text()}
	}
	return keyFunc{place: place, number: e.Number()}
}

func newGrouper(t *jobspec.Table) *grouper {
	g := &grouper{table: t, groups: aggregate.NewTable(t.Ops())}
	var keys []*expr.Expr
	for _, key := range t.Keys {
		keys = append(keys, key.Expr)
	}
	for i, key := range keys {
		if late := key.From(keys); late != nil {
			g.late = append(g.late, bindKey(i, late))
		} else {
			g.keys = append(g.keys, bindKey(i, key))
		}
	}
	for _, measure := range t.Measures {
		g.measures = append(g.measures, bindMeasure(measure)...)
	}
	g.values = slices.Repeat([]int64{1}, len(g.measures))
	return g
}

func bindCondition(e *expr.Expr) expr.ConditionFunc {
	if e == nil {
		return nil
	}
	return e.Condition()
}

// add leaves text as it is: making it safe can wait until there is one for each group.
func (g *grouper) add(r *value.Record) error {
	key := g.groups.Key
	for _, column := range g.keys {
		if column.text != nil {
			text := column.text(r)
			key = append(binary.LittleEndian.AppendUint32(key, uint32(len(text))), text...)
		} else {
			key = binary.LittleEndian.AppendUint64(key, uint64(column.number(r)))
		}
	}
	g.groups.Key = key
	for i, measure := range g.measures {
		if measure != nil {
			g.values[i] = measure(r)
		}
	}
	if err := g.groups.Add(g.values); err != nil {
		return explainOverflow(g.table, err)
	}
	return nil
}

// drain passes on each group, with its keys in the slots of a Record, and forgets them.
func (g *grouper) drain(lookups []value.Finder, emit func(keys *value.Record, states []aggregate.State) error) error {
	keys := &value.Record{Text: make([][]byte, len(g.table.Keys)), Number: make([]int64, len(g.table.Keys)), Lookups: lookups}
	held := make([][]byte, len(g.table.Keys)) // a lookup's text lasts only until its next
	return explainOverflow(g.table, g.groups.Drain(func(raw []byte, states []aggregate.State) error {
		for _, column := range g.keys {
			if column.text != nil {
				end := 4 + binary.LittleEndian.Uint32(raw)
				keys.Text[column.place], raw = raw[4:end], raw[end:]
			} else {
				keys.Number[column.place], raw = int64(binary.LittleEndian.Uint64(raw)), raw[8:]
			}
		}
		for _, column := range g.late {
			if i := column.place; column.text != nil {
				held[i] = append(held[i][:0], column.text(keys)...)
				keys.Text[i] = held[i]
			} else {
				keys.Number[i] = column.number(keys)
			}
		}
		if keys.Err != nil {
			return keys.Err
		}
		return emit(keys, states)
	}))
}

func explainOverflow(t *jobspec.Table, err error) error {
	if overflow, ok := errors.AsType[*aggregate.OverflowError](err); ok {
		op := overflow.Op
		for _, m := range t.Measures {
			if op -= len(m.Ops()); op < 0 {
				return fmt.Errorf("%s.%s: %w: leave out the lines with such values, using `where`", t.Name, m.Name, err)
			}
		}
	}
	return err
}
