package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"math"

	"github.com/expr-lang/expr/ast"

	"logmill/internal/value"
)

func condition(build func() ConditionFunc) *Expr {
	return &Expr{Type: value.Boolean, Condition: build, Number: func() NumberFunc { return build().Count() }}
}

// Count returns 1 where the condition holds, and else 0.
func (holds ConditionFunc) Count() NumberFunc {
	return func(r *value.Record) int64 {
		if holds(r) {
			return 1
		}
		return 0
	}
}

// RequireCondition returns an error unless the expression is true or false.
func (e *Expr) RequireCondition() error {
	if e.Type.Kind != value.Bool {
		return fmt.Errorf("`%s` is %s, not a condition: compare it with something", e, e.Type.Kind)
	}
	return nil
}

func (s *Scope) unary(n *ast.UnaryNode) (*Expr, error) {
	operand, err := s.compile(n.Node)
	switch {
	case err != nil:
		return nil, err
	case n.Operator == "not" || n.Operator == "!":
		return condition(func() ConditionFunc {
			holds := operand.Condition()
			return func(r *value.Record) bool { return !holds(r) }
		}), operand.RequireCondition()
	case n.Operator == "-" && operand.Type.IsNumber():
		return &Expr{Type: operand.Type, Number: func() NumberFunc {
			of := operand.Number()
			return func(r *value.Record) int64 { return -of(r) } // Missing is its own negative
		}}, nil
	}
	return nil, unsupported(n)
}

// An outcome says whether a comparison holds when its left side is less, equal or greater.
type outcome [3]bool

var comparisons = map[string]outcome{
	"==": {false, true, false}, "!=": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false},
	">": {false, false, true}, ">=": {false, true, true},
}

func (s *Scope) binary(n *ast.BinaryNode) (*Expr, error) {
	if n.Operator == "in" {
		return s.membership(n)
	}
	sides, err := s.compileAll([]ast.Node{n.Left, n.Right})
	if err != nil {
		return nil, err
	}
	if holds, ok := comparisons[n.Operator]; ok {
		return s.compare(sides[0], sides[1], holds)
	}
	switch n.Operator {
	case "and", "&&", "or", "||":
		return logic(sides[0], sides[1], n.Operator == "and" || n.Operator == "&&")
	case "+", "-", "*", "/", "%":
		return arithmetic(n, sides[0], sides[1])
	case "??":
		return s.choose(condition(sides[0].Present), sides[0], sides[1])
	case "matches", "contains", "startsWith", "endsWith":
		return search(n.Operator, sides[0], sides[1])
	}
	return nil, unsupported(n)
}

func logic(a, b *Expr, and bool) (*Expr, error) {
	return condition(func() ConditionFunc {
		left, right := a.Condition(), b.Condition()
		if and {
			return func(r *value.Record) bool { return left(r) && right(r) }
		}
		return func(r *value.Record) bool { return left(r) || right(r) }
	}), cmp.Or(a.RequireCondition(), b.RequireCondition())
}

func (s *Scope) compare(left, right *Expr, holds outcome) (*Expr, error) {
	a, b := s.adapt(left, right.Type), s.adapt(right, left.Type)
	switch {
	case a.Type.Kind == value.Text && b.Type.Kind == value.Text:
		return compareText(a, b, holds), nil
	case a.Type.Numeric() && b.Type.Numeric():
		return compareNumbers(rescale(a, b.Type.Scale), rescale(b, a.Type.Scale), holds), nil
	case a.Type.IsNumber() && b.Type.IsNumber():
		return compareNumbers(a.Convert(value.Double), b.Convert(value.Double), holds), nil
	case a.Type.Kind == b.Type.Kind:
		return compareNumbers(a, b, holds), nil
	}
	return nil, fmt.Errorf("cannot compare `%s` (%s) with `%s` (%s): write text in quotes, numbers without, and times as \"2026-12-01 09:00:00\"",
		left, left.Type.Kind, right, right.Type.Kind)
}

// adapt reads nil or a text constant as a value of the type that it stands beside, if it spells one.
func (s *Scope) adapt(e *Expr, other value.Type) *Expr {
	constant, ok := e.node.(*ast.StringNode)
	switch _, isNil := e.node.(*ast.NilNode); {
	case other.Kind == value.Text:
	case isNil || ok && constant.Value == "-":
		return numberConstant(other, value.Missing)
	case !ok:
	case other.Kind == value.Date:
		if n, ok := other.ParseNumber([]byte(constant.Value)); ok {
			return numberConstant(other, n)
		}
	case other.Kind == value.Timestamp:
		if at, err := value.ParseTime([]byte(constant.Value)); err == nil {
			return numberConstant(other, at.In(s.Zone).UnixMicro())
		}
	}
	return e
}

func compareText(a, b *Expr, holds outcome) *Expr {
	return condition(func() ConditionFunc {
		left, right := a.Text(), b.Text()
		if holds[0] == holds[2] {
			equal := holds[1]
			return func(r *value.Record) bool { return bytes.Equal(left(r), right(r)) == equal }
		}
		return func(r *value.Record) bool { return holds[1+bytes.Compare(left(r), right(r))] }
	})
}

// compareNumbers takes a missing number as equal to another, and as neither less nor greater than anything.
func compareNumbers(a, b *Expr, holds outcome) *Expr {
	ordering := holds[0] != holds[2]
	return condition(func() ConditionFunc {
		left, right := a.Number(), b.Number()
		return func(r *value.Record) bool {
			x, y := left(r), right(r)
			return holds[1+cmp.Compare(x, y)] && (!ordering || x != value.Missing && y != value.Missing)
		}
	})
}

// rescale gives a number at least the scale, for comparing. One too large for that becomes the largest there is.
func rescale(e *Expr, scale int) *Expr {
	if e.Type.Scale >= scale {
		return e
	}
	factor := value.Pow10(scale - e.Type.Scale)
	limit := math.MaxInt64 / factor
	return &Expr{Number: func() NumberFunc {
		of := e.Number()
		return func(r *value.Record) int64 {
			switch n := of(r); {
			case n == value.Missing:
				return n
			case n > limit:
				return math.MaxInt64
			case n < -limit:
				return -math.MaxInt64
			default:
				return n * factor
			}
		}
	}}
}

// Present makes a closure that says whether the expression has a value.
func (e *Expr) Present() ConditionFunc {
	if e.Type.Kind == value.Text {
		of := e.Text()
		return func(r *value.Record) bool { return len(of(r)) > 0 }
	}
	of := e.Number()
	return func(r *value.Record) bool { return of(r) != value.Missing }
}

// Truth is Present, except that a condition must hold.
func (e *Expr) Truth() ConditionFunc {
	if e.Type.Kind == value.Bool {
		return e.Condition()
	}
	return e.Present()
}
