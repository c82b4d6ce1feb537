package batch

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"logmill/internal/input"
	"logmill/internal/storage"
	"logmill/internal/value"
)

const (
	headLen = 4 << 10
	tailLen = 1 << 10
)

// A log is one growing sequence of lines. Rotation renames, copies and compresses it, so it is known by its content,
// and several files may hold it at once.
type log struct {
	ID string `json:"id"`
	// Offset is how much of it has been read.
	Offset int64 `json:"offset"`
	// Head marks its first bytes, and Tail, if known, those just before Offset.
	Head input.Mark `json:"head"`
	Tail input.Mark `json:"tail,omitzero"`
	// Events holds the times of the lines that have parsed. It is empty if none has.
	Events value.Window `json:"events,omitzero"`
	// Skipped says that it was rotated before the job began, and is not to be read.
	Skipped bool     `json:"skipped,omitempty"`
	Members []member `json:"members"`
	// Gone is when its last file was first missed, in seconds since 1970.
	Gone int64 `json:"gone,omitempty"`
}

// A member is a file that held a log when it was last looked at.
type member struct {
	storage.File
	// Done says that it had nothing left to read.
	Done bool `json:"done,omitempty"`
	// Held says why it was not read, and HeldUnder by which settings.
	Held      string `json:"held,omitempty"`
	HeldUnder string `json:"held_under,omitempty"`
}

// matters reports whether anything would be lost with the log's record.
func (l *log) matters() bool {
	return l.Offset > 0 || slices.ContainsFunc(l.Members, func(m member) bool { return m.Held != "" })
}

// note adds or replaces a member.
func (l *log) note(m member) {
	l.Members = append(slices.DeleteFunc(l.Members, func(old member) bool { return old.Path == m.Path }), m)
}

// rotation matches what logrotate and its kin append to a name.
var rotation = regexp.MustCompile(`(?:\.\d{1,3}|[.-](?:\d{8}|\d{10}|\d{8}-\d+|\d{4}-\d\d-\d\d(?:[-_T][\d_-]+)?))?(?:\.(?:gz|bz2|zst))?$`)

// family returns the path of the live file that a file may have been rotated from.
func family(path string) string {
	// The expression is slow, so it sees only what could be a suffix.
	bare := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".bz2"), ".zst")
	stem := len(strings.TrimRight(bare, "0123456789._-T"))
	if stem == len(path) {
		return path
	}
	return path[:stem+rotation.FindStringIndex(path[stem:])[0]]
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }
