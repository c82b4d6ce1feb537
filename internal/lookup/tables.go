package lookup

import (
	"errors"

	"logmill/internal/value"
)

// Tables has one for each of a job's lookups, or nil where it is not needed.
type Tables []*Table

// OpenAll opens the snapshots that have a path, reading the first of them whole for as long as memory lasts.
func OpenAll(paths []string, memory int64) (Tables, error) {
	all := make(Tables, len(paths))
	for i, path := range paths {
		if path == "" {
			continue
		}
		t, err := Open(path, memory)
		if err != nil {
			return nil, errors.Join(err, all.Close())
		}
		all[i], memory = t, memory-int64(len(t.entries))
	}
	return all, nil
}

// Memory returns the bytes that they hold.
func (all Tables) Memory() (size int64) {
	for _, t := range all {
		if t != nil {
			size += int64(max(len(t.entries), len(t.offsets)))
		}
	}
	return size
}

// Close closes each.
func (all Tables) Close() (err error) {
	for _, t := range all {
		if t != nil {
			err = errors.Join(err, t.Close())
		}
	}
	return err
}

// Finders returns one for each, for a goroutine.
func (all Tables) Finders() []value.Finder {
	finders := make([]value.Finder, len(all))
	for i, t := range all {
		if t != nil {
			finders[i] = t.Finder()
		}
	}
	return finders
}
