package storage

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// A location is a path taken apart. Hadoop's paths look like URLs but are not percent-encoded.
type location struct {
	root string // scheme://authority, or empty on the local disk
	path string
}

var remoteRoot = regexp.MustCompile(`^([A-Za-z][\w+.-]*):(?://([^/]*))?(/|$)`)

func locate(name string) location {
	m := remoteRoot.FindStringSubmatch(name)
	if m == nil {
		return location{path: name}
	}
	at := location{path: path.Clean("/" + name[len(m[0]):])}
	if scheme := strings.ToLower(m[1]); scheme != "file" {
		at.root = scheme + "://" + m[2]
	}
	return at
}

func (l location) String() string { return l.root + l.path }

// IsLocal reports whether a path is on the local disk.
func IsLocal(name string) bool { return locate(name).root == "" }

// Resolve returns name in its clean, absolute form. A relative one starts at dir.
func Resolve(dir, name string) string {
	at := locate(name)
	if filepath.IsAbs(at.path) {
		return at.root + path.Clean(at.path)
	}
	return Join(dir, name)
}

// Abs is Resolve from the working directory.
func Abs(name string) (string, error) {
	dir, err := filepath.Abs(".")
	return Resolve(dir, name), err
}

// Join appends elements to a local or remote path.
func Join(dir string, elements ...string) string {
	at := locate(dir)
	return at.root + path.Join(append([]string{at.path}, elements...)...)
}

// Dir returns the directory that holds a path.
func Dir(name string) string { return Join(name, "..") }

// Within reports whether name is dir or lies under it.
func Within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// Root returns the scheme and authority of a path, which are empty for a local one.
func Root(name string) string { return locate(name).root }
