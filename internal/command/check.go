package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"logmill/internal/batch"
	"logmill/internal/console"
	"logmill/internal/input"
	"logmill/internal/jobspec"
	"logmill/internal/load"
	"logmill/internal/rowfile"
	"logmill/internal/runner"
)

const (
	shownRows    = 10
	shownRejects = 5
	shownWidth   = 160
)

// Check shows what the job makes of the first lines of its input, and tries each database. It changes nothing.
func (c *Command) Check(ctx context.Context, inputs []string, lines int) error {
	if lines < 1 {
		return errors.New("--lines takes a number from 1 up")
	}
	c.printf("%s is valid: %s on %s\n", c.job.Name, count(len(c.job.Tables), "table"), count(c.job.Shards.Count(), "shard"))
	return errors.Join(c.checkInput(ctx, inputs, lines), c.checkShards(ctx))
}

func (c *Command) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.out, format, args...) }

func (c *Command) checkInput(ctx context.Context, inputs []string, lines int) error {
	files, err := c.findInput(inputs)
	if err != nil || len(files) == 0 {
		return err
	}
	work := runner.Work{Job: c.job, Files: c.files, Ranges: input.Whole(files)}
	if work.Snapshots, err = c.lookups.Take(ctx); err != nil {
		return err
	}
	preview, err := runner.NewPreview(ctx, work, lines)
	if err != nil {
		return err
	}
	c.printf("\nThe input is %s. It starts with %s\n", count(len(files), "file"), describeCounts(preview.Counts))
	for i := range c.job.Tables {
		if err := c.printRows(&c.job.Tables[i], preview.Rows[c.job.Tables[i].Name]); err != nil {
			return err
		}
	}
	for _, r := range preview.Rejects[:min(shownRejects, len(preview.Rejects))] {
		c.printf("\nRejected: %s, offset %d: %s\n  %.*s\n", console.Safe(r.File), r.Offset, console.Safe(r.Reason), shownWidth, console.Safe(string(r.Line)))
	}
	var errs []error
	for _, h := range preview.Held {
		errs = append(errs, fmt.Errorf("going by its first lines, %s would be held: %s", h.Path, h.Reason))
	}
	return errors.Join(errs...)
}

func (c *Command) printRows(t *jobspec.Table, rows []runner.PreviewRow) error {
	header, numeric := []string{"shard"}, []bool{true}
	for _, key := range t.Keys {
		header, numeric = append(header, key.Name), append(numeric, key.Type.IsNumber())
	}
	for _, m := range t.Measures {
		header, numeric = append(header, m.Name), append(numeric, m.Type.IsNumber())
	}
	var shown [][]string
	for _, row := range rows[:min(shownRows, len(rows))] {
		cells := []string{strconv.Itoa(row.Shard)}
		for field := range strings.SplitSeq(row.Text, "\t") {
			if field == rowfile.Null {
				field = "NULL"
			}
			cells = append(cells, string(rowfile.AppendUnescaped(nil, []byte(field))))
		}
		shown = append(shown, cells[:len(header)]) // without the states
	}
	c.printf("\n%s: %d of %s\n", t.Name, len(shown), count(len(rows), "row"))
	return printTable(c.out, header, numeric, shown)
}

func (c *Command) checkShards(ctx context.Context) error {
	shards, err := load.Open(c.job, c.files, load.ReadOnly)
	if err != nil {
		return err
	}
	var changed error
	if store, err := batch.New(c.files, c.job); err == nil { // a job need have no state
		if changed = store.Read(); changed == nil {
			shards.Series, shards.Made, changed = store.Series, store.Made, store.CheckTables()
		}
	}
	lookups, err := c.placingLookups(ctx)
	if err != nil {
		return err
	}
	defer lookups.Close()
	states := make([]string, len(shards.Chosen))
	errs := shards.Each(ctx, func(i int, shard *load.Shard) error {
		found, err := shards.Inspect(ctx, shard)
		states[i] = "ready"
		for n, table := range found.Missing {
			if n == 0 {
				states[i] += "; the first load will create " + table.Name
			} else {
				states[i] += ", " + table.Name
			}
		}
		if err != nil {
			return err
		}
		sampled, err := shards.Sample(ctx, shard, c.job.NewPlacer(lookups.Finders()))
		if sampled > 0 {
			states[i] += "; a sample of " + count(sampled, "row") + " is where the shard function says"
		}
		return err
	})
	c.printf("\n")
	for i, shard := range shards.Chosen {
		if errs[i] != nil {
			states[i] = "failed"
		}
		c.printf("Shard %d (%s): %s\n", shard.Number, console.Safe(shard.Name), states[i])
	}
	return errors.Join(append(errs, changed)...)
}
