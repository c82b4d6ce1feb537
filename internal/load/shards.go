// Package load puts rows into databases, each exactly once.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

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

// A server limits the work on the shards that share it.
type server struct {
	shards, writers chan struct{}

	mu   sync.Mutex
	down error // the silence that spares later work the wait, until the server answers again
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
		if address.Password, err = ReadPassword(files, job.Shards.PasswordFile); err != nil {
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

// ReadPassword returns the content of a password file, without the line end that editors add.
func ReadPassword(files *storage.FS, name string) (string, error) {
	data, err := files.ReadFile(name)
	if err != nil {
		return "", fmt.Errorf("read the password file: %w", err)
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(string(data), "\uFEFF"), "\n"), "\r"), nil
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

// Each works on the chosen shards, a few of each server at a time, and returns the error of each.
// One that fails or hangs holds up no other server's.
func (s *Shards) Each(ctx context.Context, work func(i int, shard *Shard) error) []error {
	errs := make([]error, len(s.Chosen))
	var group sync.WaitGroup
	for i, shard := range s.Chosen {
		group.Go(func() {
			shard.server.shards <- struct{}{}
			defer func() { <-shard.server.shards }()
			defer shard.Release()
			err := cmp.Or(ctx.Err(), shard.server.outage())
			if err != nil {
				shard.seen = nil
			} else if err = work(i, shard); silent(err) && ctx.Err() == nil {
				shard.watch(ctx, err)
			}
			if err != nil {
				errs[i] = &ShardError{shard, err}
			}
		})
	}
	group.Wait()
	return errs
}

func silent(err error) bool {
	_, connecting := errors.AsType[*database.ConnectError](err)
	return connecting && errors.Is(err, context.DeadlineExceeded)
}

func (s *server) outage() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.down
}

// watch marks the shard's server as down, and tries it in the background until it answers.
func (shard *Shard) watch(ctx context.Context, err error) {
	server := shard.server
	server.mu.Lock()
	defer server.mu.Unlock()
	if server.down != nil {
		return
	}
	server.down = err
	go func() {
		for silent(err) && ctx.Err() == nil {
			err = shard.With(ctx, func(*dialect.Session) error { return nil })
		}
		server.mu.Lock()
		defer server.mu.Unlock()
		server.down = nil
	}()
}

// retry repeats work that a deadlock or a lost connection stopped. The work must be safe to repeat.
func retry(ctx context.Context, db *database.DB, work func() error) error {
	const attempts = 6
	for attempt, wait := 1, 50*time.Millisecond; ; attempt, wait = attempt+1, 2*wait {
		began := time.Now()
		err := work()
		// What took long to fail has been waited for enough.
		if err == nil || !db.Transient(err) || attempt == attempts || attempt > 1 && time.Since(began) > 4*time.Second {
			return err
		}
		if pause(ctx, wait); ctx.Err() != nil {
			return err
		}
	}
}

func pause(ctx context.Context, wait time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
}
