package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"

	"logmill/internal/extsort"
	"logmill/internal/input"
	"logmill/internal/lookup"
	"logmill/internal/output"
	"logmill/internal/storage"
	"logmill/internal/task"
)

// A Preview is what the real tasks make of the first lines of the input.
type Preview struct {
	task.Counts
	Rows    map[string][]PreviewRow
	Rejects []output.Reject
	Held    []Held
}

// A PreviewRow is a line of a part file.
type PreviewRow struct {
	Shard int
	Text  string
}

const previewMemory = 64 << 20

// NewPreview aggregates up to a number of lines, taking files in order. It makes its own directory.
func NewPreview(ctx context.Context, work Work, lines int) (_ *Preview, err error) {
	if work.Dir, err = os.MkdirTemp("", "logmill-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(work.Dir)
	tree, noTree := work.Files.NewTree(work.Dir)
	lookups, noLookups := lookup.OpenAll(work.Snapshots.Paths, 0)
	if err := cmp.Or(noTree, noLookups); err != nil {
		return nil, err
	}
	defer lookups.Close()
	p, job := &Preview{Rows: map[string][]PreviewRow{}}, work.Job
	sorter := extsort.New(previewMemory)
	defer sorter.Close()
	mapped, unmapped := task.Map(ctx, job, task.MapConfig{
		Tree: tree, Lookups: lookups, Reducers: 1, Memory: previewMemory, Emit: sorter.Add,
		Reject: func(r output.Reject) error {
			r.Line = bytes.Clone(r.Line[:min(len(r.Line), 1<<10)])
			p.Rejects = append(p.Rejects, r)
			return nil
		},
	}, func(mapper *task.Mapper) error { return p.read(mapper, work, lines) })
	if unmapped != nil {
		return nil, unmapped
	}
	reduced, err := task.Reduce(job, sorter.Finish().Scan(nil, nil), task.ReduceConfig{Reducers: 1, Tree: tree, Lookups: lookups, Progress: func(int) error { return nil }})
	return p, cmp.Or(err, p.readRows(work, append(mapped, reduced...)))
}

func (p *Preview) read(mapper *task.Mapper, work Work, lines int) error {
	job, files := work.Job, work.Files
	for _, part := range work.Ranges {
		if p.Lines >= int64(lines) {
			break
		}
		if !job.Input.Format.Typed() {
			part.End, part.Unsplit = endOfLines(files, part, lines-int(p.Lines)), true
			part.Live = part.End != input.ToEnd
		}
		report, err := mapper.ReadRange(files, part)
		if err != nil {
			return err
		}
		if verdict := report.Verdict(&job.Input, false); verdict != "" {
			p.Held = append(p.Held, Held{Path: part.Path, Reason: verdict})
		}
		p.Add(report.Counts)
	}
	return nil
}

// endOfLines returns the End that leaves a Range its first n lines.
func endOfLines(files *storage.FS, part input.Range, n int) int64 {
	end, enough := part.End, errors.New("enough")
	reader := input.Reader{
		Line: func(_ []byte, offset int64) {
			if n--; n == -1 {
				end = offset
			}
		},
		Block: func(int) error {
			if n < 0 {
				return enough
			}
			return nil
		},
	}
	_, _ = reader.ReadRange(files, part) // the mapper will meet any fault
	return end
}

func (p *Preview) readRows(work Work, parts []output.Part) error {
	dir := output.NewDir(work.Files, work.Dir)
	for i := range work.Job.Tables {
		for _, part := range parts {
			if part.Table != work.Job.Tables[i].Name {
				continue
			}
			if err := dir.Scan(&work.Job.Tables[i], []output.Part{part}, func(row []byte) error {
				p.Rows[part.Table] = append(p.Rows[part.Table], PreviewRow{part.Shard, string(row)})
				return nil
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
