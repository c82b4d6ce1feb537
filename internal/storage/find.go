package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A File is a regular file as it was when it was listed.
type File struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // nanoseconds since 1970
	Inode    uint64 `json:"inode,omitempty"`
}

// FileOf returns the File that Stat described.
func FileOf(name string, info fs.FileInfo) File {
	return File{name, info.Size(), info.ModTime().UnixNano(), inode(info)}
}

// ByPath orders files.
func ByPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

// A Filter says what Find passes over.
type Filter struct {
	// Hidden judges the name of each file or directory that was found rather than named.
	Hidden func(name string) bool
	// Except lists directories to stay out of.
	Except []string
	// Flat makes a directory within a directory a NestedError.
	Flat bool
	// MustMatch makes a glob that matches nothing an error.
	MustMatch bool
}

// A NestedError reports a directory that Find was not to go into.
type NestedError struct{ Path string }

func (e *NestedError) Error() string { return e.Path + " is a directory" }

// IsGlob reports whether a path holds a wildcard.
func IsGlob(name string) bool { return globCharacter.MatchString(locate(name).path) }

// Find lists the files that paths name, each once, in order. A path is a file, a directory, read recursively,
// or a glob. A glob may match nothing; any other path must exist.
func (f *FS) Find(paths []string, filter Filter) ([]File, error) {
	filter.Except = slices.DeleteFunc(slices.Clone(filter.Except), func(dir string) bool { return dir == "" })
	finder := &finder{fs: f, Filter: filter, seen: map[string]bool{}}
	for _, dir := range filter.Except {
		finder.seen[realPath(dir)] = true
	}
	for _, name := range paths {
		if err := finder.addPath(name); err != nil {
			return nil, err
		}
	}
	// Links come last, so that a file that is also reached directly keeps its own name.
	for i := 0; i < len(finder.links); i++ {
		if err := finder.addFound(finder.links[i]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(finder.files, ByPath)
	return finder.files, nil
}

type finder struct {
	Filter
	fs    *FS
	seen  map[string]bool // real paths
	links []string
	files []File
}

func realPath(name string) string {
	if IsLocal(name) {
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			return resolved
		}
	}
	return name
}

func (f *finder) addPath(name string) error {
	info, err := f.fs.Stat(name)
	switch {
	case err == nil && !info.IsDir() && !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file: save its content to one", name)
	case err == nil:
		return f.add(name, realPath(name), info)
	case !IsGlob(name):
		return err
	}
	at := locate(name)
	base, pattern := doublestar.SplitPattern(at.path)
	matches, err := doublestar.Glob(globFS{f.fs, at.root + base}, pattern, doublestar.WithFailOnIOErrors())
	if err == nil && len(matches) == 0 && f.MustMatch {
		err = errors.New("it matches nothing")
	}
	if err != nil {
		return fmt.Errorf("expand %s: %w", name, err)
	}
	for _, match := range matches {
		match = Join(at.root+base, match)
		if f.hides(strings.TrimPrefix(match, at.root+base), pattern) ||
			slices.ContainsFunc(f.Except, func(dir string) bool { return Within(match, dir) }) {
			continue
		}
		if realPath(match) != match {
			f.links = append(f.links, match)
		} else if err := f.addFound(match); err != nil {
			return err
		}
	}
	return nil
}

// hides reports whether a wildcard matched something hidden.
func (f *finder) hides(match, pattern string) bool {
	literal := strings.Split(pattern, "/")
	return slices.ContainsFunc(strings.Split(match, "/"), func(name string) bool {
		return name != "" && f.Hidden(name) && !slices.Contains(literal, name)
	})
}

// addFound adds what a link or a glob led to, unless it has gone since.
func (f *finder) addFound(name string) error {
	info, err := f.fs.Stat(name)
	if err == nil {
		err = f.add(name, realPath(name), info)
	}
	return IgnoreMissing(err)
}

// IgnoreMissing drops an error that only says that a file does not exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f *finder) add(name, resolved string, info fs.FileInfo) error {
	if f.seen[resolved] {
		return nil
	}
	f.seen[resolved] = true
	if info.Mode().IsRegular() {
		f.files = append(f.files, FileOf(name, info))
	}
	if !info.IsDir() {
		return nil
	}
	entries, err := f.fs.ReadDir(name)
	name, resolved = strings.TrimSuffix(name, "/")+"/", strings.TrimSuffix(resolved, "/")+"/"
	for i := 0; i < len(entries) && err == nil; i++ {
		switch entry := entries[i]; {
		case f.Hidden(entry.Name()):
		case entry.Mode()&fs.ModeSymlink != 0:
			f.links = append(f.links, name+entry.Name())
		case entry.IsDir() && f.Flat:
			err = &NestedError{name + entry.Name()}
		default:
			err = IgnoreMissing(f.add(name+entry.Name(), resolved+entry.Name(), entry))
		}
	}
	return err
}

// globFS shows a directory to the glob library, which needs only Stat and ReadDir.
type globFS struct {
	fs   *FS
	root string
}

func (g globFS) Open(string) (fs.File, error)          { return nil, errors.ErrUnsupported }
func (g globFS) Stat(name string) (fs.FileInfo, error) { return g.fs.Stat(Join(g.root, name)) }

func (g globFS) ReadDir(name string) ([]fs.DirEntry, error) {
	infos, err := g.fs.ReadDir(Join(g.root, name))
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(info)
	}
	return entries, err
}
