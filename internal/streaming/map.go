package streaming

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"logmill/internal/frame"
	"logmill/internal/input"
	"logmill/internal/output"
	"logmill/internal/task"
	"logmill/internal/value"
)

// Map reads lines, or a list of ranges, and writes the frames of the shuffle.
func (a *Attempt) Map(ctx context.Context) error {
	frames := bufio.NewWriterSize(a.Out, 128<<10)
	var rejects interface {
		Write(output.Reject) error
		io.Closer
	} = printedRejects{a.Err}
	if a.tree != nil {
		rejects = output.NewRejectWriter(a.tree, a.task)
	}
	var windows []value.Window
	if err := json.Unmarshal([]byte(cmp.Or(property(WindowsProperty), "null")), &windows); err != nil {
		return fmt.Errorf("read %s: %w", WindowsProperty, err)
	}
	if a.tree == nil && a.job.WritesRows() {
		return errors.New("a table with `columns` is written beside Hadoop's pipes: use the line that `logmill hadoop-command` prints, or `logmill aggregate`")
	}
	ranges := property(InputProperty) == "ranges"
	mapper := task.NewMapper(ctx, a.job, task.MapConfig{
		Mapper: a.task, Tree: a.tree, Lookups: a.lookups, Reducers: a.reducers, Memory: max(a.memory/8, a.memory/2-int(a.lookups.Memory())),
		Windows: windows, Digest: ranges, Reject: rejects.Write,
		Progress: func(n int) { a.work.Add(int64(n)) },
		Emit: func(key, states []byte) error {
			_, err := frames.Write(frame.Append(frames.AvailableBuffer(), key, states))
			return err
		},
	})
	read := a.mapLines
	if ranges {
		read = a.mapRanges
	}
	counts, err := read(mapper)
	if err == nil {
		err = cmp.Or(mapper.Flush(), frames.Flush())
	}
	parts, unclosed := mapper.Close()
	if err = cmp.Or(err, unclosed, rejects.Close()); err == nil && a.job.WritesRows() {
		err = output.WriteNote(a.tree, output.RowsNote, a.task, parts)
	}
	if err != nil {
		return err
	}
	a.count("lines", counts.Lines)
	a.count("accepted", counts.Accepted)
	a.count("filtered", counts.Filtered)
	a.count("rejected", counts.Rejected)
	a.status("read %d lines", counts.Lines)
	return nil
}

// mapLines judges its split as it would a file: nobody else sees the reports, and the lines cannot be taken back.
func (a *Attempt) mapLines(mapper *task.Mapper) (task.Counts, error) {
	path := cmp.Or(property("mapreduce.map.input.file"), "standard input")
	report, err := mapper.ReadStream(a.In, path)
	if err != nil {
		return task.Counts{}, err
	}
	later := cmp.Or(property("mapreduce.map.input.start"), "0") != "0"
	if verdict := report.Verdict(&a.job.Input, later); verdict != "" {
		return task.Counts{}, fmt.Errorf("%s: %s", path, verdict)
	}
	return report.Counts, nil
}

func (a *Attempt) mapRanges(mapper *task.Mapper) (counts task.Counts, err error) {
	var reports []task.Report
	for manifest := json.NewDecoder(a.In); ; {
		var part input.Range
		if err := manifest.Decode(&part); errors.Is(err, io.EOF) {
			return counts, output.WriteNote(a.tree, output.MapNote, a.task, reports)
		} else if err != nil {
			return counts, fmt.Errorf("read the list of ranges: %w", err)
		}
		report, err := mapper.ReadRange(a.files, part)
		if err != nil {
			return counts, fmt.Errorf("%s: %w", part.Path, err)
		}
		counts.Add(report.Counts)
		reports = append(reports, report)
	}
}

// printedRejects keeps rejects when a mapper is tried by hand.
type printedRejects struct{ to io.Writer }

func (p printedRejects) Write(r output.Reject) error {
	_, err := fmt.Fprintf(p.to, "rejected: %s: %q\n", r.Reason, r.Line)
	return err
}

func (printedRejects) Close() error { return nil }
