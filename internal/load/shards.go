// Package load puts rows into databases, each exactly once.
package load

import (
	"fmt"
	"slices"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/storage"
)

// Shards are the databases of a job.
type Shards struct {
	job   *jobspec.Job
	files *storage.FS
	all   []*Shard
	// Chosen are the ones to work on: at first, all.
	Chosen []*Shard
	// Series says which batches they should hold.
	Series output.Series
	// Made, if set, reports whether the job's state made the latest batch that a ledger has. Its id may be unknown, and empty.
	Made func(batch int, id string) (bool, error)
}

// A Shard is one of them.
type Shard struct {
	*database.DB
	Number int
	server *server
	// seen is its last Inspection, if that succeeded, with what has been loaded since.
	seen *Inspection
}

// Access says how far Open goes towards connecting.
type Access uint8

// The kinds of access.
const (
	Offline Access = iota // not even the password is read
	ReadOnly
	ReadWrite
)

// Open reads a job's URLs and password, without connecting.
func Open(job *jobspec.Job, files *storage.FS, access Access) (*Shards, error) {
	if err := job.RequireShards(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(job.Tables, func(t jobspec.Table) bool { return t.AtLeastOnce }) { // that is where its ledger is
		if err := job.RequireState(); err != nil {
			return nil, err
		}
	}
	address := dialect.Address{Username: job.Shards.Username, Dir: job.Dir(), ReadOnly: access != ReadWrite}
	if job.Shards.PasswordFile != "" && access != Offline {
		var err error
		if address.Password, err = files.ReadPassword(job.Shards.PasswordFile); err != nil {
			return nil, err
		}
	}
	s, servers := &Shards{job: job, files: files}, map[string]*server{}
	for number, url := range job.Shards.Connect {
		address.URL = url
		db, err := database.Open(address)
		if err != nil {
			return nil, job.ConnectError(number, err)
		}
		if servers[db.Server] == nil {
			writers := job.Shards.Writers
			if db.SingleWriter {
				writers = 1
			}
			servers[db.Server] = &server{shards: make(chan struct{}, writers), writers: make(chan struct{}, writers)}
		}
		s.all = append(s.all, &Shard{DB: db, Number: number, server: servers[db.Server]})
	}
	s.Chosen = s.all
	return s, nil
}

// Choose narrows the work to some shards.
func (s *Shards) Choose(numbers []int) error {
	s.Chosen = nil
	chosen := map[int]bool{}
	for _, number := range numbers {
		if number < 0 || number >= len(s.all) {
			return fmt.Errorf("the job has no shard %d: choose from 0 to %d", number, len(s.all)-1)
		}
		if !chosen[number] {
			s.Chosen, chosen[number] = append(s.Chosen, s.all[number]), true
		}
	}
	return nil
}

// Schema returns the statements that make a shard's tables.
func (s *Shards) Schema(shard *Shard) []string {
	var statements []string
	for i := range s.job.Tables {
		statements = append(statements, shard.CreateTable(s.design(shard, &s.job.Tables[i])))
	}
	if !s.keepsLedger() {
		return statements
	}
	return append(statements, shard.CreateTable(ledgerTable(shard.Dialect)))
}

func (s *Shards) design(shard *Shard, t *jobspec.Table) *dialect.Table {
	return design(shard.Dialect, t, s.job.Shards.TableName(t.Name, shard.Number))
}

// keepsLedger reports whether any table needs one in its database.
func (s *Shards) keepsLedger() bool {
	return slices.ContainsFunc(s.job.Tables, func(t jobspec.Table) bool { return !t.AtLeastOnce })
}

// Columns returns the name of a table in a shard, and of the columns of its rows, as the database has them.
// The last is dialect.DigestColumn, if it has one.
func (s *Shards) Columns(shard *Shard, t *jobspec.Table) (table string, columns []string) {
	designed := s.design(shard, t)
	return designed.Name, dialect.Names(designed.Columns)
}

// A ShardError is the failure of one shard.
type ShardError struct {
	Shard *Shard
	Err   error
}

func (e *ShardError) Error() string {
	return fmt.Sprintf("shard %d (%s): %v", e.Shard.Number, e.Shard.Name, e.Err)
}

func (e *ShardError) Unwrap() error { return e.Err }

// Temporary reports whether running again may succeed.
func (e *ShardError) Temporary() bool { return e.Shard.Transient(e.Err) }
