// Package jobspec reads a job file into a checked plan.
package jobspec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"time"

	"logmill/internal/aggregate"
	"logmill/internal/events"
	"logmill/internal/expr"
	"logmill/internal/lookup"
	"logmill/internal/value"
)

// A Job says what to read, what to compute and where the rows go. Its paths are absolute.
type Job struct {
	Name  string
	File  string
	Input Input
	State string
	// Keep is how long a batch stays in State once it is made, even if every shard has it.
	Keep    time.Duration
	Collect Collect
	Zone    *time.Location
	Where   *expr.Expr // nil keeps every line
	// Lookups also holds the existing keys of tables. Required lists those in which a line must find a row.
	Lookups  []*lookup.Spec
	Required []Requirement
	// Memos is how many a Record needs.
	Memos  int
	Shards Shards
	Tables []Table

	dir      string
	document *node
}

// Input describes the logs.
type Input struct {
	Paths  []string
	Format *events.Format
	// Time names the field that says when an event happened, if one does.
	Time string
	// Slots lists the fields that the job uses.
	Slots []int
	// MaxRejected is the share of a file's lines that may be rejected before the file is held.
	MaxRejected float64
	// Settle is how long a file must be idle to count as finished.
	Settle time.Duration
}

// Collect describes how lines are taken in.
type Collect struct {
	Listen []*url.URL
	// Roll is the longest that a file stays open.
	Roll time.Duration
	// Spool is the local directory in which lines wait.
	Spool string
}

// A Table is one aggregation or, if it is Raw, has a row for each line, whose columns are its Keys.
type Table struct {
	Name     string
	Where    *expr.Expr // nil keeps every line that the job keeps
	Keys     []Column
	Measures []Measure
	Raw      bool
	// AtLeastOnce loads a Raw table with no transaction.
	AtLeastOnce bool
	// Existing is the index of the lookup that parts its rows into inserts and updates, or -1.
	Existing int
	// ShardKey is the index of the key that places a row.
	ShardKey int
	// Replace makes a load overwrite the measures of rows that exist, instead of merging with them.
	Replace bool
	// TimeKey is the index of the first key that is the event's time or a bucket of it, or -1.
	TimeKey int
	// Retain, if set, is the age at which rows are deleted.
	Retain time.Duration
}

// A Column is a named value in a table.
type Column struct {
	Name string
	Type value.Type
	Expr *expr.Expr
}

// A Measure sums up the values of its Expr over each group. A count of all lines has none.
type Measure struct {
	Column
	aggregate.Measure
}

// StateSuffix ends the name of the column that holds a measure's state.
const StateSuffix = "__state"

// Ops returns the operations of all the measures.
func (t *Table) Ops() (ops []aggregate.Op) {
	for _, m := range t.Measures {
		ops = append(ops, m.Ops()...)
	}
	return ops
}

// WritesRows reports whether any table is Raw.
func (j *Job) WritesRows() bool {
	return slices.ContainsFunc(j.Tables, func(t Table) bool { return t.Raw })
}

// Fingerprint identifies all that decides which rows come from which lines, and which shard holds them.
// Paths, addresses, comments and spelling play no part.
func (j *Job) Fingerprint() string {
	plan := fmt.Appendf(nil, "%q %q", j.Name, j.Input.Format)
	for i := range j.Tables {
		plan = fmt.Appendf(plan, " %q %s", j.Tables[i].Name, j.Definition(&j.Tables[i]))
	}
	return digest(plan)
}

// Definition identifies what a table's rows mean and where they lie. Ledgers store it, so it must never change
// for a given job file. The log format plays no part: a server may change it.
func (j *Job) Definition(t *Table) string {
	text := fmt.Appendf(nil, "%q %q %q", j.Zone, j.Where.Meaning(), t.Where.Meaning())
	for _, r := range j.Required {
		text = fmt.Appendf(text, "\nrequire %q", r.Row.Meaning())
	}
	if j.Shards.Count() > 1 {
		text = fmt.Appendf(text, "\nshards %d %s %d", j.Shards.Count(), j.Shards.rule, t.ShardKey)
	}
	if t.Raw || t.Existing >= 0 || j.Shards.tableName != "" {
		text = fmt.Appendf(text, "\nraw %t %t existing %t name %q", t.Raw, t.AtLeastOnce, t.Existing >= 0, j.Shards.tableName)
	}
	for _, k := range t.Keys {
		text = fmt.Appendf(text, "\nkey %q %q %d", k.Name, k.Expr.Meaning(), k.Type.Width)
	}
	for _, m := range t.Measures {
		text = fmt.Appendf(text, "\nmeasure %q %s %q %v", m.Name, m.Function, m.Expr.Meaning(), m.Percent)
	}
	return digest(text)
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
