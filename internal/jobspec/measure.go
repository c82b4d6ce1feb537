package jobspec

import (
	"fmt"
	"maps"
	"slices"

	"logmill/internal/aggregate"
	"logmill/internal/expr"
	"logmill/internal/suggest"
	"logmill/internal/value"
)

var measureExamples = map[string]string{
	"count": "count() or count(status >= 500)", "sum": "sum(bytes)", "min": "min(bytes)", "max": "max(bytes)", "avg": "avg(duration)",
	"distinct": "distinct(client)", "percentile": "percentile(duration, 95), in quotes if it is inside { }",
}

func compileMeasure(column, source string, scope *expr.Scope) (m Measure, err error) {
	name, arguments, err := scope.CompileCall(source)
	m.Name, m.Function = column, aggregate.Function(name)
	wanted := 1
	if m.Function == aggregate.Percentile {
		wanted = 2
	}
	switch example, known := measureExamples[name]; {
	case err != nil:
		return m, err
	case name == "":
		return m, fmt.Errorf("`%s` is not a measure: write count(), or sum, min, max, avg, distinct or percentile of a value", source)
	case !known:
		return m, fmt.Errorf("unknown measure %q: %s", name, suggest.Among(name, slices.Sorted(maps.Keys(measureExamples))))
	case len(arguments) == 0 && m.Function == aggregate.Count:
		m.Type = m.Result()
		return m, nil
	case len(arguments) != wanted:
		return m, fmt.Errorf("%s has the wrong arguments: write %s", name, example)
	case wanted == 2:
		var ok bool
		if m.Percent, ok = arguments[1].Constant(); !ok || m.Percent > 100 || m.Percent > 0 && m.Percent < 1 { // 0.95 would be meant for 95
			return m, fmt.Errorf("a percentile is 0, or from 1 to 100: write %s", example)
		}
	}
	if m.Expr, m.Of = arguments[0], arguments[0].Type; m.Of.Kind == value.Bool {
		m.Of = flag
	}
	ordered := m.Function == aggregate.Least || m.Function == aggregate.Greatest
	switch m.Type = m.Result(); {
	case m.Function != aggregate.Count && m.Function != aggregate.Distinct && !m.Of.IsNumber() && (!ordered || m.Of.Kind == value.Text):
		return m, fmt.Errorf("%s cannot take `%s`, which is %s: give it a number, or use count", name, m.Expr, m.Of.Kind)
	case m.Stateful() && len(column+StateSuffix) > maxNameLen:
		return m, fmt.Errorf("its state goes in %s, which is longer than %d: shorten the name", column+StateSuffix, maxNameLen)
	}
	return m, nil
}
