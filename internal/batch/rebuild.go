package batch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"logmill/internal/expr"
	"logmill/internal/input"
	"logmill/internal/output"
	"logmill/internal/runner"
	"logmill/internal/value"
)

// ProposeRebuild chooses the tables that a rebuild of a Window would replace.
func (s *Store) ProposeRebuild(window value.Window) (output.Rebuild, error) {
	r, changed := output.Rebuild{Number: s.Last + 1, Window: window}, s.Changed()
	for _, t := range s.job.Tables {
		lineage, known := s.Tables[t.Name]
		obstacle := ""
		switch {
		case t.AtLeastOnce && slices.Contains(changed, t.Name):
			return r, fmt.Errorf("the table %s has changed, and with at_least_once it is only ever appended to: give it a new name", t.Name)
		case t.AtLeastOnce:
			slog.Info(t.Name + " is only ever appended to, so it stays as it is")
			continue
		case window == value.Always:
		case t.TimeKey < 0 && !slices.Contains(changed, t.Name):
			slog.Info(t.Name + " has no key of time, so it stays as it is")
			continue
		case !known:
		case t.TimeKey < 0 || lineage.Grain == 0:
			obstacle = "has no key that says when its rows happened"
		case lineage.Zone != s.job.Zone.String() || (lineage.Grain == expr.Day) != (t.Grain() == expr.Day):
			obstacle = "has rows whose buckets do not line up with the new ones"
		case lineage.Shards > s.job.Shards.Count():
			obstacle = "has rows in shards that the job no longer lists"
		}
		if obstacle != "" {
			return r, fmt.Errorf("the table %s has changed, and %s: use --rebuild all", t.Name, obstacle)
		}
		r.Tables, r.Shards = append(r.Tables, t.Name), max(r.Shards, lineage.Shards)
	}
	if r.Tables == nil {
		return r, errors.New("no table can be rebuilt: a range needs one with a key of time, and without at_least_once")
	}
	return r, nil
}

// Rebuild binds a batch that rereads what has been read of the Window, which it first widens to whole buckets
// and to the batches after r.After. It returns the lines reread.
func (s *Store) Rebuild(ctx context.Context, engine runner.Engine, r output.Rebuild) (int64, error) {
	if err := s.widen(&r); err != nil {
		return 0, err
	}
	rebuilt := func(table string) bool { return slices.Contains(r.Tables, table) }
	series, windows := s.next(time.Now(), func(table string) bool { return r.Window == value.Always && rebuilt(table) })
	series.Rebuilds = append(series.Rebuilds, r)
	var needed value.Window
	for i, t := range s.job.Tables {
		if windows[i] = windows[i].Meet(r.Window); !rebuilt(t.Name) {
			windows[i] = value.Window{}
			continue
		}
		lineage := series.Tables[t.Name]
		lineage.Rebuilt = r.Number
		series.Tables[t.Name], needed = lineage, needed.Join(windows[i])
	}
	work, err := s.newWork(series, windows)
	if err != nil {
		return 0, err
	}
	defer s.files.RemoveAll(work.Dir) //nolint:errcheck // the next run clears it away
	if work.Ranges, err = s.locate(needed); err != nil {
		return 0, err
	}
	slog.Info("rebuilding " + r.Window.In(s.job.Zone))
	result, err := runner.Aggregate(ctx, engine, work)
	if err != nil {
		return 0, err
	}
	if len(result.Held) > 0 {
		return 0, fmt.Errorf("nothing was rebuilt, because %s cannot be read again: %s", result.Held[0].Path, result.Held[0].Reason)
	}
	result.Expired = 0 // it counts the lines before the Window
	if err := s.bind(work, record{header: s.header, Summary: Summary{Counts: result.Counts, Events: r.Window, Rebuild: true}}); err != nil {
		return 0, err
	}
	return result.Lines, s.save()
}

func (s *Store) widen(r *output.Rebuild) error {
	for batch := r.After + 1; batch <= s.Last && r.Window != value.Always; batch++ {
		if batch <= s.Expired {
			return fmt.Errorf("a shard lacks batch %d, which has expired, so nobody knows which times it held: use --rebuild all", batch)
		}
		summary, err := s.Summary(batch)
		if err != nil {
			return err
		}
		if r.Window = r.Window.Join(summary.Events); r.Window.From == value.Missing { // some had no time
			r.Window = value.Always
		}
	}
	if r.Window == value.Always {
		r.After = 0
	}
	var grain expr.Grain
	for _, t := range s.job.Tables {
		if slices.Contains(r.Tables, t.Name) {
			grain = grain.Join(t.Grain()).Join(s.Tables[t.Name].Grain)
		}
	}
	r.Window = grain.Widen(r.Window, s.job.Zone)
	return nil
}

// locate returns what has been read of each log that has events in a Window, wherever it lies now.
func (s *Store) locate(needed value.Window) (ranges []input.Range, err error) {
	const advice = "or rebuild only a range of time that leaves those out"
	if !needed.Meet(s.Forgotten).Empty() {
		return nil, fmt.Errorf("nothing was rebuilt, because the logs of %s were deleted long ago: start over with a new state and empty databases, %s",
			s.Forgotten.In(s.job.Zone), advice)
	}
	p, err := s.plan(time.Now())
	if err != nil {
		return nil, err
	}
	var gone []*log
	for _, t := range p.index.all {
		if needed.Meet(t.log.Events).Empty() {
			continue
		}
		if part, found := s.findWhole(t); found {
			part.File = len(ranges)
			ranges = append(ranges, part)
		} else {
			gone = append(gone, t.log)
		}
	}
	if len(gone) == 0 {
		return ranges, nil
	}
	var events value.Window
	for _, l := range gone {
		events = events.Join(l.Events)
	}
	return nil, fmt.Errorf("nothing was rebuilt, because %d of the logs that it needs are gone or cut short, such as %s. They hold %s: put them back under input.paths, %s",
		len(gone), gone[0].Members[0].Path, events.In(s.job.Zone), advice)
}

// findWhole looks among a log's files for one that holds all that has been read of it.
func (s *Store) findWhole(t *tracked) (input.Range, bool) {
	for _, file := range t.files() {
		c := &candidate{File: file}
		if c.probe(s.files); c.err != nil {
			continue
		}
		if found, err := c.relate(s.files, t.log); err == nil && found >= level {
			if c.compressed {
				return input.Range{Path: c.Path, Size: c.Size, End: t.log.Offset, Head: t.log.Head}, true
			}
			return input.Range{Path: c.Path, Size: t.log.Offset, End: input.ToEnd, Head: t.log.Head}, true
		}
	}
	return input.Range{}, false
}
