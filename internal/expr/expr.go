// Package expr compiles the expressions of a job file into typed closures over a value.Record.
package expr

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"logmill/internal/suggest"
	"logmill/internal/value"
)

// A TextFunc evaluates an expression. It may keep a cache, so it belongs to one goroutine.
type TextFunc func(*value.Record) []byte

// A NumberFunc is a TextFunc for numbers and times.
type NumberFunc func(*value.Record) int64

// A ConditionFunc is a TextFunc for conditions.
type ConditionFunc func(*value.Record) bool

// An Expr is a checked expression. The one function that suits its type makes a closure for it.
type Expr struct {
	Type      value.Type
	Text      func() TextFunc
	Number    func() NumberFunc
	Condition func() ConditionFunc
	// Grain is set if the expression is the event's time, or a bucket of it.
	Grain Grain

	node ast.Node
}

// String returns the expression in a spelling that does not depend on spaces or quotes.
func (e *Expr) String() string {
	if e == nil {
		return ""
	}
	return e.node.String()
}

// A Scope is what expressions can refer to. It notes which fields they do.
type Scope struct {
	Fields map[string]value.Field
	Zone   *time.Location
	// Time names the field that says when an event happened, if one does.
	Time string
	// Used lists the slots that the expressions compiled so far read.
	Used []int
}

// UnknownFieldError reports a name that the Scope lacks.
type UnknownFieldError struct {
	Name  string
	Known []string
}

func (e *UnknownFieldError) Error() string {
	return fmt.Sprintf("unknown field %q: %s", e.Name, suggest.Among(e.Name, e.Known))
}

// Compile checks an expression.
func (s *Scope) Compile(source string) (*Expr, error) {
	node, err := parse(source)
	if err != nil {
		return nil, err
	}
	return s.compile(node)
}

// CompileCall checks an expression of the form name(arguments), leaving the meaning of the name to the caller.
// The name is empty if the expression has another form.
func (s *Scope) CompileCall(source string) (name string, arguments []*Expr, err error) {
	node, err := parse(source)
	call, ok := node.(*ast.CallNode)
	if !ok {
		return "", nil, err
	}
	arguments, err = s.compileAll(call.Arguments)
	return call.Callee.String(), arguments, err
}

func parse(source string) (ast.Node, error) {
	// The library's own count, sum, min and max take other arguments than a job's.
	config := conf.CreateNew()
	for _, name := range builtin.Names {
		config.Disabled[name] = true
		config.Functions[name] = &builtin.Function{Name: name}
	}
	tree, err := parser.ParseWithConfig(source, config)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		remedy := "check its brackets and quotes"
		if strings.Contains(syntax.Message, `"="`) {
			remedy = "compare with =="
		} else if strings.Count(source, "(") > strings.Count(source, ")") {
			remedy = "close the bracket; inside { }, put an expression that holds a comma in quotes"
		}
		return nil, fmt.Errorf("cannot read `%s`: %s at character %d: %s", source, syntax.Message, syntax.Column+1, remedy)
	} else if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

func (s *Scope) compileAll(nodes []ast.Node) ([]*Expr, error) {
	all := make([]*Expr, len(nodes))
	for i, node := range nodes {
		var err error
		if all[i], err = s.compile(node); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *Scope) compile(node ast.Node) (e *Expr, err error) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		e, err = s.field(n.Value)
	case *ast.StringNode:
		e = textConstant(n.Value)
	case *ast.IntegerNode:
		e = numberConstant(value.Integer, int64(n.Value))
	case *ast.FloatNode:
		e, err = decimalConstant(n.Value)
	case *ast.UnaryNode:
		e, err = s.unary(n)
	case *ast.BinaryNode:
		e, err = s.binary(n)
	case *ast.CallNode:
		e, err = s.call(n)
	default:
		err = unsupported(node)
	}
	if err != nil {
		return nil, err
	}
	e.node = node
	return e, nil
}

func unsupported(node ast.Node) error {
	return fmt.Errorf("`%s` is not supported: use fields, constants, minute(), hour(), day(), comparisons, and, or and not", node)
}

func (s *Scope) field(name string) (*Expr, error) {
	field, ok := s.Fields[name]
	if !ok {
		return nil, &UnknownFieldError{Name: name, Known: slices.Sorted(maps.Keys(s.Fields))}
	}
	slot := field.Slot
	s.Used = append(s.Used, slot)
	if field.Type.Kind == value.Text {
		return text(func(r *value.Record) []byte { return r.Text[slot] }), nil
	}
	e := number(field.Type, func(r *value.Record) int64 { return r.Number[slot] })
	if event, ok := s.Fields[s.Time]; ok && event == field {
		e.Grain = Minute
	}
	return e, nil
}

// text and number wrap closures that keep no state.
func text(f TextFunc) *Expr { return &Expr{Text: func() TextFunc { return f }} }

func number(t value.Type, f NumberFunc) *Expr {
	return &Expr{Type: t, Number: func() NumberFunc { return f }}
}

func textConstant(s string) *Expr {
	if s == "-" { // how logs and keys spell a missing value
		s = ""
	}
	constant := []byte(s)
	return text(func(*value.Record) []byte { return constant })
}

func numberConstant(t value.Type, n int64) *Expr {
	return number(t, func(*value.Record) int64 { return n })
}

func decimalConstant(f float64) (*Expr, error) {
	spelt := strconv.FormatFloat(math.Abs(f), 'f', -1, 64)
	_, fraction, _ := strings.Cut(spelt, ".")
	t := value.Type{Kind: value.Decimal, Width: value.MaxDigits, Scale: len(fraction)}
	if t.Scale < value.MaxDigits {
		if n, ok := t.ParseNumber([]byte(spelt)); ok {
			return numberConstant(t, n), nil
		}
	}
	return nil, fmt.Errorf("%v has too many digits: use at most 18", f)
}
