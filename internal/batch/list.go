package batch

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"logmill/internal/input"
	"logmill/internal/storage"
)

// A listing is the files of the input.
type listing struct {
	files []storage.File
	// rotated holds those that no path names, but that were rotated from a file that one does. It is true of
	// those whose path has not been watched before, which are history that nobody asked for.
	rotated map[string]bool
	watched []string
}

func (s *Store) list() (*listing, error) {
	l, filter := &listing{rotated: map[string]bool{}}, storage.Filter{Hidden: input.Unfinished, Except: []string{s.job.State, s.job.Collect.Spool}}
	var paths []string
	var siblings []storage.File
	// Rotated files are listed first, so that one which is rotated meanwhile is not taken for history.
	for i, path := range s.job.Input.Paths {
		info, err := s.files.Stat(path)
		missing, watched, pattern := errors.Is(err, fs.ErrNotExist), slices.Contains(s.Watched, path), path
		glob := missing && storage.IsGlob(path)
		if missing && i == 0 && s.job.Collects() && !glob { // nothing has been collected yet
			continue
		}
		if !missing || glob || !watched { // between a rotation and the next line, a live file may be missing
			paths = append(paths, path)
		}
		if err == nil && info.IsDir() || glob && strings.HasSuffix(path, "*") {
			continue
		} else if !glob {
			pattern = storage.EscapeGlob(path)
		}
		found, err := s.files.Find([]string{pattern + "[-.]*"}, filter)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if matched, _ := doublestar.Match(pattern, family(file.Path)); matched {
				if _, seen := l.rotated[file.Path]; !seen {
					siblings, l.rotated[file.Path] = append(siblings, file), true
				}
				l.rotated[file.Path] = l.rotated[file.Path] && !watched
			}
		}
		l.watched = append(l.watched, path)
	}
	var err error
	if l.files, err = s.files.Find(paths, filter); err != nil || len(siblings) == 0 {
		return l, err
	}
	// A link may lead to a file that is also found by its own name.
	same := map[storage.File]bool{}
	for _, file := range l.files {
		delete(l.rotated, file.Path)
		same[nameless(file)] = file.Inode != 0
	}
	for _, file := range siblings {
		if _, only := l.rotated[file.Path]; only && !same[nameless(file)] {
			l.files = append(l.files, file)
		}
	}
	return l, nil
}

func nameless(file storage.File) storage.File {
	file.Path = ""
	return file
}
