package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"logmill/internal/input"
	"logmill/internal/output"
	"logmill/internal/runner"
	"logmill/internal/storage"
	"logmill/internal/task"
	"logmill/internal/value"
)

// Taken says what TakeNew found.
type Taken struct {
	task.Counts
	// Bound lists the directories of the batches that it made.
	Bound []string
	Waiting
}

// maxRounds bounds how often the input is listed again because files moved meanwhile.
const maxRounds = 5

var errOvertaken = errors.New("another run bound a batch first: run again")

// TakeNew aggregates what has not been read yet, and binds it as a batch.
func (s *Store) TakeNew(ctx context.Context, engine runner.Engine) (taken Taken, err error) {
	for round, again := 1, true; again; round++ {
		if err := s.CheckTables(); err != nil {
			return taken, err
		}
		p, err := s.plan(time.Now())
		if err != nil {
			return taken, err
		}
		before := taken.Lines
		err = s.take(ctx, engine, p, &taken)
		if errors.Is(err, errOvertaken) {
			p.again, err = true, s.Read()
		}
		if err != nil {
			return taken, err
		}
		taken.Waiting = p.Waiting
		again = p.again && round < maxRounds || p.deferred && (round < maxRounds || taken.Lines > before && round < 100*maxRounds)
	}
	return taken, nil
}

func (s *Store) take(ctx context.Context, engine runner.Engine, p *plan, taken *Taken) error {
	next, last := s.header, s.Last
	if !p.again { // else some history may have been missed
		next.Watched = p.listing.watched
	}
	if len(p.reads) > 0 {
		if err := s.aggregate(ctx, engine, p, next, taken); err != nil {
			return err
		}
	}
	s.warnOfLosses(p)
	if s.Last == last {
		s.apply(p.changed)
	}
	unskipped := slices.ContainsFunc(s.Logs, func(l *log) bool { return l.Skipped && p.dropped[l.ID] })
	s.Logs = slices.DeleteFunc(s.Logs, func(l *log) bool { return p.dropped[l.ID] })
	// A batch's record holds its changes, so a large catalog can wait for a few.
	due := s.Last == last && slices.ContainsFunc(p.changed, (*log).matters) || s.unsaved > min(len(s.Logs)/1000, 100)
	if moved := s.advanceHorizons(time.Now()); !moved && !due && !unskipped && slices.Equal(s.Watched, next.Watched) {
		return nil
	}
	s.Watched = next.Watched
	return s.save()
}

// warnOfLosses names each live file that was rotated to where it cannot be found.
func (s *Store) warnOfLosses(p *plan) {
	for _, l := range p.changed {
		for _, m := range l.Members {
			if l.Gone != 0 && !p.again && p.index.listed[m.Path] && family(m.Path) == m.Path {
				slog.Warn(m.Path + " has been emptied or replaced, and its old content is in no file of the input, so any lines since the last run are missed: " +
					"if rotation moves it to another directory or name, add that to input.paths")
			}
		}
	}
}

// proven reports whether any line has ever parsed.
func (s *Store) proven() bool { return s.Totals.Accepted > 0 }

func (s *Store) newWork(series output.Series, windows []value.Window) (work runner.Work, err error) {
	id := output.NewBatchID(series.Last)
	work = runner.Work{Job: s.job, Files: s.files, ID: id, Dir: s.path("work", id), Series: &series, Windows: windows}
	if len(s.job.Lookups) > 0 {
		work.Snapshots, err = s.Snapshot()
	}
	return work, err
}

func (s *Store) aggregate(ctx context.Context, engine runner.Engine, p *plan, next header, taken *Taken) (err error) {
	work, err := s.newWork(s.next(time.Now(), func(string) bool { return false }))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.files.RemoveAll(work.Dir)) }()
	for i, r := range p.reads {
		work.Ranges = append(work.Ranges, input.Range{File: i, Path: r.file.Path, Size: r.size, Start: r.log.Offset, End: input.ToEnd, Head: r.log.Head, Live: r.live})
		// Collected files are pieces of one stream, and may hold a single stray line.
		work.Proven = append(work.Proven, !r.log.Events.Empty() || input.Collected(r.file.Path) && s.proven())
	}
	result, err := runner.Aggregate(ctx, engine, work)
	if err != nil {
		return err
	}
	r := record{header: next, Summary: Summary{Counts: result.Counts}, Ranges: p.advance(s.files, result), Logs: p.changed}
	if result.Lines == 0 {
		return nil
	}
	for _, part := range r.Ranges {
		r.Summary.Events = r.Summary.Events.Join(part.Events)
	}
	r.Totals.Add(result.Counts)
	if err := s.bind(work, r); err != nil {
		return err
	}
	taken.Bound = append(taken.Bound, s.Dir(s.Last))
	taken.Add(result.Counts)
	return nil
}

func (s *Store) bind(work runner.Work, r record) error {
	r.Series, r.LastID, r.Summary.Created = *work.Series, work.ID, time.Now().UTC()
	r.Snapshots = map[string]int{}
	maps.Copy(r.Snapshots, s.Snapshots)
	for _, name := range work.Snapshots.Kept {
		r.Snapshots[name] = r.Last
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := s.files.WriteFile(storage.Join(work.Dir, recordFile), data); err != nil {
		return err
	}
	if err = s.files.Publish(work.Dir, s.Dir(r.Last)); err == nil {
		s.header, s.unsaved = r.header, s.unsaved+1
		s.apply(r.Logs)
		return nil
	}
	if _, missing := s.files.Stat(s.Dir(r.Last)); missing == nil && s.lock == nil {
		return errOvertaken
	}
	return fmt.Errorf("bind the batch: %w", err)
}

// advance moves each log past what was read from it, or notes why it was held.
func (p *plan) advance(files *storage.FS, result *runner.Result) (ranges []readRange) {
	held := map[int]runner.Held{}
	for _, h := range result.Held {
		held[h.File] = h
	}
	for i, r := range p.reads {
		report := result.Reports[i]
		if h, ok := held[i]; ok {
			// An archive that is still being written only looks damaged.
			if report.Changed || replaced(files, r.file) || r.compressed && current(files, r.file.Path) != r.file {
				p.again = true
			} else {
				p.Held = append(p.Held, h)
				r.log.note(member{File: r.file, Held: h.Reason, HeldUnder: p.rules})
			}
			continue
		}
		ranges = append(ranges, readRange{r.log.ID, r.file.Path, r.log.Offset, report.End, report.Events})
		if r.live && report.End < r.size { // its last record goes on in lines that have yet to come
			r.size, r.tail, p.Unterminated = report.End, input.Mark{}, append(p.Unterminated, r.file.Path)
		}
		r.log.Offset, r.log.Tail, r.log.Events = report.End, r.tail, r.log.Events.Join(report.Events)
		r.log.note(member{File: r.file, Done: r.size == r.file.Size})
	}
	return ranges
}
