package expr

import (
	"cmp"
	"fmt"

	"github.com/expr-lang/expr/ast"

	"logmill/internal/value"
)

func (s *Scope) choice(n *ast.ConditionalNode) (*Expr, error) {
	parts, err := s.compileAll([]ast.Node{n.Cond, n.Exp1, n.Exp2})
	if err != nil {
		return nil, err
	}
	e, err := s.choose(parts[0], parts[1], parts[2])
	return e, cmp.Or(parts[0].RequireCondition(), err)
}

func (s *Scope) choose(test, first, second *Expr) (*Expr, error) {
	a, b := s.adapt(first, second.Type), s.adapt(second, first.Type)
	typ, ok := commonType(a.Type, b.Type)
	switch {
	case !ok:
		return nil, fmt.Errorf("`%s` is %s and `%s` is %s: give both one type, as text() does", first, first.Type.Kind, second, second.Type.Kind)
	case typ.Kind == value.Text:
		return &Expr{Text: func() TextFunc { return either(test.Condition(), a.Text(), b.Text()) }}, nil
	}
	return numbers(typ, func() NumberFunc { return either(test.Condition(), a.Convert(typ).Number(), b.Convert(typ).Number()) }), nil
}

func either[T any](holds ConditionFunc, first, second func(*value.Record) T) func(*value.Record) T {
	return func(r *value.Record) T {
		if holds(r) {
			return first(r)
		}
		return second(r)
	}
}

// membership compiles `x in [a, b]` and `x in a..b`, which takes in both ends.
func (s *Scope) membership(n *ast.BinaryNode) (*Expr, error) {
	if span, ok := n.Right.(*ast.BinaryNode); ok && span.Operator == ".." {
		return s.compile(&ast.BinaryNode{
			Operator: "and", Left: &ast.BinaryNode{Operator: ">=", Left: n.Left, Right: span.Left}, Right: &ast.BinaryNode{Operator: "<=", Left: n.Left, Right: span.Right},
		})
	}
	list, ok := n.Right.(*ast.ArrayNode)
	if !ok {
		return nil, fmt.Errorf("`%s`: after `in`, write a list such as [\"GET\", \"HEAD\"] or a range such as 400..499; for addresses, use in_range()", n)
	}
	all, err := s.compileAll(append([]ast.Node{n.Left}, list.Nodes...))
	if err != nil {
		return nil, err
	}
	sought, texts, tests := all[0], map[string]bool{}, []*Expr{}
	for _, item := range all[1:] {
		test, err := s.compare(sought, item, comparisons["=="])
		if _, constant := item.node.(*ast.StringNode); err != nil {
			return nil, err
		} else if constant && sought.Type.Kind == value.Text {
			texts[string(item.Text()(nil))] = true
		} else {
			tests = append(tests, test)
		}
	}
	found := condition(func() ConditionFunc {
		if len(texts) == 0 {
			return func(*value.Record) bool { return false }
		}
		of := sought.Text()
		return func(r *value.Record) bool { return texts[string(of(r))] }
	})
	for _, test := range tests {
		found, _ = logic(found, test, false)
	}
	return found, nil
}
