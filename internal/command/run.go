package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"logmill/internal/batch"
	"logmill/internal/load"
	"logmill/internal/output"
	"logmill/internal/runner"
	"logmill/internal/storage"
	"logmill/internal/task"
)

// RunOptions say how far a run goes.
type RunOptions struct {
	Engine EngineOptions
	NoLoad bool
	// ByShard lists what is pending for each shard, instead of for any.
	ByShard bool
	// Every, if set, is how often to run again. Rebuild, if set, is a range of time to read again first.
	Every, Rebuild string
}

type runSummary struct {
	task.Counts
	Reread  int64         `json:"reread,omitempty"`
	Rows    int64         `json:"rows"`
	Pending []string      `json:"pending"`
	Held    []runner.Held `json:"held"`
	Shards  []load.Result `json:"shards,omitempty"`

	taken batch.Taken
	// failed joins the errors of the shards, which stop only themselves.
	failed error
}

// A pipeline joins a job's state to its shards.
type pipeline struct {
	*Command
	RunOptions
	store  *batch.Store
	shards *load.Shards
	// vetted says that the shards have been seen to fit the job and its state.
	vetted bool
}

func (c *Command) newPipeline(access load.Access) (*pipeline, error) {
	store, noState := batch.New(c.files, c.job)
	shards, noShards := load.Open(c.job, c.files, access)
	if err := cmp.Or(noState, noShards); err != nil {
		return nil, err
	}
	shards.Made = store.Made
	return &pipeline{Command: c, store: store, shards: shards}, nil
}

// Run aggregates new input and, unless told not to, loads every shard with what it lacks.
func (c *Command) Run(ctx context.Context, options RunOptions) error {
	access := load.ReadWrite
	if options.NoLoad {
		access = load.ReadOnly
	}
	p, err := c.newPipeline(access)
	if err = cmp.Or(c.job.RequirePaths(), err); err != nil {
		return err
	}
	c.lookups.Keep = storage.Join(c.job.State, batch.LookupsDir)
	p.store.Snapshot = func() (runner.Snapshots, error) { return c.lookups.Take(ctx) }
	if p.RunOptions = options; options.Every != "" {
		return p.repeat(ctx)
	}
	summary, err := p.runOnce(ctx)
	if err != nil {
		return errors.Join(err, summary.failed)
	}
	p.logWaiting(summary.taken.Waiting)
	return errors.Join(p.report(summary), heldError(summary.Held), summary.failed)
}

func (p *pipeline) runOnce(ctx context.Context) (summary runSummary, err error) {
	defer p.store.End()
	if err := p.store.Begin(ctx); err != nil {
		return summary, err
	}
	if p.Rebuild != "" {
		if summary.Reread, err = p.rebuild(ctx); err != nil {
			return summary, err
		}
		p.Rebuild = ""
	}
	if err := p.vet(ctx); err != nil {
		return summary, err
	}
	// What is pending is loaded even if nothing new can be read, as when the disk is full.
	unread := p.Engine.withEngine(func(engine runner.Engine) (err error) {
		summary.taken, err = p.store.TakeNew(ctx, engine)
		return err
	})
	if ctx.Err() != nil || unread != nil && p.store.Last == 0 {
		return summary, cmp.Or(unread, ctx.Err())
	}
	summary.Counts, summary.Held, summary.Pending = summary.taken.Counts, append([]runner.Held{}, summary.taken.Held...), []string{}
	if p.shards.Series = p.store.Series; p.NoLoad {
		if _, errs := p.shards.Survey(ctx); errors.Join(errs...) != nil {
			slog.Warn(errors.Join(errs...).Error() + "\nso every batch that it may lack is listed as pending")
		}
	} else {
		summary.Shards, summary.failed = p.shards.CatchUp(ctx, p.store.Open)
		err = p.noteFailures(ctx, summary.Shards)
	}
	pending := p.shards.Pending()
	for _, batch := range pending {
		summary.Pending = append(summary.Pending, p.store.Dir(batch))
	}
	p.store.Settle(pending)
	return summary, cmp.Or(unread, err, p.store.Expire(time.Now()))
}

// vet refuses to read anything that could not be loaded.
func (p *pipeline) vet(ctx context.Context) error {
	if err := p.store.CheckTables(); err != nil || p.vetted {
		return err
	}
	p.shards.Series = p.store.Series
	if err := p.shards.Vet(ctx); err != nil {
		return err
	}
	p.store.Settle(p.shards.Pending())
	p.vetted = true
	return nil
}

func (p *pipeline) noteFailures(ctx context.Context, results []load.Result) error {
	failures := map[int]string{}
	for _, result := range results {
		if result.Error != "" && ctx.Err() == nil {
			failures[result.Shard] = result.Error
		}
	}
	return p.store.NoteFailures(failures)
}

// rebuild finishes the pending batches that it can, and binds one that takes the place of the others and of a range of time.
func (p *pipeline) rebuild(ctx context.Context) (lines int64, err error) {
	window, err := p.job.ParseWindow(p.Rebuild)
	if err != nil {
		return 0, fmt.Errorf("--rebuild: %w", err)
	}
	rebuild, err := p.store.ProposeRebuild(window)
	if err != nil {
		return 0, err
	}
	foresee := func(tables []string) {
		p.shards.Series = p.store.Series
		p.shards.Series.Rebuilds = append(slices.Clone(p.store.Rebuilds), output.Rebuild{Number: rebuild.Number, Window: window, Tables: tables, Shards: rebuild.Shards})
	}
	if foresee(p.store.Changed()); !p.NoLoad {
		_, _ = p.shards.CatchUp(ctx, p.store.Open) // what stays pending is rebuilt too
	}
	foresee(rebuild.Tables)
	if rebuild.After, err = p.shards.Foresee(ctx); err != nil {
		return 0, err
	}
	err = p.Engine.withEngine(func(engine runner.Engine) (err error) {
		lines, err = p.store.Rebuild(ctx, engine, rebuild)
		return err
	})
	return lines, err
}

func (p *pipeline) logWaiting(waiting batch.Waiting) {
	for _, path := range waiting.Unterminated {
		slog.Info(fmt.Sprintf("the last line of %s has no end yet: it will count once it has one, or the file has been idle for %v", path, p.job.Input.Settle))
	}
	for _, path := range waiting.BeingWritten {
		slog.Info(path + " is open for writing: it will count once it is closed")
	}
}

func (p *pipeline) report(summary runSummary) error {
	if summary.Reread > 0 {
		slog.Info("read " + count(summary.Reread, "line") + " again")
	}
	if logRead(summary.Counts, summary.taken.Bound...); !p.NoLoad {
		summary.Rows = logLoad(summary.Shards)
	}
	switch {
	case p.json:
		return printJSON(p.out, summary)
	case p.ByShard:
		for _, shard := range p.shards.Chosen {
			for _, batch := range p.shards.Lacks(shard) {
				p.printf("%d %s\n", shard.Number, p.store.Dir(batch))
			}
		}
	case p.NoLoad:
		for _, dir := range summary.Pending {
			p.printf("pending %s\n", dir)
		}
	}
	return nil
}
