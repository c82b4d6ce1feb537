package command

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// metrics writes Prometheus's text format. A job's name needs no escapes.
type metrics struct {
	strings.Builder
	job, family string
}

func (m *metrics) start(name, kind, help string) {
	m.family = "logmill_" + name
	_, _ = fmt.Fprintf(m, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", m.family, help, kind)
}

// add writes a sample. Prometheus keeps the label `job` for itself.
func (m *metrics) add(labels string, value float64) {
	_, _ = fmt.Fprintf(m, "%s{name=%q%s} %s\n", m.family, m.job, labels, strconv.FormatFloat(value, 'f', -1, 64))
}

func (m *metrics) gauge(name, help string, value float64) {
	m.start(name, "gauge", help)
	m.add("", value)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func shardLabel(shard int) string { return fmt.Sprintf(`,shard="%d"`, shard) }

func (s *status) printMetrics(w io.Writer) error {
	m := &metrics{job: s.Job}
	m.start("lines_total", "counter", "Lines read, by what became of them.")
	m.add(`,outcome="accepted"`, float64(s.Totals.Accepted))
	m.add(`,outcome="filtered"`, float64(s.Totals.Filtered))
	m.add(`,outcome="rejected"`, float64(s.Totals.Rejected))
	m.start("expired_lines_total", "counter", "Lines that came after their rows had expired.")
	m.add("", float64(s.Totals.Expired))
	m.gauge("unread_bytes", "Input that the next run will read.", float64(s.UnreadBytes))
	m.gauge("held_files", "Files of which nothing is counted.", float64(len(s.Held)))
	m.gauge("blocked", "Whether something stops all reading.", oneIf(s.Blocked != ""))
	if s.Age != nil {
		m.gauge("newest_event_age_seconds", "Age of the newest event that has been read.", *s.Age)
	}
	m.start("shard_ready", "gauge", "Whether the shard answers and fits the job.")
	for _, shard := range s.Shards {
		m.add(shardLabel(shard.Shard), oneIf(shard.Ready))
	}
	m.start("pending_batches", "gauge", "Batches that the shard lacks, or may lack.")
	for _, shard := range s.Shards {
		m.add(shardLabel(shard.Shard), float64(shard.Pending))
	}
	if len(s.Batches) > 0 {
		last := s.Batches[len(s.Batches)-1]
		m.gauge("last_batch_timestamp_seconds", "When the last batch was made.", float64(last.Created.Unix()))
		m.start("last_batch_rows", "gauge", "Rows of the last batch that the shard has committed.")
		for shard, rows := range last.Rows {
			if rows != nil {
				m.add(shardLabel(shard), float64(*rows))
			}
		}
	}
	_, err := io.WriteString(w, m.String())
	return err
}
