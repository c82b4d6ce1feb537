package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/expr-lang/expr/ast"

	"logmill/internal/value"
)

func condition(build func() ConditionFunc) *Expr {
	return &Expr{Type: value.Type{Kind: value.Bool}, Condition: build}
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
	case n.Operator == "-" && operand.Type.Numeric():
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
	and, or := n.Operator == "and" || n.Operator == "&&", n.Operator == "or" || n.Operator == "||"
	holds, comparison := comparisons[n.Operator]
	if !and && !or && !comparison {
		return nil, unsupported(n)
	}
	sides, err := s.compileAll([]ast.Node{n.Left, n.Right})
	if err != nil {
		return nil, err
	}
	if comparison {
		return s.compare(sides[0], sides[1], holds)
	}
	return condition(func() ConditionFunc {
		left, right := sides[0].Condition(), sides[1].Condition()
		if and {
			return func(r *value.Record) bool { return left(r) && right(r) }
		}
		return func(r *value.Record) bool { return left(r) || right(r) }
	}), cmp.Or(sides[0].RequireCondition(), sides[1].RequireCondition())
}

func (s *Scope) compare(left, right *Expr, holds outcome) (*Expr, error) {
	a, b := s.adapt(left, right.Type), s.adapt(right, left.Type)
	switch {
	case a.Type.Kind == value.Text && b.Type.Kind == value.Text:
		return compareText(a, b, holds), nil
	case a.Type.Numeric() && b.Type.Numeric():
		return compareNumbers(rescale(a, b.Type.Scale), rescale(b, a.Type.Scale), holds), nil
	case a.Type.Kind == b.Type.Kind && a.Number != nil:
		return compareNumbers(a, b, holds), nil
	}
	return nil, fmt.Errorf("cannot compare `%s` (%s) with `%s` (%s): write text in quotes, numbers without, and times as \"2026-12-01 09:00:00\"",
		left, left.Type.Kind, right, right.Type.Kind)
}

// adapt reads a text constant as a value of the type that it is compared with, if it spells one.
func (s *Scope) adapt(e *Expr, other value.Type) *Expr {
	constant, ok := e.node.(*ast.StringNode)
	switch {
	case !ok || other.Kind == value.Text:
	case constant.Value == "-":
		return numberConstant(other, value.Missing)
	case other.Kind == value.Date:
		if n, ok := other.ParseNumber([]byte(constant.Value)); ok {
			return numberConstant(other, n)
		}
	case other.Kind == value.Timestamp:
		for _, layout := range []string{time.DateTime, time.DateOnly, time.RFC3339} {
			if at, err := time.ParseInLocation(layout, constant.Value, s.Zone); err == nil {
				return numberConstant(other, at.UnixMicro())
			}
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

// Truth makes a closure that says whether a condition holds, or whether any other value is present.
func (e *Expr) Truth() ConditionFunc {
	switch e.Type.Kind {
	case value.Bool:
		return e.Condition()
	case value.Text:
		of := e.Text()
		return func(r *value.Record) bool { return len(of(r)) > 0 }
	default:
		of := e.Number()
		return func(r *value.Record) bool { return of(r) != value.Missing }
	}
}
