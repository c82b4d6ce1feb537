package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"logmill/internal/batch"
	"logmill/internal/load"
	"logmill/internal/output"
	"logmill/internal/runner"
	"logmill/internal/task"
)

type runSummary struct {
	task.Counts
	Rows    int64         `json:"rows"`
	Pending []string      `json:"pending"`
	Held    []runner.Held `json:"held"`
	Shards  []load.Result `json:"shards,omitempty"`
}

// Run aggregates new input and, unless told not to, loads every shard with what it lacks.
func (c *Command) Run(ctx context.Context, options EngineOptions, noLoad bool) error {
	if err := cmp.Or(c.job.RequirePaths(), c.job.RequireState()); err != nil {
		return err
	}
	access := load.ReadWrite
	if noLoad {
		access = load.ReadOnly
	}
	shards, err := load.Open(c.job, c.files, access)
	if err != nil {
		return err
	}
	store, err := batch.Open(ctx, c.files, c.job)
	if err != nil {
		return err
	}
	defer store.Close()
	shards.CheckOutput = store.CheckLoaded
	if err := shards.Vet(ctx); err != nil {
		return err
	}
	var taken batch.Taken
	if err := options.withEngine(func(engine runner.Engine) (err error) {
		taken, err = store.TakeNew(ctx, engine)
		return err
	}); err != nil {
		return err
	}
	logRead(taken.Counts, taken.Bound...)
	for _, path := range taken.Unterminated {
		slog.Info(fmt.Sprintf("the last line of %s has no end yet: it will count once it has one, or the file has been idle for %v", path, c.job.Input.Settle))
	}
	summary := runSummary{Counts: taken.Counts, Pending: []string{}, Held: append([]runner.Held{}, taken.Held...)}
	if outputs := c.outputsOf(store); noLoad {
		summary.Pending = pending(ctx, shards, outputs)
	} else {
		err = summary.load(ctx, shards, outputs)
	}
	return errors.Join(c.printRun(summary, noLoad), heldError(taken.Held), err)
}

func (c *Command) outputsOf(store *batch.Store) (outputs []load.Output) {
	for _, b := range store.Batches {
		dir := store.Dir(b)
		outputs = append(outputs, load.Output{
			ID: b.ID, Path: dir, Tables: b.Tables,
			Open: sync.OnceValues(func() (*output.Dir, error) { return output.Open(c.files, dir) }),
		})
	}
	return outputs
}

func (s *runSummary) load(ctx context.Context, shards *load.Shards, outputs []load.Output) (err error) {
	s.Shards, err = shards.Load(ctx, outputs)
	s.Rows = logLoad(s.Shards)
	furthestBehind := slices.MinFunc(s.Shards, func(a, b load.Result) int { return a.Complete - b.Complete })
	for _, o := range outputs[furthestBehind.Complete:] {
		s.Pending = append(s.Pending, o.Path)
	}
	return err
}

// pending lists the outputs that some shard lacks. One that cannot be asked may lack any.
func pending(ctx context.Context, shards *load.Shards, outputs []load.Output) []string {
	found := make([]*load.Inspection, len(shards.Chosen))
	err := errors.Join(shards.Each(ctx, func(i int, shard *load.Shard) (err error) {
		found[i], err = shards.Inspect(ctx, shard)
		return err
	})...)
	if err != nil {
		slog.Warn(err.Error() + "\nso every batch is listed as pending")
	}
	paths := []string{}
	for _, o := range outputs {
		if err != nil || slices.ContainsFunc(found, func(shard *load.Inspection) bool { return len(shard.Lacks(o)) > 0 }) {
			paths = append(paths, o.Path)
		}
	}
	return paths
}

func (c *Command) printRun(summary runSummary, noLoad bool) (err error) {
	if c.json {
		return printJSON(c.out, summary)
	}
	if noLoad && len(summary.Pending) > 0 {
		_, err = fmt.Fprintln(c.out, "pending "+strings.Join(summary.Pending, "\npending "))
	}
	return err
}
