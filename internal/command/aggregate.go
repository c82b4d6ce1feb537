package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"logmill/internal/input"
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
	var result *runner.Result
	if err := options.withEngine(func(engine runner.Engine) (err error) {
		result, err = runner.Aggregate(ctx, engine, runner.Work{Job: c.job, Files: c.files, Ranges: input.Whole(files), Dir: dir})
		return err
	}); err != nil {
		return err
	}
	logRead(result.Counts, dir)
	slog.Info(fmt.Sprintf("wrote %s to %s", count(result.Manifest.Rows(), "row"), dir))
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

// HadoopCommand prints the `hadoop jar` line that aggregates without logmill.
func (c *Command) HadoopCommand(options EngineOptions, inputs []string, dir string) error {
	s := runner.Submission{Name: c.job.Name, JobFile: c.job.File, Reducers: cmp.Or(options.Reducers, 1), Properties: options.Properties}
	var badInput, badOutput error
	s.Inputs, badInput = c.inputs(inputs)
	s.Output, badOutput = storage.Abs(dir)
	if err := cmp.Or(options.check(), badInput, badOutput); err != nil {
		return err
	}
	if c.job.HoldsPassword() {
		s.JobFile = strings.TrimSuffix(s.JobFile, filepath.Ext(s.JobFile)) + ".tasks.yaml"
		if err := os.WriteFile(s.JobFile, c.job.ForTasks(), 0o666); err != nil {
			return fmt.Errorf("a URL in the job holds a password, which tasks must not get: move it to a password_file, or allow a copy without it: %w", err)
		}
		slog.Info("a URL in the job holds a password, so the tasks get " + s.JobFile + " instead: print this line again whenever the job changes")
	}
	line, err := s.Command()
	if err == nil {
		_, err = fmt.Fprintln(c.out, line)
	}
	return err
}
