package output

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"logmill/internal/expr"
	"logmill/internal/value"
)

// A Series says what a shard must hold to have all of a job's batches, which are numbered from 1.
// Each batch carries the Series up to itself, so it can be loaded where the job's state is out of reach.
type Series struct {
	Job  string `json:"job"`
	Last int    `json:"last"`
	// Every shard was last seen to have the batches up to Settled. Those up to Expired have been deleted.
	Settled int                `json:"settled"`
	Expired int                `json:"expired"`
	Tables  map[string]Lineage `json:"tables"`
	// Rebuilds lists those that have not expired.
	Rebuilds []Rebuild `json:"rebuilds,omitempty"`
}

// A Lineage is the history of one table.
type Lineage struct {
	Definition string `json:"definition"`
	// Its rows come from the batches from Since to Last. Rebuilt is the latest of them that is a Rebuild, or 0.
	Since   int `json:"since"`
	Last    int `json:"last"`
	Rebuilt int `json:"rebuilt,omitempty"`
	// Horizon is the instant before which its events have expired. It never goes back, or late lines would make part of a row.
	Horizon int64 `json:"horizon"`
	// Every row's bucket lies within one of Grain, in Zone.
	Grain expr.Grain `json:"grain"`
	Zone  string     `json:"zone"`
	// Shards is how many hold its rows.
	Shards int `json:"shards"`
}

// A Rebuild is a batch whose rows take the place of all those in a Window of some tables.
type Rebuild struct {
	Number int          `json:"number"`
	Window value.Window `json:"window"`
	Tables []string     `json:"tables"`
	// After is the last batch that must be loaded before it: the events of the later ones all lie in its Window.
	After int `json:"after"`
	// Shards is how many there were before it. The others need no earlier batch.
	Shards int `json:"shards"`
}

// Supersedes reports whether the Rebuild makes what a batch has for a shard's table needless.
func (r Rebuild) Supersedes(batch int, table string, shard int) bool {
	return batch < r.Number && (batch > r.After || shard >= r.Shards) && slices.Contains(r.Tables, table)
}

// Clone returns a Series that shares nothing that changes.
func (s Series) Clone() Series {
	tables := map[string]Lineage{}
	maps.Copy(tables, s.Tables)
	s.Tables, s.Rebuilds = tables, slices.Clone(s.Rebuilds)
	return s
}

// NewBatchID returns an id that tells a batch from any that a lost state gave the same number.
func NewBatchID(number int) string {
	return fmt.Sprintf("batch-%09d-%s", number, strings.ToLower(rand.Text()[:16]))
}

// BatchNumber returns the number in the id of a batch, or 0 for any other output's.
func BatchNumber(id string) (number int) {
	_, _ = fmt.Sscanf(id, "batch-%d-", &number)
	return number
}
