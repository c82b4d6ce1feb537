// Package runner turns ranges of logs into a job's output directory, in this process or on a Hadoop cluster.
package runner

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"logmill/internal/events"
	"logmill/internal/input"
	"logmill/internal/jobspec"
	"logmill/internal/lookup"
	"logmill/internal/output"
	"logmill/internal/storage"
	"logmill/internal/task"
	"logmill/internal/value"
)

// An Engine runs the map and reduce tasks.
type Engine interface {
	// run writes rows and rejects into a directory that does not exist, and reports on every piece that it read.
	run(ctx context.Context, work Work) ([]task.Report, output.Manifest, error)
}

// Work is what to aggregate, and where to.
type Work struct {
	Job   *jobspec.Job
	Files *storage.FS
	// Ranges holds at most one Range for each file, numbered by its place here.
	Ranges []input.Range
	// Proven says, by file, that some of its lines have parsed before. It may be nil.
	Proven []bool
	Dir    string
	// ID names the output. If it is empty, a digest of the input does.
	ID string
	// Series is set for a batch. Windows, if set, gives for each table the times of the events that it takes.
	Series    *output.Series
	Windows   []value.Window
	Snapshots Snapshots
}

// Snapshots are those of a job's lookups.
type Snapshots struct {
	// Paths has a local file for each.
	Paths []string
	// Kept names, by lookup, those that the job's state holds.
	Kept map[string]string
}

// A Result says what was read and written.
type Result struct {
	task.Counts
	Manifest output.Manifest
	// Reports has one for each file.
	Reports []task.Report
	// Held lists the files from which nothing was taken.
	Held []Held
}

// Held is a file that stays out of the output.
type Held struct {
	File   int    `json:"-"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Aggregate writes a sealed output. A file that turns out bad is held, and the work is done again without it,
// because its lines have been merged with the others' by then.
func Aggregate(ctx context.Context, engine Engine, work Work) (*Result, error) {
	if entries, err := work.Files.ReadDir(work.Dir); len(entries) > 0 {
		return nil, fmt.Errorf("%s already holds files: remove it, or choose another output directory", work.Dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	result := &Result{Reports: make([]task.Report, len(work.Ranges))}
	work.Ranges = prepare(work.Files, work.Job.Input.Format, work.Ranges)
	for {
		pieces, manifest, err := engine.run(ctx, work)
		if err == nil && result.judge(&work, pieces) {
			if err = result.seal(work, manifest); err == nil {
				return result, nil
			}
		}
		if err = errors.Join(err, empty(work.Files, work.Dir)); err != nil {
			return nil, err
		}
	}
}

func (r *Result) seal(work Work, m output.Manifest) (err error) {
	if m.ID, m.Series, m.Lookups = work.ID, work.Series, work.Snapshots.Kept; work.ID == "" {
		if m.ID, err = inputDigest(work, r.Reports); err != nil {
			return err
		}
	}
	r.Manifest = m
	return output.Seal(work.Files, work.Dir, m)
}

// prepare gives ranges what a format needs for them to be read from the middle, or keeps them whole.
func prepare(files *storage.FS, format *events.Format, ranges []input.Range) []input.Range {
	ranges = slices.Clone(ranges)
	var group errgroup.Group
	group.SetLimit(8)
	for i, part := range ranges {
		if ranges[i].Unsplit = format.Typed(); format.Delimited() && (part.Start > 0 || part.Bytes() > input.LeastPiece) {
			group.Go(func() error {
				ranges[i].Header = events.Header(files, part)
				return nil
			})
		}
	}
	_ = group.Wait()
	return ranges
}

// empty deletes what a directory holds. The directory itself may be a mount point, or the user's own.
func empty(files *storage.FS, dir string) error {
	entries, _ := files.ReadDir(dir) // if it cannot be listed, nothing was written
	for _, entry := range entries {
		if err := files.RemoveAll(storage.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// judge takes the held files out of the work, and reports whether it need not be done again.
func (r *Result) judge(work *Work, pieces []task.Report) bool {
	for _, part := range work.Ranges {
		r.Reports[part.File] = task.Report{File: part.File}
	}
	slices.SortStableFunc(pieces, func(a, b task.Report) int { return int(a.End - b.End) })
	for _, piece := range pieces {
		r.Reports[piece.File].Add(piece)
	}
	var sound []input.Range
	r.Counts = task.Counts{}
	straddled := false
	for _, part := range work.Ranges {
		report := &r.Reports[part.File]
		if report.Straddled {
			part.Unsplit, straddled = true, true
		} else if verdict := report.Verdict(&work.Job.Input, work.Proven != nil && work.Proven[part.File]); verdict != "" {
			r.Held = append(r.Held, Held{part.File, part.Path, verdict})
			continue
		}
		r.Add(report.Counts)
		sound = append(sound, part)
	}
	all := len(sound) == len(work.Ranges) && !straddled
	work.Ranges = sound
	return all
}

// inputDigest depends on the content of the files and of the lookups, and not on their names, order or compression.
func inputDigest(work Work, reports []task.Report) (string, error) {
	var total input.Sum
	for i, spec := range work.Job.Lookups {
		if spec.Existing == "" {
			digest, err := lookup.Digest(work.Snapshots.Paths[i])
			if total.Add(input.Sum{digest}); err != nil {
				return "", err
			}
		}
	}
	for _, part := range work.Ranges {
		if report := reports[part.File]; report.Lines > 0 {
			hash := xxh3.Hash128(fmt.Append(nil, report.Sum, report.End))
			total.Add(input.Sum{hash.Hi, hash.Lo})
		}
	}
	digest := sha256.Sum256(fmt.Append(nil, total))
	return "input-" + hex.EncodeToString(digest[:16]), nil
}
