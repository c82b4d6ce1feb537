package task

import (
	"errors"
	"fmt"

	"logmill/internal/aggregate"
	"logmill/internal/expr"
	"logmill/internal/jobspec"
	"logmill/internal/value"
)

// A grouper aggregates records for one table.
type grouper struct {
	table    *jobspec.Table
	where    expr.ConditionFunc
	window   value.Window
	keys     []keyFunc
	measures []expr.NumberFunc // nil for one that counts every line
	values   []int64
	groups   *aggregate.Table
}

// A keyFunc has one of its functions set.
type keyFunc struct {
	text   expr.TextFunc
	number expr.NumberFunc
}

func newGrouper(t *jobspec.Table) *grouper {
	g := &grouper{table: t, where: bindCondition(t.Where), window: value.Always, groups: aggregate.NewTable(t.Ops())}
	for _, key := range t.Keys {
		if key.Type.Kind == value.Text {
			g.keys = append(g.keys, keyFunc{text: key.Expr.Text()})
		} else {
			g.keys = append(g.keys, keyFunc{number: key.Expr.Number()})
		}
	}
	for _, measure := range t.Measures {
		g.measures, g.values = append(g.measures, bindMeasure(measure)), append(g.values, 1)
	}
	return g
}

func bindCondition(e *expr.Expr) expr.ConditionFunc {
	if e == nil {
		return nil
	}
	return e.Condition()
}

func bindMeasure(m jobspec.Measure) expr.NumberFunc {
	switch {
	case m.Expr == nil:
		return nil
	case !m.Counts:
		return m.Expr.Number()
	}
	counts := m.Expr.Truth()
	return func(r *value.Record) int64 {
		if counts(r) {
			return 1
		}
		return 0
	}
}

func (g *grouper) add(r *value.Record) error {
	key := g.groups.Key
	for _, column := range g.keys {
		if column.text != nil {
			key = appendRawText(key, column.text(r))
		} else {
			key = appendRawNumber(key, column.number(r))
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

func explainOverflow(t *jobspec.Table, err error) error {
	if overflow, ok := errors.AsType[*aggregate.OverflowError](err); ok {
		return fmt.Errorf("%s.%s: %w: leave out the lines with such values, using `where`", t.Name, t.Measures[overflow.Measure].Name, err)
	}
	return err
}
