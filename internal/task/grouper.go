package task

import (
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
	table    *jobspec.Table
	keys     []keyFunc
	measures []expr.NumberFunc // for each Op; nil for one that counts every line
	values   []int64
	groups   *aggregate.Table
}

// A keyFunc has one of its functions set.
type keyFunc struct {
	text   expr.TextFunc
	number expr.NumberFunc
}

func bindKeys(t *jobspec.Table) (keys []keyFunc) {
	for _, key := range t.Keys {
		if key.Type.Kind == value.Text {
			keys = append(keys, keyFunc{text: key.Expr.Text()})
		} else {
			keys = append(keys, keyFunc{number: key.Expr.Number()})
		}
	}
	return keys
}

func newGrouper(t *jobspec.Table) *grouper {
	g := &grouper{table: t, keys: bindKeys(t), groups: aggregate.NewTable(t.Ops())}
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

// bindMeasure returns what gives the value for each of a measure's Ops. They must be called in order.
func bindMeasure(m jobspec.Measure) []expr.NumberFunc {
	switch {
	case m.Expr == nil:
		return []expr.NumberFunc{nil}
	case m.Function == aggregate.Count:
		return []expr.NumberFunc{countOf(m.Expr.Truth())}
	case m.Function == aggregate.Distinct:
		return []expr.NumberFunc{hashOf(m.Expr)}
	case m.Function == aggregate.Percentile:
		return []expr.NumberFunc{m.Expr.AsFloat().Number()}
	}
	of, n := m.Expr.Number(), int64(0)
	if len(m.Ops()) == 1 {
		return []expr.NumberFunc{of}
	}
	funcs := []expr.NumberFunc{func(r *value.Record) int64 {
		n = of(r)
		return n
	}}
	if m.Of.Kind == value.Float {
		var billionths int64
		funcs = []expr.NumberFunc{func(r *value.Record) (whole int64) {
			if n, billionths = of(r), 0; n == value.Missing {
				return n
			}
			var ok bool
			whole, billionths, ok = aggregate.SplitFloat(value.ToFloat(n))
			if !ok {
				r.Err = fmt.Errorf("`%s` is too large to add up: leave out such lines with `where`", m.Expr)
			}
			return whole
		}, func(*value.Record) int64 { return billionths }}
	}
	if m.Function == aggregate.Average {
		funcs = append(funcs, countOf(func(*value.Record) bool { return n != value.Missing }))
	}
	return funcs
}

func countOf(holds expr.ConditionFunc) expr.NumberFunc {
	return func(r *value.Record) int64 {
		if holds(r) {
			return 1
		}
		return 0
	}
}

func hashOf(e *expr.Expr) expr.NumberFunc {
	if e.Type.Kind == value.Text {
		of := e.Text()
		return func(r *value.Record) int64 {
			if text := of(r); len(text) > 0 {
				return aggregate.HashText(text)
			}
			return value.Missing
		}
	}
	of := e.Number()
	return func(r *value.Record) int64 {
		if n := of(r); n != value.Missing {
			return aggregate.HashNumber(n)
		}
		return value.Missing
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
		op := overflow.Op
		for _, m := range t.Measures {
			if op -= len(m.Ops()); op < 0 {
				return fmt.Errorf("%s.%s: %w: leave out the lines with such values, using `where`", t.Name, m.Name, err)
			}
		}
	}
	return err
}
