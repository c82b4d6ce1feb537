package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"

	"logmill/internal/extsort"
	"logmill/internal/input"
	"logmill/internal/jobspec"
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

// NewPreview aggregates up to a number of lines, taking files in order.
func NewPreview(ctx context.Context, files *storage.FS, job *jobspec.Job, ranges []input.Range, lines int) (*Preview, error) {
	p := &Preview{Rows: map[string][]PreviewRow{}}
	sorter := extsort.New(previewMemory)
	defer sorter.Close()
	mapper := task.NewMapper(ctx, job, task.MapConfig{
		Reducers: 1, Memory: previewMemory, Emit: sorter.Add, Progress: func(int) {},
		Reject: func(r output.Reject) error {
			r.Line = bytes.Clone(r.Line[:min(len(r.Line), 1<<10)])
			p.Rejects = append(p.Rejects, r)
			return nil
		},
	})
	for _, part := range ranges {
		if p.Lines >= int64(lines) {
			break
		}
		part.End = endOfLines(files, part, lines-int(p.Lines))
		report, err := mapper.ReadRange(files, part)
		if err != nil {
			return nil, err
		}
		if verdict := report.Verdict(&job.Input, false); verdict != "" {
			p.Held = append(p.Held, Held{Path: part.Path, Reason: verdict})
		}
		p.Add(report.Counts)
	}
	if err := mapper.Flush(); err != nil {
		return nil, err
	}
	return p, p.reduce(files, job, sorter.Finish())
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

func (p *Preview) reduce(files *storage.FS, job *jobspec.Job, runs extsort.Runs) (err error) {
	dir, err := os.MkdirTemp("", "logmill-")
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(dir)) }()
	tree, err := files.NewTree(dir)
	if err != nil {
		return err
	}
	parts, err := task.Reduce(job, runs.Scan(nil, nil), task.ReduceConfig{Reducers: 1, Tree: tree, Progress: func(int) error { return nil }})
	for _, part := range parts {
		text, failed := files.ReadFile(storage.Join(dir, part.Path()))
		err = cmp.Or(err, failed)
		for row := range bytes.Lines(text) {
			p.Rows[part.Table] = append(p.Rows[part.Table], PreviewRow{part.Shard, string(row[:len(row)-1])})
		}
	}
	return err
}
