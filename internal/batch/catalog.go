package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"logmill/internal/output"
	"logmill/internal/storage"
	"logmill/internal/task"
	"logmill/internal/value"
)

// Version is the format of the catalog and of batch records.
const Version = 1

const recordFile = "_meta/batch.json"

// A header is what each record and the catalog say of the whole job.
type header struct {
	Version int `json:"version"`
	output.Series
	LastID string `json:"last_id"`
	// Totals counts every line that has been read.
	Totals task.Counts `json:"totals"`
	// Watched lists the input paths whose rotated files are looked for.
	Watched []string `json:"watched,omitempty"`
	// Snapshots gives the last batch that used each of those in LookupsDir.
	Snapshots map[string]int `json:"snapshots,omitempty"`
}

type catalog struct {
	header
	Logs []*log `json:"logs"`
	// Forgotten holds the events of the logs that are no longer listed.
	Forgotten value.Window `json:"forgotten"`
}

// A Summary says what one batch holds.
type Summary struct {
	Created time.Time `json:"created"`
	task.Counts
	// Events holds the times of its lines or, if it is a Rebuild, all those that it replaces.
	Events  value.Window `json:"events"`
	Rebuild bool         `json:"rebuild,omitempty"`
}

// A record is what a batch says of itself.
type record struct {
	header
	Summary Summary     `json:"summary"`
	Ranges  []readRange `json:"ranges"`
	// Logs holds the new state of each log that changed.
	Logs []*log `json:"logs"`
}

// A readRange is what a batch took from one log.
type readRange struct {
	Log    string       `json:"log"`
	Path   string       `json:"path"`
	Start  int64        `json:"start"`
	End    int64        `json:"end"`
	Events value.Window `json:"events"`
}

// Summary describes a batch that has not expired.
func (s *Store) Summary(batch int) (Summary, error) {
	var r struct {
		Summary Summary `json:"summary"`
	}
	err := output.ReadJSON(s.files, storage.Join(s.Dir(batch), recordFile), &r)
	return r.Summary, err
}

// Events returns a Window that holds every line that has been read.
func (s *Store) Events() value.Window {
	events := s.Forgotten
	for _, l := range s.Logs {
		events = events.Join(l.Events)
	}
	return events
}

// catalogs lists the catalog's files, the latest last. They are numbered so that a slow run cannot put back
// one that needs batches which have expired.
func (s *Store) catalogs() (files []storage.File, err error) {
	entries, err := s.files.ReadDir(s.job.State)
	for _, entry := range entries {
		if matched, _ := path.Match("catalog-*.json", entry.Name()); matched {
			files = append(files, storage.FileOf(s.path(entry.Name()), entry))
		}
	}
	slices.SortFunc(files, storage.ByPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

// Read brings the Store up to date, and changes no file.
func (s *Store) Read() error {
	files, err := s.catalogs()
	if s.opened = nil; err != nil {
		return err
	}
	if len(files) == 0 {
		return s.readFromTheFirst()
	}
	if latest := files[len(files)-1]; latest != s.saved {
		var read catalog
		if err := output.ReadJSON(s.files, latest.Path, &read); errors.Is(err, fs.ErrNotExist) { // another run has replaced it
			return s.Read()
		} else if _, damaged := errors.AsType[*json.SyntaxError](err); damaged {
			return fmt.Errorf("%w: restore it, or if no batch has expired yet, delete it", err)
		} else if err != nil {
			return err
		}
		if err := s.accept(read.header); err != nil {
			return err
		}
		s.catalog, s.saved, s.unsaved = read, latest, 0
	}
	return s.catchUp()
}

func (s *Store) readFromTheFirst() error {
	s.catalog, s.saved, s.unsaved = catalog{header: header{Version: Version, Series: output.Series{Job: s.job.Name}}}, storage.File{}, 0
	kept, _ := s.files.ReadDir(s.path("batches")) // there may be none
	if err := s.catchUp(); err != nil || s.Last > 0 || len(kept) == 0 {
		return err
	}
	return fmt.Errorf("%s has lost its catalog, and its first batches have expired: restore it, or start over with a new state and empty databases", s.job.State)
}

func (s *Store) accept(h header) error {
	if h.Version != Version {
		return fmt.Errorf("%s has format %d, and this logmill reads format %d: upgrade it", s.job.State, h.Version, Version)
	}
	if h.Job != s.job.Name {
		return fmt.Errorf("%s is the state of the job %q: give each job its own, or put that name back", s.job.State, h.Job)
	}
	return nil
}

// catchUp takes in the batches that have been bound since.
func (s *Store) catchUp() error {
	var changed []*log
	defer func() { s.apply(changed) }()
	for {
		var r record
		if err := output.ReadJSON(s.files, storage.Join(s.Dir(s.Last+1), recordFile), &r); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.accept(r.header); err != nil {
			return err
		}
		r.Expired = max(r.Expired, s.Expired)
		s.header, s.unsaved, changed = r.header, s.unsaved+1, append(changed, r.Logs...)
	}
}

// apply replaces or adds logs. Of two with one id, the later wins.
func (s *Store) apply(logs []*log) {
	latest := map[string]*log{}
	for _, l := range logs {
		latest[l.ID] = l
	}
	s.Logs = slices.DeleteFunc(s.Logs, func(l *log) bool { return latest[l.ID] != nil })
	for _, l := range logs {
		if latest[l.ID] == l {
			s.Logs = append(s.Logs, l)
		}
	}
}

func (s *Store) save() error {
	name := fmt.Sprintf("catalog-%09d.json", s.Last)
	if err := replaceJSON(s, name, s.catalog); err != nil {
		return err
	}
	files, err := s.catalogs()
	for i := 0; i < len(files) && err == nil; i++ {
		if files[i].Path < s.path(name) {
			err = s.files.RemoveAll(files[i].Path)
		} else if files[i].Path == s.path(name) {
			s.saved, s.unsaved = files[i], 0
		}
	}
	return err
}

func replaceJSON[T any](s *Store, name string, content T) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return s.files.Replace(s.path(name), data, s.path("work"))
}
