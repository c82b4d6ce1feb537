// Package lookup turns a dimension table into a snapshot: a file in which a key's row can be found with one read.
//
// A snapshot is its entries, each a key and a row after their lengths; then a directory of where each bucket of entries
// starts; then a trailer. Exact keys lie in the order of their hashes. Address ranges lie in the order of their starts.
package lookup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"logmill/internal/events"
	"logmill/internal/input"
	"logmill/internal/storage"
)

// A Spec says where a lookup's rows are, and what is wanted of them.
type Spec struct {
	Name string
	// The rows are in the files of a Path, or else are a Query's.
	Path                            string
	Query                           string
	Connect, Username, PasswordFile string

	Format *events.Format
	// Zone is that of times without an offset.
	Zone *time.Location
	// Key and Values list slots of the Format. If Ranged, the Key is a network, or a first and last address.
	Key, Values []int
	Ranged      bool
	// Duplicates says which of a key's different rows counts.
	Duplicates Rule
	// Existing names the table whose keys these are, if they are one's. They are then laid out as in the shuffle.
	Existing string
}

// A Rule chooses among duplicates.
type Rule string

// The rules.
const (
	Refuse Rule = "refuse"
	First  Rule = "first"
	Last   Rule = "last"
)

// Slots lists those that are read.
func (s *Spec) Slots() []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Key, s.Values))))
}

// String spells all that decides a snapshot, but its rows.
func (s *Spec) String() string {
	return fmt.Sprint(format, s.Format, s.Zone, s.Key, s.Values, s.Ranged, s.Duplicates, s.Existing)
}

// Files lists those of the Path.
func (s *Spec) Files(files *storage.FS) ([]storage.File, error) {
	found, err := files.Find([]string{s.Path}, storage.Filter{Hidden: input.Unfinished, MustMatch: true})
	if err == nil && len(found) == 0 && s.Existing == "" {
		err = fmt.Errorf("%s holds no files, so nothing would match: wait for its import to end", s.Path)
	}
	return found, err
}

// AddFiles adds the rows of files. Any that is malformed is an error.
func (b *Builder) AddFiles(ctx context.Context, files *storage.FS, found []storage.File) error {
	typed := *b.spec.Format
	typed.Kind = events.Avro
	readers := map[bool]*events.Reader{false: b.NewReader(ctx, b.spec.Format), true: b.NewReader(ctx, &typed)}
	for _, file := range found {
		b.Begin(file.Path)
		_, err := readers[events.IsTyped(files, file)].ReadRange(files, input.Range{Path: file.Path, Size: file.Size, End: input.ToEnd})
		if b.err != nil {
			return b.err
		} else if err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return nil
}

// NewReader returns a Reader whose events the Builder takes for rows.
func (b *Builder) NewReader(ctx context.Context, format *events.Format) (r *events.Reader) {
	r = format.NewReader(b.spec.Slots(), b.spec.Zone, nil, events.Sink{
		Event: func(_ []byte, _ int64) { b.add(r.Record, r.Lines) },
		Reject: func(line []byte, _ int64, reason string) {
			b.fail(r.Lines, fmt.Errorf("%s: %s", reason, format.Advice([][]byte{line})))
		},
		Block: func(int) error { return cmp.Or(b.err, ctx.Err()) },
	})
	return r
}
