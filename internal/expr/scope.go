package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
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
