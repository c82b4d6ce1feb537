package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"logmill/internal/input"
	"logmill/internal/runner"
	"logmill/internal/storage"
	"logmill/internal/task"
)

// A record is what a batch says of itself.
type record struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	Batch
	Created time.Time `json:"created"`
	task.Counts
	Ranges []readRange `json:"ranges"`
	// Logs holds the new state of each log that changed.
	Logs []*log `json:"logs"`
}

// A readRange is what a batch took from one log.
type readRange struct {
	Log   string `json:"log"`
	Path  string `json:"path"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
	// Earliest and Latest bound its events, in microseconds since 1970.
	Earliest int64 `json:"earliest"`
	Latest   int64 `json:"latest"`
}

// Taken says what TakeNew found.
type Taken struct {
	task.Counts
	// Bound lists the directories of the batches that it made.
	Bound []string
	Held  []runner.Held
	// Unterminated lists the files whose last line is waiting for its end.
	Unterminated []string
}

// maxRounds bounds how often the input is listed again because files moved meanwhile.
const maxRounds = 5

var errOvertaken = errors.New("another run bound a batch first")

// TakeNew aggregates what has not been read yet, and binds it as a batch.
func (s *Store) TakeNew(ctx context.Context, engine runner.Engine) (taken Taken, err error) {
	for round, again := 1, true; again; round++ {
		p, err := s.plan(time.Now())
		if err != nil {
			return taken, err
		}
		before := taken.Lines
		taken.Unterminated = p.unterminated
		err = s.take(ctx, engine, p, &taken)
		if errors.Is(err, errOvertaken) {
			p.again, err = true, s.CatchUp()
		}
		if err != nil {
			return taken, err
		}
		taken.Held = p.held
		again = p.again && round < maxRounds || p.deferred && (round < maxRounds || taken.Lines > before && round < 100*maxRounds)
	}
	return taken, nil
}

func (s *Store) take(ctx context.Context, engine runner.Engine, p *plan, taken *Taken) (err error) {
	if len(p.reads) > 0 {
		work := runner.Work{Job: s.job, Files: s.files, ID: idPrefix + newID()}
		work.Dir = s.path("work", work.ID)
		defer func() { err = errors.Join(err, s.files.RemoveAll(work.Dir)) }()
		for i, r := range p.reads {
			work.Ranges = append(work.Ranges, input.Range{File: i, Path: r.file.Path, Size: r.size, Start: r.log.Offset, End: input.ToEnd, Head: r.log.Head})
			work.Proven = append(work.Proven, r.log.Proven)
		}
		result, err := runner.Aggregate(ctx, engine, work)
		if err != nil {
			return err
		}
		if ranges := p.advance(result); result.Lines > 0 {
			batch := Batch{Number: s.nextNumber(), ID: work.ID, Tables: result.Manifest.Tables}
			if err := s.bind(work.Dir, record{Version, s.job.Name, batch, time.Now().UTC(), result.Counts, ranges, p.changed}); err != nil {
				return err
			}
			s.Batches = append(s.Batches, batch)
			taken.Bound = append(taken.Bound, s.Dir(batch))
			taken.Add(result.Counts)
		}
	}
	if len(p.changed) == 0 && len(p.forgotten) == 0 {
		return nil
	}
	s.apply(p.changed)
	s.Logs = slices.DeleteFunc(s.Logs, func(l *log) bool { return p.forgotten[l.ID] })
	return s.saveCatalog()
}

func (s *Store) bind(dir string, r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := s.files.WriteFile(storage.Join(dir, recordFile), data); err != nil {
		return err
	}
	if err = s.files.Publish(dir, s.Dir(r.Batch)); err == nil {
		return nil
	}
	if _, missing := s.files.Stat(s.Dir(r.Batch)); !errors.Is(missing, fs.ErrNotExist) && s.lock == nil {
		return errOvertaken
	}
	return fmt.Errorf("bind the batch: %w", err)
}

// advance moves each log past what was read from it, or notes why it was held.
func (p *plan) advance(result *runner.Result) (ranges []readRange) {
	held := map[int]runner.Held{}
	for _, h := range result.Held {
		held[h.File] = h
	}
	p.held = append(p.held, result.Held...)
	for i, r := range p.reads {
		report := result.Reports[i]
		if h, ok := held[i]; ok {
			if p.again = p.again || report.Changed; !report.Changed {
				r.log.note(member{File: r.file, Held: h.Reason, HeldUnder: p.rules})
			}
			continue
		}
		ranges = append(ranges, readRange{r.log.ID, r.file.Path, r.log.Offset, report.End, report.Earliest, report.Latest})
		r.log.Offset, r.log.Tail, r.log.Proven = report.End, r.tail, r.log.Proven || report.Parsed() > 0
		r.log.note(member{File: r.file, Done: r.size == r.file.Size})
	}
	return ranges
}
