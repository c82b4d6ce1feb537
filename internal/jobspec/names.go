package jobspec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"logmill/internal/expr"
)

// A resolver gives expressions the names that `let` and `lookups` define. Each is compiled when it is first used,
// so they may refer to each other in any order, and a field is read only if something needs it.
type resolver struct {
	job     *Job
	scope   *expr.Scope
	lets    *node
	lookups map[string]*joined
	done    map[string]*expr.Expr
	// open holds the names that are being compiled.
	open map[string]bool
}

func newResolver(j *Job) *resolver {
	r := &resolver{job: j, lookups: map[string]*joined{}, done: map[string]*expr.Expr{}, open: map[string]bool{}}
	r.scope = &expr.Scope{Fields: j.Input.Format.Fields(), Zone: j.Zone, Time: j.Input.Time, Declared: j.Input.Format.Access == nil, Resolve: r.resolve}
	return r
}

var plainName = regexp.MustCompile(`^\pL[\pL\pN_]*$`)

func (r *resolver) declare(job *node) error {
	r.lets = job.get("let")
	for _, section := range []*node{r.lets, job.get("lookups")} {
		if section.kind != null && section.kind != mapping {
			return section.errorf("%s must give each a name: write `name: …` lines under it", section.key)
		}
		for _, n := range section.children {
			if !plainName.MatchString(n.key) {
				return n.errorf("%q cannot be used in an expression: start with a letter, then use letters, digits and underscores", n.key)
			}
			if section == r.lets {
				r.scope.Names = append(r.scope.Names, n.key)
			} else if err := r.readLookup(n); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkAll compiles every name, so that one which nothing uses is checked too, but leaves no field wanted for it.
func (r *resolver) checkAll() error {
	trial := newResolver(&Job{Input: r.job.Input, Zone: r.job.Zone, dir: r.job.dir})
	err := trial.declare(r.job.document)
	for _, n := range trial.lets.children {
		_, bad := trial.resolve(n.key)
		err = cmp.Or(err, bad)
	}
	for _, n := range r.job.document.get("lookups").children {
		if n.get("match").kind != null && err == nil {
			_, err = trial.row(trial.lookups[n.key])
		}
		err = cmp.Or(err, r.require(r.lookups[n.key]))
	}
	return err
}

// resolve lets a name stand for a field that it is defined by, as in `path: lower(path)`.
func (r *resolver) resolve(name string) (*expr.Expr, error) {
	if table, field, dotted := strings.Cut(name, "."); dotted && r.lookups[table] != nil && !r.open[table+"."] {
		if _, own := r.scope.Fields[name]; !own || r.lookups[table].has(field) {
			return r.column(r.lookups[table], field)
		}
	}
	n := r.lets.get(name)
	_, isField := r.scope.Fields[name]
	switch {
	case !slices.Contains(r.lets.children, n), r.open[name] && isField:
		return nil, nil
	case r.open[name]:
		return nil, fmt.Errorf("%s is defined by itself", name)
	case r.done[name] != nil:
		return r.done[name], nil
	}
	r.open[name] = true
	defer delete(r.open, name)
	err := cmp.Or(n.require("status >= 500"), n.read(func(source string) error {
		e, err := r.scope.Compile(source)
		if err == nil {
			r.done[name] = r.scope.Let(name, e)
		}
		return explainField(err)
	}))
	return r.done[name], err
}
