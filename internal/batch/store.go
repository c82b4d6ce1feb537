// Package batch keeps a job's state: which input has been read, and the output that came of it.
//
//	batches/<number>/       a sealed output, with _meta/batch.json saying what was read
//	catalog-<number>.json   the sum of the batches up to that one
//	failures.json           why shards failed in the last run
//	ledger/                 that of the tables that cannot have one in their database
//	lookups/                the snapshots that the batches used
//	work/                   outputs being written
//
// A batch binds when its directory is renamed into batches/. The rename fails if another run got there first,
// so two runs can never both take the same lines.
package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/runner"
	"logmill/internal/storage"
)

// abandoned is the age at which work that no lock protects is taken for a dead run's.
const abandoned = 7 * 24 * time.Hour

// A Store is a state directory. It knows nothing until it is Read.
type Store struct {
	job   *jobspec.Job
	files *storage.FS
	lock  *flock.Flock
	// Snapshot, which a job with lookups needs, is called for each batch.
	Snapshot func() (runner.Snapshots, error)
	catalog
	// saved is the catalog's file, and unsaved counts the batches since.
	saved   storage.File
	unsaved int

	// mu guards what the loaders of several shards call.
	mu     sync.Mutex
	opened map[int]func() (*output.Dir, error)
}

// New returns a job's Store.
func New(files *storage.FS, job *jobspec.Job) (*Store, error) {
	if root := storage.Root(job.State); root != "" && !strings.HasPrefix(root, "hdfs://") {
		return nil, fmt.Errorf("the state %s needs renames that cannot half happen: keep it on a local disk or on hdfs://", job.State)
	}
	return &Store{job: job, files: files}, job.RequireState()
}

func (s *Store) path(elements ...string) string { return storage.Join(s.job.State, elements...) }

// LookupsDir holds snapshots, within a state.
const LookupsDir = "lookups"

// Dir returns the directory of a batch.
func (s *Store) Dir(batch int) string { return s.path("batches", fmt.Sprintf("%09d", batch)) }

// Begin makes the state if it is new, clears away what dead runs left, and Reads it.
// On a local disk it first waits for any other run to End. That lock dies with its process.
func (s *Store) Begin(ctx context.Context) error {
	if err := s.files.MkdirAll(s.path("batches")); err != nil {
		return err
	}
	if storage.IsLocal(s.job.State) {
		s.lock = flock.New(s.path("lock"), flock.SetPermissions(0o666))
		locked, err := s.lock.TryLock()
		if err == nil && !locked {
			slog.Info("waiting for another run of " + s.job.Name + " to end")
			_, err = s.lock.TryLockContext(ctx, 50*time.Millisecond)
		}
		if err != nil {
			return fmt.Errorf("lock %s: %w", s.lock.Path(), err)
		}
	}
	leftovers, _ := s.files.ReadDir(s.path("work")) // there may be none
	for _, entry := range leftovers {
		if s.lock != nil || time.Since(entry.ModTime()) > abandoned {
			if err := s.files.RemoveAll(s.path("work", entry.Name())); err != nil {
				return err
			}
		}
	}
	return s.Read()
}

// End lets the next run in.
func (s *Store) End() {
	if s.lock != nil {
		_ = s.lock.Close()
		s.lock = nil
	}
}

// Open returns the output of a batch. It is safe for concurrent use.
func (s *Store) Open(batch int) (*output.Dir, error) {
	const shared = 64 // among shards that are at about the same batch
	s.mu.Lock()
	if s.opened == nil || len(s.opened) > shared {
		s.opened = map[int]func() (*output.Dir, error){}
	}
	if s.opened[batch] == nil {
		s.opened[batch] = sync.OnceValues(func() (*output.Dir, error) { return output.Open(s.files, s.Dir(batch)) })
	}
	open := s.opened[batch]
	s.mu.Unlock()
	return open()
}

// Made reports whether a batch is this state's, as far as can be told. The id may be empty. It is safe for concurrent use.
func (s *Store) Made(batch int, id string) (bool, error) {
	if batch <= s.Expired || batch == s.Last && id == s.LastID {
		return true, nil
	}
	// It may lie beyond Last, if an overlapping run made it.
	dir, err := output.Open(s.files, s.Dir(batch))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && (id == "" || id == dir.ID), err
}

const failuresFile = "failures.json"

// Failures returns the error of each shard that the last run failed to load.
func (s *Store) Failures() map[int]string {
	failures := map[int]string{}
	_ = output.ReadJSON(s.files, s.path(failuresFile), &failures) // they only explain
	return failures
}

// NoteFailures replaces them.
func (s *Store) NoteFailures(failures map[int]string) error {
	if maps.Equal(failures, s.Failures()) {
		return nil
	}
	return replaceJSON(s, failuresFile, failures)
}
