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
	"logmill/internal/expr"
	"logmill/internal/logformat"
	"logmill/internal/value"
	"logmill/partitioner"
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
	Shards  Shards
	Tables  []Table

	dir      string
	document *node
}

// Input describes the logs.
type Input struct {
	Paths  []string
	Format *logformat.Format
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

// Shards describes the databases.
type Shards struct {
	// Connect holds a JDBC URL for each shard. It is empty in a job that is only aggregated.
	Connect      []string
	Username     string
	PasswordFile string
	// Writers is how many connections may write to one server at once.
	Writers int

	key          string
	functionName string
	function     partitioner.Function
}

// Count returns the number of shards.
func (s *Shards) Count() int { return max(1, len(s.Connect)) }

// Place returns the shard of a key.
func (s *Shards) Place(key partitioner.Key) int {
	if s.Count() == 1 {
		return 0
	}
	return s.function(key, s.Count())
}

// A Table is one aggregation.
type Table struct {
	Name     string
	Where    *expr.Expr // nil keeps every line that the job keeps
	Keys     []Column
	Measures []Measure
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

// A Measure merges a value over each group. If Counts is set, that value is 1 for each line on which Expr,
// if there is one, is present or true.
type Measure struct {
	Column
	Op     aggregate.Op
	Counts bool
}

// Ops returns the operation of each measure.
func (t *Table) Ops() []aggregate.Op {
	ops := make([]aggregate.Op, len(t.Measures))
	for i, m := range t.Measures {
		ops[i] = m.Op
	}
	return ops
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
	text := fmt.Appendf(nil, "%q %q %q", j.Zone, j.Where, t.Where)
	if j.Shards.Count() > 1 {
		text = fmt.Appendf(text, "\nshards %d %s %d", j.Shards.Count(), j.Shards.functionName, t.ShardKey)
	}
	for _, k := range t.Keys {
		text = fmt.Appendf(text, "\nkey %q %q %d", k.Name, k.Expr, k.Type.Width)
	}
	for _, m := range t.Measures {
		text = fmt.Appendf(text, "\nmeasure %q %q %d %t", m.Name, m.Expr, m.Op, m.Counts)
	}
	return digest(text)
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// ShardOf returns the shard that holds a value of the job's shard key, given as a person would type it.
func (j *Job) ShardOf(typed string) (int, error) {
	if j.Shards.Count() == 1 {
		return 0, nil
	}
	t := j.Tables[max(0, slices.IndexFunc(j.Tables, func(t Table) bool { return t.Keys[t.ShardKey].Name == j.Shards.key }))]
	column := t.Keys[t.ShardKey]
	if column.Type.Kind == value.Text {
		return j.Shards.Place(partitioner.Key{Text: value.AppendKeyText(nil, []byte(typed), column.Type.Width)}), nil
	}
	n, ok := column.Type.ParseNumber([]byte(typed))
	if !ok {
		return 0, fmt.Errorf("%q is not a value of the shard key %s (%s): write it as the table holds it", typed, column.Name, column.Type.Kind)
	}
	return j.Shards.Place(partitioner.Key{Text: column.Type.AppendNumber(nil, n), Int: n}), nil
}
