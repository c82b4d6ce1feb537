package task

import (
	"fmt"

	"logmill/internal/aggregate"
	"logmill/internal/expr"
	"logmill/internal/jobspec"
	"logmill/internal/value"
)

// bindMeasure returns what gives the value for each of a measure's Ops. They must be called in order.
func bindMeasure(m jobspec.Measure) []expr.NumberFunc {
	switch {
	case m.Expr == nil:
		return []expr.NumberFunc{nil}
	case m.Function == aggregate.Count:
		return []expr.NumberFunc{m.Expr.Truth().Count()}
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
		funcs = append(funcs, expr.ConditionFunc(func(*value.Record) bool { return n != value.Missing }).Count())
	}
	return funcs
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
