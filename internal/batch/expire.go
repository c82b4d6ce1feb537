package batch

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"logmill/internal/output"
)

// A log is remembered after its last file has gone, in case it comes back, but not for ever.
const (
	remembered     = 90 * 24 * time.Hour
	mostRemembered = 100_000
)

// Settle takes note of the batches that some shard lacks, in order.
func (s *Store) Settle(pending []int) {
	if s.Settled = s.Last; len(pending) > 0 {
		s.Settled = pending[0] - 1
	}
}

// Expire deletes the settled batches that are older than the job keeps them, but never the last,
// and forgets the logs that have long been gone.
func (s *Store) Expire(now time.Time) error {
	expired, logs := s.Expired, len(s.Logs)
	for expired < min(s.Settled, s.Last-1) {
		summary, err := s.Summary(expired + 1)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// Waiting for a few more spares a frequent job from writing its catalog for each.
		age, slack := now.Sub(summary.Created), min(s.job.Keep/100, time.Hour)
		if age < s.job.Keep || expired == s.Expired && age < s.job.Keep+slack {
			break
		}
		expired++
	}
	if s.forget(now); expired > s.Expired || len(s.Logs) < logs {
		s.Expired = expired
		s.Rebuilds = slices.DeleteFunc(slices.Clone(s.Rebuilds), func(r output.Rebuild) bool { return r.Number <= expired })
		if err := s.save(); err != nil {
			return err
		}
	}
	if err := s.expireSnapshots(); err != nil {
		return err
	}
	// The oldest go first, so that what a crash leaves is found next time.
	first := s.Expired + 1
	for ; first > 1; first-- {
		if _, err := s.files.Stat(s.Dir(first - 1)); err != nil {
			break
		}
	}
	for ; first <= s.Expired; first++ {
		if err := s.files.RemoveAll(s.Dir(first)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) expireSnapshots() error {
	maps.DeleteFunc(s.Snapshots, func(_ string, used int) bool { return used <= s.Expired })
	kept, _ := s.files.ReadDir(s.path(LookupsDir)) // there may be none
	for _, entry := range kept {
		// One that no batch has used may be about to be.
		if _, used := s.Snapshots[entry.Name()]; !used && time.Since(entry.ModTime()) > min(s.job.Keep, time.Hour) {
			if err := s.files.RemoveAll(s.path(LookupsDir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) forget(now time.Time) {
	gone := slices.DeleteFunc(slices.Clone(s.Logs), func(l *log) bool { return l.Gone == 0 })
	cutoff := now.Add(-remembered).Truncate(24 * time.Hour).Unix()
	if len(gone) > mostRemembered*11/10 {
		slices.SortFunc(gone, func(a, b *log) int { return cmp.Compare(b.Gone, a.Gone) })
		cutoff = max(cutoff, gone[mostRemembered].Gone)
	}
	s.Logs = slices.DeleteFunc(s.Logs, func(l *log) bool {
		forgotten := l.Gone != 0 && l.Gone < cutoff
		if forgotten {
			s.Forgotten = s.Forgotten.Join(l.Events)
		}
		return forgotten
	})
}
