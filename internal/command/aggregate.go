package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"logmill/internal/input"
	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/runner"
	"logmill/internal/storage"
	"logmill/internal/task"
)

// Aggregate runs the map and reduce step alone.
func (c *Command) Aggregate(ctx context.Context, options EngineOptions, inputs []string, dir string) error {
	dir, err := storage.Abs(dir)
	if err != nil {
		return err
	}
	files, err := c.findInput(inputs, dir)
	if err != nil {
		return err
	}
	work := runner.Work{Job: c.job, Files: c.files, Ranges: input.Whole(files), Dir: dir}
	if work.Snapshots, err = c.lookups.Take(ctx); err != nil {
		return err
	}
	var result *runner.Result
	if err := options.withEngine(func(engine runner.Engine) (err error) {
		result, err = runner.Aggregate(ctx, engine, work)
		return err
	}); err != nil {
		return err
	}
	logRead(result.Counts, dir)
	slog.Info(fmt.Sprintf("wrote %s to %s", count(result.Manifest.Rows(), "row"), dir))
	if slices.ContainsFunc(c.job.Tables, func(t jobspec.Table) bool { return t.Existing >= 0 }) {
		slog.Info("`exporter --job` loads its inserts and updates, and `logmill sqoop-command` prints the Sqoop commands that do")
	}
	if c.json {
		err = printJSON(c.out, struct {
			task.Counts
			Rows   int64         `json:"rows"`
			ID     string        `json:"id"`
			Output string        `json:"output"`
			Held   []runner.Held `json:"held"`
		}{result.Counts, result.Manifest.Rows(), result.Manifest.ID, dir, append([]runner.Held{}, result.Held...)})
	}
	return errors.Join(err, heldError(result.Held))
}

// findInput lists the files of the given paths, or else of the job's, staying out of its state and of other directories.
func (c *Command) findInput(given []string, except ...string) ([]storage.File, error) {
	paths, err := c.inputs(given)
	if err != nil {
		return nil, err
	}
	if c.job.State != "" {
		except = append(except, c.job.State)
	}
	files, err := c.files.Find(paths, storage.Filter{Hidden: input.Unfinished, Except: except, MustMatch: len(given) > 0})
	if err != nil {
		return nil, fmt.Errorf("find the input: %w", err)
	}
	if len(files) == 0 {
		slog.Warn("found no files in " + strings.Join(paths, ", "))
	}
	return files, nil
}

func logRead(counts task.Counts, dirs ...string) {
	slog.Info("read " + describeCounts(counts))
	for i := 0; i < len(dirs) && counts.Rejected > 0; i++ {
		slog.Info("the rejected lines are in " + storage.Join(dirs[i], output.RejectsDir))
	}
}
