package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"logmill/internal/batch"
	"logmill/internal/console"
	"logmill/internal/load"
	"logmill/internal/runner"
	"logmill/internal/task"
)

// shownBatches is how many of the latest a status lists.
const shownBatches = 10

type status struct {
	Job    string      `json:"job"`
	Totals task.Counts `json:"totals"`
	// NewestEvent is the latest that has been read, and Age its distance from now in seconds.
	NewestEvent *time.Time    `json:"newest_event"`
	Age         *float64      `json:"newest_event_age_seconds"`
	Batches     []batchStatus `json:"batches"`
	Shards      []shardStatus `json:"shards"`
	Pending     []string      `json:"pending"`
	UnreadBytes int64         `json:"unread_bytes"`
	Held        []runner.Held `json:"held"`
	// Waiting lists the files that are unfinished, and Blocked says what stops all reading.
	Waiting []string `json:"waiting"`
	Blocked string   `json:"blocked,omitempty"`
}

type batchStatus struct {
	Number  int       `json:"number"`
	Created time.Time `json:"created"`
	Rebuild bool      `json:"rebuild"`
	task.Counts
	// Rows gives those committed in each shard, or null where it cannot be told.
	Rows []*int64 `json:"rows"`
}

type shardStatus struct {
	Shard    int    `json:"shard"`
	Database string `json:"database"`
	// Ready says that it answered, and fits the job.
	Ready   bool   `json:"ready"`
	Pending int    `json:"pending"`
	Reason  string `json:"reason,omitempty"`
}

// Status shows what has been read and loaded, and what has not and why. It takes no lock and changes nothing.
func (c *Command) Status(ctx context.Context, prometheus bool) error {
	p, err := c.newPipeline(load.ReadOnly)
	if err == nil {
		err = p.store.Read()
	}
	if err != nil {
		return err
	}
	s := &status{Job: c.job.Name, Totals: p.store.Totals, Batches: []batchStatus{}, Pending: []string{}}
	if events := p.store.Events(); !events.Empty() && c.job.Input.Time != "" {
		s.NewestEvent = new(time.UnixMicro(events.To - 1).UTC())
		s.Age = new(time.Since(*s.NewestEvent).Round(time.Millisecond).Seconds())
	}
	var waiting batch.Waiting
	s.UnreadBytes, waiting, err = p.store.Unread()
	s.Held, s.Waiting = append([]runner.Held{}, waiting.Held...), append(append([]string{}, waiting.Unterminated...), waiting.BeingWritten...)
	if err = cmp.Or(err, p.store.CheckTables()); err != nil {
		s.Blocked = err.Error()
	}
	if err := p.addBatches(s, p.addShards(ctx, s)); err != nil {
		return err
	}
	switch {
	case c.json:
		return printJSON(c.out, s)
	case prometheus:
		return s.printMetrics(c.out)
	}
	return c.printStatus(s)
}

func (p *pipeline) addShards(ctx context.Context, s *status) []*load.Inspection {
	p.shards.Series = p.store.Series
	found, errs := p.shards.Survey(ctx)
	failures := p.store.Failures()
	for i, shard := range p.shards.Chosen {
		state := shardStatus{Shard: shard.Number, Database: shard.Name, Ready: errs[i] == nil, Pending: len(p.shards.Lacks(shard))}
		if errs[i] != nil {
			state.Reason, found[i] = errors.Unwrap(errs[i]).Error(), nil
		} else if state.Pending > 0 {
			state.Reason = cmp.Or(failures[shard.Number], "not loaded yet")
		}
		s.Shards = append(s.Shards, state)
	}
	for _, batch := range p.shards.Pending() {
		s.Pending = append(s.Pending, p.store.Dir(batch))
	}
	return found
}

func (p *pipeline) addBatches(s *status, found []*load.Inspection) error {
	for number := max(p.store.Expired, p.store.Last-shownBatches) + 1; number <= p.store.Last; number++ {
		summary, err := p.store.Summary(number)
		if err != nil {
			return err
		}
		b := batchStatus{number, summary.Created, summary.Rebuild, summary.Counts, make([]*int64, len(found))}
		for i, shard := range found {
			if shard != nil {
				b.Rows[i] = shard.Rows(number)
			}
		}
		s.Batches = append(s.Batches, b)
	}
	return nil
}

func (c *Command) printStatus(s *status) error {
	c.printf("%s has read %s\n", s.Job, describeCounts(s.Totals))
	if s.NewestEvent != nil {
		c.printf("The newest event is of %s, %s\n", s.NewestEvent.In(c.job.Zone).Format(time.DateTime+" MST"), humanize.Time(*s.NewestEvent))
	}
	var rows [][]string
	for _, b := range s.Batches {
		var committed []string
		for _, n := range b.Rows {
			if committed = append(committed, "?"); n != nil {
				committed[len(committed)-1] = strconv.FormatInt(*n, 10)
			}
		}
		made := b.Created.In(c.job.Zone).Format(time.DateTime)
		if b.Rebuild {
			made += " (rebuild)"
		}
		rows = append(rows, []string{strconv.Itoa(b.Number), made, fmt.Sprint(b.Lines), fmt.Sprint(b.Filtered), fmt.Sprint(b.Rejected), strings.Join(committed, " ")})
	}
	if c.printf("\n"); len(rows) > 0 {
		if err := printTable(c.out, []string{"batch", "made", "lines", "filtered", "rejected", "rows in each shard"}, []bool{true, false, true, true, true}, rows); err != nil {
			return err
		}
		c.printf("\n")
	}
	for _, shard := range s.Shards {
		state := "up to date"
		if shard.Reason != "" {
			state = fmt.Sprintf("%d pending: %s", shard.Pending, shard.Reason)
		}
		c.printf("Shard %d (%s): %s\n", shard.Shard, console.Safe(shard.Database), console.SafeLines(state))
	}
	if s.UnreadBytes > 0 {
		c.printf("Not read yet: %s\n", humanize.IBytes(uint64(s.UnreadBytes)))
	}
	for _, h := range s.Held {
		c.printf("Held: %s: %s\n", console.Safe(h.Path), console.Safe(h.Reason))
	}
	for _, path := range s.Waiting {
		c.printf("Unfinished: %s\n", console.Safe(path))
	}
	if s.Blocked != "" {
		c.printf("Nothing can be read: %s\n", console.Safe(s.Blocked))
	}
	return nil
}
