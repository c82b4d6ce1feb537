package streaming

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"logmill/internal/frame"
	"logmill/internal/input"
	"logmill/internal/output"
	"logmill/internal/task"
)

// Map reads lines, or a list of ranges, and writes the frames of the shuffle.
func (a *Attempt) Map(ctx context.Context) error {
	if a.tree == nil && a.job.WritesRows() {
		return errors.New("a table with `columns` is written beside Hadoop's pipes: use the line that `logmill hadoop-command` prints, or `logmill aggregate`")
	}
	frames := &frameWriter{Writer: bufio.NewWriterSize(a.Out, 128<<10)}
	config := task.MapConfig{
		Mapper: a.task, Tree: a.tree, Lookups: a.lookups, Reducers: a.reducers, Memory: max(a.memory/8, a.memory/2-int(a.lookups.Memory())),
		Emit: frames.emit, Progress: func(n int) { a.work.Add(int64(n)) },
	}
	if a.tree == nil {
		config.Reject = a.printReject
	}
	if err := json.Unmarshal([]byte(cmp.Or(property(WindowsProperty), "null")), &config.Windows); err != nil {
		return fmt.Errorf("read %s: %w", WindowsProperty, err)
	}
	read := a.mapLines
	if property(InputProperty) == "ranges" {
		read = a.mapRanges
	}
	counts, parts, err := read(ctx, config)
	if err == nil {
		err = frames.Flush()
	}
	if err == nil && a.job.WritesRows() {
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
func (a *Attempt) mapLines(ctx context.Context, config task.MapConfig) (counts task.Counts, parts []output.Part, err error) {
	path, later := cmp.Or(property("mapreduce.map.input.file"), "standard input"), cmp.Or(property("mapreduce.map.input.start"), "0") != "0"
	parts, err = task.Map(ctx, a.job, config, func(mapper *task.Mapper) error {
		report, err := mapper.ReadStream(a.In, path)
		if verdict := report.Verdict(&a.job.Input, later); err == nil && verdict != "" {
			return fmt.Errorf("%s: %s", path, verdict)
		}
		counts = report.Counts
		return err
	})
	return counts, parts, err
}

// mapRanges reads on as many cores as the container has.
func (a *Attempt) mapRanges(ctx context.Context, config task.MapConfig) (counts task.Counts, parts []output.Part, err error) {
	var cores int
	ranges, badList := a.readRanges()
	if err := cmp.Or(badList, intProperty(CoresProperty, &cores, 1, 1, 256)); err != nil {
		return counts, nil, err
	}
	if cores > 1 {
		ranges = input.Share(a.files, ranges, cores)
	}
	config.Memory, config.Digest = config.Memory/cores, true
	configs := make([]task.MapConfig, cores)
	for i := range configs {
		config.Mapper = a.task*cores + i
		configs[i] = config
	}
	reports, parts, err := task.MapPieces(ctx, a.job, configs, a.files, ranges)
	if err != nil {
		return counts, nil, err
	}
	for _, report := range reports {
		counts.Add(report.Counts)
	}
	return counts, parts, output.WriteNote(a.tree, output.MapNote, a.task, reports)
}

func (a *Attempt) readRanges() (ranges []input.Range, err error) {
	for list := json.NewDecoder(a.In); ; {
		var part input.Range
		if err := list.Decode(&part); errors.Is(err, io.EOF) {
			return ranges, nil
		} else if err != nil {
			return nil, fmt.Errorf("read the list of ranges: %w", err)
		}
		ranges = append(ranges, part)
	}
}

// A frameWriter takes frames from any goroutine.
type frameWriter struct {
	mu sync.Mutex
	*bufio.Writer
}

func (w *frameWriter) emit(key, states []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.Write(frame.Append(w.AvailableBuffer(), key, states))
	return err
}

// printReject keeps rejects when a mapper is tried by hand.
func (a *Attempt) printReject(r output.Reject) error {
	_, err := fmt.Fprintf(a.Err, "rejected: %s: %q\n", r.Reason, r.Line)
	return err
}
