package expr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"

	"logmill/internal/suggest"
	"logmill/internal/value"
)

// functions gives an example of each, and what builds it.
var functions = map[string]struct {
	example string
	build   func(*call) *Expr
}{
	"minute": {"minute(time) or minute(time, 5)", (*call).minute},
	"hour":   {"hour(time)", (*call).hour},
	"day":    {"day(time)", (*call).day},

	"int":   {"int(x)", (*call).toInt},
	"float": {"float(x)", (*call).toFloat},
	"text":  {"text(x)", (*call).toText},
	"abs":   {"abs(amount)", (*call).abs},
	"floor": {"floor(duration)", (*call).floor},
	"round": {"round(duration) or round(duration, 2)", (*call).round},

	"lower":   {"lower(path)", (*call).lower},
	"upper":   {"upper(path)", (*call).upper},
	"len":     {"len(path)", (*call).length},
	"extract": {`extract(path, "^/user/([a-z]+)")`, (*call).extract},

	"segment":      {"segment(path, 1)", (*call).segment},
	"template":     {`template(path) or template(path, "/item/:id", "/static/*")`, (*call).template},
	"param":        {`param(query, "utm_source")`, (*call).param},
	"host":         {"host(referer)", (*call).host},
	"url_decode":   {"url_decode(path)", (*call).urlDecode},
	"status_class": {"status_class(status)", (*call).statusClass},

	"address":     {"address(client)", (*call).address},
	"in_range":    {`in_range(client, "10.0.0.0/8", "fc00::/7")`, (*call).inRange},
	"mask":        {"mask(client) or mask(client, 24, 48)", (*call).mask},
	"real_client": {`real_client(client, forwarded_for, "10.0.0.0/8")`, (*call).realClient},

	"browser":  {"browser(agent)", (*call).browser},
	"os":       {"os(agent)", (*call).system},
	"is_robot": {"is_robot(agent)", (*call).isRobot},
}

// A call hands a function its arguments. It notes the first that is wrong, and gives a stand-in, so that building can go on.
type call struct {
	scope     *Scope
	arguments []*Expr
	taken     int
	usage     error
	err       error
}

func (s *Scope) call(n *ast.CallNode) (*Expr, error) {
	name := n.Callee.String()
	if name == "field" && len(n.Arguments) == 1 { // for a name that is no word
		if field, ok := n.Arguments[0].(*ast.StringNode); ok {
			return s.name(field.Value)
		}
	}
	function, ok := functions[name]
	if !ok {
		return nil, fmt.Errorf("unknown function %q: %s", name, suggest.Among(name, slices.Sorted(maps.Keys(functions))))
	}
	arguments, err := s.compileAll(n.Arguments)
	if err != nil {
		return nil, err
	}
	c := &call{scope: s, arguments: arguments, usage: fmt.Errorf("`%s` has the wrong arguments: write %s", n, function.example)}
	e := function.build(c)
	if c.taken < len(arguments) {
		c.fail(c.usage)
	}
	return e, c.err
}

func (c *call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// take returns an argument that must fit, or else the stand-in.
func (c *call) take(i int, standIn *Expr, fits func(*Expr) bool) *Expr {
	if c.taken = max(c.taken, i+1); i < len(c.arguments) && fits(c.arguments[i]) {
		return c.arguments[i]
	}
	c.fail(c.usage)
	return standIn
}

func (c *call) any(i int) *Expr { return c.take(i, textConstant(""), func(*Expr) bool { return true }) }

func (c *call) text(i int) *Expr {
	return c.take(i, textConstant(""), func(e *Expr) bool { return e.Type.Kind == value.Text })
}

// number returns the first argument.
func (c *call) number() *Expr {
	return c.take(0, numberConstant(value.Integer, 0), func(e *Expr) bool { return e.Type.IsNumber() })
}

func (c *call) time(i int) *Expr {
	return c.take(i, &Expr{}, func(e *Expr) bool { return e.Type.Kind == value.Timestamp })
}

// integer returns a constant that may be left out.
func (c *call) integer(i, otherwise, least, most int) int {
	if i >= len(c.arguments) {
		return otherwise
	}
	n := otherwise
	c.take(i, nil, func(e *Expr) bool {
		written, err := strconv.Atoi(e.String())
		if err == nil && written >= least && written <= most {
			n = written
			return true
		}
		return false
	})
	return n
}

// constant returns text that is written out.
func (c *call) constant(i int) (text string) {
	c.take(i, nil, func(e *Expr) bool {
		written, ok := e.node.(*ast.StringNode)
		if ok {
			text = written.Value
		}
		return ok
	})
	return text
}

// constants returns all from one on.
func (c *call) constants(from int) (texts []string) {
	for i := from; i < len(c.arguments); i++ {
		texts = append(texts, c.constant(i))
	}
	return texts
}
