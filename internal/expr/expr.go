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

// An Expr is a checked expression. The function that suits its type makes a closure for it. A condition has a Number too.
type Expr struct {
	Type      value.Type
	Text      func() TextFunc
	Number    func() NumberFunc
	Condition func() ConditionFunc
	// Grain is set if the expression is the event's time, or a bucket of it.
	Grain Grain

	node ast.Node
	// depends says what the names in it stand for, where a job decides that.
	depends []string
	// join is set for a lookup's row and for a Column of it.
	join   join
	column value.Field
}

// Meaning is String, with what its names stand for.
func (e *Expr) Meaning() string {
	if e == nil {
		return ""
	}
	return strings.Join(append([]string{e.String()}, e.depends...), "; ")
}

// String returns the expression in a spelling that does not depend on spaces or quotes.
func (e *Expr) String() string {
	if e == nil || e.node == nil { // a lookup's row is not written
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
	// Declared says that the job chose the types of the Fields.
	Declared bool
	// Resolve, if set, is asked for a name before the Fields are, and returns nil if it has none. Names lists those that it has.
	Resolve func(name string) (*Expr, error)
	Names   []string
	// Used lists the slots that the expressions compiled so far read, and Memos counts those of a Record that they need.
	Used  []int
	Memos int

	depends []string // of the expression that is being compiled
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
	return s.compileWhole(node)
}

func (s *Scope) compileWhole(node ast.Node) (*Expr, error) {
	outer := s.depends
	defer func() { s.depends = outer }()
	s.depends = nil
	e, err := s.compile(node)
	if err == nil {
		e.depends = slices.Compact(slices.Sorted(slices.Values(s.depends)))
	}
	return e, err
}

// CompileCall checks an expression of the form name(arguments), leaving the meaning of the name to the caller.
// The name is empty if the expression has another form.
func (s *Scope) CompileCall(source string) (name string, arguments []*Expr, err error) {
	node, err := parse(source)
	call, ok := node.(*ast.CallNode)
	if !ok {
		return "", nil, err
	}
	for _, node := range call.Arguments {
		argument, err := s.compileWhole(node)
		if err != nil {
			return "", nil, err
		}
		arguments = append(arguments, argument)
	}
	return call.Callee.String(), arguments, nil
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
	case *ast.IdentifierNode, *ast.MemberNode, *ast.ChainNode:
		if name := dottedName(n); name != "" {
			e, err = s.name(name)
		} else {
			err = unsupported(n)
		}
	case *ast.BoolNode:
		e = condition(func() ConditionFunc { return func(*value.Record) bool { return n.Value } })
	case *ast.NilNode:
		e = textConstant("")
	case *ast.ConditionalNode:
		e, err = s.choice(n)
	case *ast.StringNode:
		e = textConstant(n.Value)
	case *ast.IntegerNode:
		e = numberConstant(value.Integer, int64(n.Value))
	case *ast.FloatNode:
		e = decimalConstant(n.Value)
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
	named := *e
	named.node = node
	return &named, nil
}

func unsupported(node ast.Node) error {
	return fmt.Errorf("`%s` is not supported: use fields, constants, operators and functions", node)
}

// dottedName returns the name that a.b or a["b"] spells, or nothing.
func dottedName(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value
	case *ast.ChainNode:
		return dottedName(n.Node)
	case *ast.MemberNode:
		if member, ok := n.Property.(*ast.StringNode); ok && dottedName(n.Node) != "" {
			return dottedName(n.Node) + "." + member.Value
		}
	}
	return ""
}

func (s *Scope) name(name string) (*Expr, error) {
	if s.Resolve != nil {
		if e, err := s.Resolve(name); err != nil {
			return nil, err
		} else if e != nil {
			s.depends = append(s.depends, e.depends...)
			return e, nil
		}
	}
	return s.Field(name)
}

// Field returns one of the Fields.
func (s *Scope) Field(name string) (*Expr, error) {
	field, ok := s.Fields[name]
	if !ok {
		return nil, &UnknownFieldError{Name: name, Known: append(slices.Sorted(maps.Keys(s.Fields)), s.Names...)}
	}
	if s.Declared {
		s.depends = append(s.depends, fmt.Sprintf("%s: %s %d", name, field.Type.Kind, field.Type.Scale))
	}
	s.Used = append(s.Used, field.Slot)
	e := fieldAt(field)
	if event, ok := s.Fields[s.Time]; ok && event == field {
		e.Grain = Minute
	}
	return e, nil
}

func fieldAt(field value.Field) *Expr {
	slot := field.Slot
	if field.Type.Kind == value.Text {
		return text(func(r *value.Record) []byte { return r.Text[slot] })
	}
	return number(field.Type, func(r *value.Record) int64 { return r.Number[slot] })
}

// text and number wrap closures that keep no state.
func text(f TextFunc) *Expr { return &Expr{Text: func() TextFunc { return f }} }

func number(t value.Type, f NumberFunc) *Expr {
	return numbers(t, func() NumberFunc { return f })
}

// numbers returns an Expr of any type but text.
func numbers(t value.Type, build func() NumberFunc) *Expr {
	e := &Expr{Type: t, Number: build}
	if t.Kind == value.Bool {
		e.Condition = func() ConditionFunc {
			of := build()
			return func(r *value.Record) bool { return of(r) == 1 }
		}
	}
	return e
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

func decimalConstant(f float64) *Expr {
	spelt := strconv.FormatFloat(math.Abs(f), 'f', -1, 64)
	_, fraction, _ := strings.Cut(spelt, ".")
	t := value.Type{Kind: value.Decimal, Width: value.MaxDigits, Scale: len(fraction)}
	if t.Scale < value.MaxDigits {
		if n, ok := t.ParseNumber([]byte(spelt)); ok {
			return numberConstant(t, n)
		}
	}
	return numberConstant(value.Double, value.FromFloat(f))
}

// Constant returns the value of a number that is written out.
func (e *Expr) Constant() (float64, bool) {
	switch n := e.node.(type) {
	case *ast.IntegerNode:
		return float64(n.Value), true
	case *ast.FloatNode:
		return n.Value, true
	}
	return 0, false
}
