package load

import (
	"slices"

	"logmill/internal/output"
)

// needs reports whether a table has yet to get a batch of the Series.
func (s *Shards) needs(t *shardTable, batch int) bool {
	lineage := s.Series.Tables[t.Name]
	return batch >= lineage.Since && batch <= lineage.Last && batch > t.mark && !t.batches[batch].complete() &&
		!slices.ContainsFunc(s.Series.Rebuilds, func(r output.Rebuild) bool { return r.Supersedes(batch, t.Name, t.shard) })
}

// Lacks lists the batches that a shard had yet to get when it was last looked at. If that failed, it may lack any
// that are not settled.
func (s *Shards) Lacks(shard *Shard) (batches []int) {
	from := s.Series.Settled
	if shard.seen != nil {
		from = s.Series.Last
		for _, t := range shard.seen.tables {
			from = min(from, t.through(s.Series.Tables[t.Name].Since))
		}
	}
	for batch := max(from, s.Series.Expired) + 1; batch <= s.Series.Last; batch++ {
		if shard.seen == nil || slices.ContainsFunc(shard.seen.tables, func(t *shardTable) bool { return s.needs(t, batch) }) {
			batches = append(batches, batch)
		}
	}
	return batches
}

// Pending lists the batches that any shard Lacks.
func (s *Shards) Pending() []int {
	var batches []int
	for _, shard := range s.all {
		batches = append(batches, s.Lacks(shard)...)
	}
	slices.Sort(batches)
	return slices.Compact(batches)
}
