package batch

import (
	"fmt"
	"time"

	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/value"
)

// Changed lists the tables to which a batch could not simply be added.
func (s *Store) Changed() (tables []string) {
	for i, t := range s.job.Tables {
		if lineage, ok := s.Tables[t.Name]; ok && (lineage.Definition != s.job.Definition(&s.job.Tables[i]) || lineage.Last < s.Last) {
			tables = append(tables, t.Name)
		}
	}
	return tables
}

// CheckTables refuses the first that has Changed.
func (s *Store) CheckTables() error {
	const advice = "give the table a new name, or run with --rebuild all or --rebuild FROM..TO"
	switch changed := s.Changed(); {
	case len(changed) == 0:
		return nil
	case s.Tables[changed[0]].Last < s.Last:
		return fmt.Errorf("the table %s was out of the job after batch %d, so it has missed lines: %s", changed[0], s.Tables[changed[0]].Last, advice)
	default:
		return fmt.Errorf("the table %s has rows of another definition: its keys, measures, `where`, time zone or shards have changed. Put them back, %s", changed[0], advice)
	}
}

// advanceHorizons reports whether any has moved.
func (s *Store) advanceHorizons(now time.Time) (moved bool) {
	s.Series = s.Clone()
	for i, t := range s.job.Tables {
		lineage, ok := s.Tables[t.Name]
		if horizon := s.job.Horizon(&s.job.Tables[i], now); ok && horizon > lineage.Horizon {
			lineage.Horizon, moved = horizon, true
			s.Tables[t.Name] = lineage
		}
	}
	return moved
}

// next returns the Series with one more batch, and the times of the events that each table takes in it.
// A table starts afresh if it is new, or if afresh says so.
func (s *Store) next(now time.Time, afresh func(table string) bool) (series output.Series, windows []value.Window) {
	series = s.Clone()
	series.Last++
	for i := range s.job.Tables {
		t := &s.job.Tables[i]
		lineage, ok := series.Tables[t.Name]
		if !ok || afresh(t.Name) {
			lineage = output.Lineage{Since: series.Last, Horizon: jobspec.NoHorizon}
		}
		lineage.Definition, lineage.Last, lineage.Zone, lineage.Shards = s.job.Definition(t), series.Last, s.job.Zone.String(), s.job.Shards.Count()
		lineage.Horizon, lineage.Grain = max(lineage.Horizon, s.job.Horizon(t, now)), lineage.Grain.Join(t.Grain())
		series.Tables[t.Name], windows = lineage, append(windows, value.Window{From: lineage.Horizon, To: value.Always.To})
	}
	return series, windows
}
