// Package output writes and reads the directory that a job produces:
//
//	<table>/shard=<n>/part-*   rows, sorted by key unless there is one for each line
//	_rejects/part-*            lines that did not parse
//	_meta/*.json               what the directory holds
//	_SUCCESS                   written last
package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"logmill/internal/jobspec"
	"logmill/internal/storage"
)

// Version is the format of the directory.
const Version = 1

const (
	metaDir    = "_meta"
	sealedFile = metaDir + "/output.json"
	// RejectsDir holds the rejected lines: file, offset, reason and line.
	RejectsDir = "_rejects"
	// SuccessFile marks the directory as finished.
	SuccessFile = "_SUCCESS"
)

// A Manifest says what a directory, or one reducer's share of it, holds.
type Manifest struct {
	Version int `json:"version"`
	// ID is what the ledgers know the output by.
	ID   string `json:"id"`
	Plan string `json:"plan"`
	// Tables gives the definition of each table.
	Tables   map[string]string `json:"tables"`
	Reducers int               `json:"reducers"`
	// Mappers is set if they write parts too.
	Mappers int    `json:"mappers,omitempty"`
	Parts   []Part `json:"parts"`
	// Lookups names the snapshot of each that a batch used.
	Lookups map[string]string `json:"lookups,omitempty"`
	// Series is set for a batch of `logmill run`, which is its Last.
	Series *Series `json:"series,omitempty"`
}

// A Part is a file of rows.
type Part struct {
	Table    string `json:"table"`
	Shard    int    `json:"shard"`
	Name     string `json:"name"`
	Rows     int64  `json:"rows"`
	Bytes    int64  `json:"bytes"`
	Checksum uint32 `json:"crc32c"`
}

// Path returns where the Part lies within the directory.
func (p Part) Path() string { return fmt.Sprintf("%s/shard=%d/%s", p.Table, p.Shard, p.Name) }

func byPath(a, b Part) int { return strings.Compare(a.Path(), b.Path()) }

// NewManifest returns the Manifest of an output with no rows yet.
func NewManifest(job *jobspec.Job, id string, reducers int) Manifest {
	m := Manifest{Version: Version, ID: id, Plan: job.Fingerprint(), Tables: map[string]string{}, Reducers: reducers, Parts: []Part{}}
	for i := range job.Tables {
		m.Tables[job.Tables[i].Name] = job.Definition(&job.Tables[i])
	}
	return m
}

// Rows returns the number of rows in all parts.
func (m *Manifest) Rows() (rows int64) {
	for _, part := range m.Parts {
		rows += part.Rows
	}
	return rows
}

// Kinds of notes, which tasks leave under _meta.
const (
	MapNote    = "map"
	ReduceNote = "reduce"
	RowsNote   = "rows" // a mapper's parts
)

// WriteNote leaves a task's note.
func WriteNote[T any](tree *storage.Tree, kind string, task int, note T) error {
	data, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return tree.WriteFile(fmt.Sprintf("%s/%s-%05d.json", metaDir, kind, task), data)
}

// ReadNotes returns the notes of one kind.
func ReadNotes[T any](files *storage.FS, dir, kind string) ([]T, error) {
	entries, err := files.ReadDir(storage.Join(dir, metaDir))
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.FileInfo) bool {
		matched, _ := path.Match(kind+"-*.json", entry.Name())
		return !matched
	})
	notes := make([]T, len(entries))
	var group errgroup.Group
	group.SetLimit(8)
	for i, entry := range entries {
		group.Go(func() error { return ReadJSON(files, storage.Join(dir, metaDir, entry.Name()), &notes[i]) })
	}
	return notes, group.Wait()
}

// ReadJSON decodes a small file.
func ReadJSON[T any](files *storage.FS, name string, into *T) error {
	data, err := files.ReadFile(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", name, err)
	}
	return nil
}

// Assemble joins the manifests that the reducers left.
func Assemble(files *storage.FS, dir string) (Manifest, error) {
	shares, err := ReadNotes[Manifest](files, dir, ReduceNote)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(shares) == 0 {
		return Manifest{}, fmt.Errorf("%s has no manifest under %s, so it is not a job's output: name the directory that holds the tables", dir, metaDir)
	} else if err != nil {
		return Manifest{}, err
	}
	m := shares[0]
	for _, share := range shares[1:] {
		if share.ID != m.ID {
			return m, fmt.Errorf("%s mixes the outputs %s and %s: keep each in its own directory", dir, m.ID, share.ID)
		}
		m.Parts = append(m.Parts, share.Parts...)
	}
	if len(shares) != m.Reducers {
		return m, fmt.Errorf("%s has the manifests of %d reducers out of %d: copy it whole, or run the job again", dir, len(shares), m.Reducers)
	}
	written, err := ReadNotes[[]Part](files, dir, RowsNote)
	if m.Parts = append(m.Parts, slices.Concat(written...)...); err == nil && len(written) != m.Mappers {
		err = fmt.Errorf("%s has the manifests of %d mappers out of %d: copy it whole, or run the job again", dir, len(written), m.Mappers)
	}
	slices.SortFunc(m.Parts, byPath)
	return m, err
}

// Seal writes the Manifest of a whole directory, and marks it as finished.
func Seal(files *storage.FS, dir string, m Manifest) error {
	slices.SortFunc(m.Parts, byPath)
	data, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return err
	}
	if err := files.WriteFile(storage.Join(dir, sealedFile), append(data, '\n')); err != nil {
		return err
	}
	return files.WriteFile(storage.Join(dir, SuccessFile), nil)
}
