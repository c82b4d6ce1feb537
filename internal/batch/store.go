// Package batch keeps a job's state: which input has been read, and the output that came of it.
//
//	batches/<number>/   a sealed output, with _meta/batch.json saying what was read
//	catalog.json        the sum of the batches so far, to save reading them all
//	work/               outputs being written
//
// A batch binds when its directory is renamed into batches/. The rename fails if another run got there first,
// so two runs can never both take the same lines.
package batch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/storage"
)

// Version is the format of the catalog and of batch records.
const Version = 1

const (
	catalogFile = "catalog.json"
	recordFile  = "_meta/batch.json"
	idPrefix    = "batch-"
	// abandoned is the age at which work that no lock protects is taken for a dead run's.
	abandoned = 7 * 24 * time.Hour
)

// A Batch is an output that is bound to be loaded.
type Batch struct {
	Number int    `json:"number"`
	ID     string `json:"id"`
	// Tables gives the definition of each table that it holds.
	Tables map[string]string `json:"tables"`
}

type catalog struct {
	Version int     `json:"version"`
	Job     string  `json:"job"`
	Batches []Batch `json:"batches"`
	Logs    []*log  `json:"logs"`
}

// A Store is an open state directory.
type Store struct {
	job   *jobspec.Job
	files *storage.FS
	lock  *flock.Flock
	catalog

	checking sync.Mutex
	ids      map[string]bool // of the first indexed batches
	indexed  int
}

// Open reads a job's state, making it if it is new. On a local disk it first waits for any other run to end.
func Open(ctx context.Context, files *storage.FS, job *jobspec.Job) (*Store, error) {
	if root := storage.Root(job.State); root != "" && !strings.HasPrefix(root, "hdfs://") {
		return nil, fmt.Errorf("the state %s needs renames that cannot half happen: keep it on a local disk or on hdfs://", job.State)
	}
	s := &Store{job: job, files: files, ids: map[string]bool{}, catalog: catalog{Version: Version, Job: job.Name}}
	if err := files.MkdirAll(s.path("batches")); err != nil {
		return nil, err
	}
	err := s.acquire(ctx)
	if err == nil {
		err = s.read()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close lets the next run in.
func (s *Store) Close() error {
	if s.lock == nil {
		return nil
	}
	return s.lock.Close()
}

func (s *Store) path(elements ...string) string { return storage.Join(s.job.State, elements...) }

// Dir returns the directory of a Batch.
func (s *Store) Dir(b Batch) string { return s.path("batches", fmt.Sprintf("%09d", b.Number)) }

// acquire takes the lock, which dies with its process, and clears away what dead runs left.
func (s *Store) acquire(ctx context.Context) error {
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
	return nil
}

func (s *Store) read() error {
	if err := output.ReadJSON(s.files, s.path(catalogFile), &s.catalog); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: delete it, and it will be rebuilt from the batches", err)
	}
	if err := s.accept(s.Version, s.Job); err != nil {
		return err
	}
	return s.CatchUp()
}

func (s *Store) accept(version int, job string) error {
	if version != Version {
		return fmt.Errorf("%s has format %d, and this logmill reads format %d: upgrade it", s.job.State, version, Version)
	}
	if job != s.job.Name {
		return fmt.Errorf("%s is the state of the job %q: give each job its own, or put that name back", s.job.State, job)
	}
	return nil
}

// CatchUp takes in the batches that have been bound since the catalog was written.
func (s *Store) CatchUp() error {
	for {
		var r record
		err := output.ReadJSON(s.files, storage.Join(s.Dir(Batch{Number: s.nextNumber()}), recordFile), &r)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.accept(r.Version, r.Job); err != nil {
			return err
		}
		s.apply(r.Logs)
		s.Batches = append(s.Batches, r.Batch)
	}
}

func (s *Store) nextNumber() int {
	if len(s.Batches) == 0 {
		return 1
	}
	return s.Batches[len(s.Batches)-1].Number + 1
}

// apply replaces or adds logs.
func (s *Store) apply(logs []*log) {
	changed := map[string]bool{}
	for _, l := range logs {
		changed[l.ID] = true
	}
	s.Logs = append(slices.DeleteFunc(s.Logs, func(l *log) bool { return changed[l.ID] }), logs...)
}

func (s *Store) saveCatalog() error {
	data, err := json.Marshal(s.catalog)
	if err != nil {
		return err
	}
	return s.files.ReplaceFile(s.path(catalogFile), data)
}

func newID() string { return strings.ToLower(rand.Text()) }

// CheckLoaded returns an error if an output that a shard holds is a batch that this state never made.
// The lines of that batch would look new, and count twice. It is safe for concurrent use.
func (s *Store) CheckLoaded(id string) error {
	s.checking.Lock()
	defer s.checking.Unlock()
	if !strings.HasPrefix(id, idPrefix) || s.knows(id) {
		return nil
	}
	if err := s.CatchUp(); err != nil || s.knows(id) { // an overlapping run may have made it
		return err
	}
	return fmt.Errorf("it holds %s, which %s has no record of, so lines would count twice: the state was lost or is an old copy. "+
		"Restore it, or start over with empty databases", id, s.job.State)
}

func (s *Store) knows(id string) bool {
	for ; s.indexed < len(s.Batches); s.indexed++ {
		s.ids[s.Batches[s.indexed].ID] = true
	}
	return s.ids[id]
}
