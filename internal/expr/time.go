package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"

	"logmill/internal/suggest"
	"logmill/internal/value"
)

// functions builds each function from its checked arguments.
var functions = map[string]func(*Scope, []*Expr) (*Expr, error){
	"minute": (*Scope).minute,
	"hour":   (*Scope).hour,
	"day":    (*Scope).day,
}

func (s *Scope) call(n *ast.CallNode) (*Expr, error) {
	name := n.Callee.String()
	build, ok := functions[name]
	if !ok {
		return nil, fmt.Errorf("unknown function %q: %s", name, suggest.Among(name, slices.Sorted(maps.Keys(functions))))
	}
	arguments, err := s.compileAll(n.Arguments)
	if err != nil {
		return nil, err
	}
	return build(s, arguments)
}

const (
	microsPerMinute = int64(time.Minute / time.Microsecond)
	microsPerDay    = value.SecondsPerDay * 1e6
)

func requireTime(function string, arguments []*Expr) error {
	if len(arguments) != 1 || arguments[0].Type.Kind != value.Timestamp {
		return fmt.Errorf("%s takes a time: write %[1]s(time)", function)
	}
	return nil
}

func (s *Scope) minute(arguments []*Expr) (*Expr, error) {
	minutes := 1
	if len(arguments) == 2 {
		constant, ok := arguments[1].node.(*ast.IntegerNode)
		if !ok || constant.Value == 0 || 60%constant.Value != 0 {
			return nil, fmt.Errorf("an hour cannot be divided into buckets of %s minutes: use 1, 2, 3, 4, 5, 6, 10, 12, 15, 20 or 30", arguments[1])
		}
		minutes, arguments = constant.Value, arguments[:1]
	}
	return s.bucket("minute", arguments, Grain(minutes))
}

func (s *Scope) hour(arguments []*Expr) (*Expr, error) {
	return s.bucket("hour", arguments, Hour)
}

// bucket gives the instant at which the local clock last showed a multiple of the grain, or was changed.
func (s *Scope) bucket(function string, arguments []*Expr, grain Grain) (*Expr, error) {
	size := int64(grain) * microsPerMinute
	return &Expr{Type: value.Type{Kind: value.Timestamp}, Grain: grain.of(arguments), Number: func() NumberFunc {
		of, period := arguments[0].Number(), period{zone: s.Zone}
		var start, end int64 // of the last bucket
		return func(r *value.Record) int64 {
			at := of(r)
			if at < start || at >= end {
				period.cover(at)
				whole := at - floorMod(at+period.offset, size)
				start, end = max(whole, period.changed), min(whole+size, period.end)
			}
			return start
		}
	}}, requireTime(function, arguments)
}

func (s *Scope) day(arguments []*Expr) (*Expr, error) {
	return &Expr{Type: value.Type{Kind: value.Date}, Grain: Day.of(arguments), Number: func() NumberFunc {
		of, period := arguments[0].Number(), period{zone: s.Zone}
		return func(r *value.Record) int64 {
			at := of(r)
			period.cover(at)
			local := at + period.offset
			return (local - floorMod(local, microsPerDay)) / microsPerDay
		}
	}}, requireTime("day", arguments)
}

func floorMod(n, size int64) int64 {
	if n %= size; n < 0 {
		return n + size
	}
	return n
}

// A period is a stretch of time over which a zone keeps one offset. All are in microseconds.
type period struct {
	zone               *time.Location
	start, end, offset int64
	changed            int64 // start, if the clock was changed then
}

// cover moves the period to the one that holds at.
func (p *period) cover(at int64) {
	if at >= p.start && at < p.end {
		return
	}
	local := time.UnixMicro(at).In(p.zone)
	_, offset := local.Zone()
	start, end := local.ZoneBounds()
	*p = period{zone: p.zone, start: math.MinInt64, end: math.MaxInt64, offset: int64(offset) * 1e6, changed: math.MinInt64}
	if !start.IsZero() {
		p.start = start.UnixMicro()
		// Go also ends a period at each new year.
		if _, before := start.Add(-time.Second).Zone(); before != offset {
			p.changed = p.start
		}
	}
	if !end.IsZero() {
		p.end = end.UnixMicro()
	}
}
