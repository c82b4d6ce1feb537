package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"

	"logmill/internal/runner"
	"logmill/internal/storage"
)

// HadoopCommand prints the `hadoop jar` line that aggregates without logmill.
func (c *Command) HadoopCommand(ctx context.Context, options EngineOptions, inputs []string, dir string) error {
	s := runner.Submission{Name: c.job.Name, JobFile: c.job.File, Reducers: cmp.Or(options.Reducers, 1), Properties: options.Properties}
	var badInput, badOutput error
	s.Inputs, badInput = c.inputs(inputs)
	s.Output, badOutput = storage.Abs(dir)
	if err := cmp.Or(options.check(), badInput, badOutput); err != nil {
		return err
	}
	if format := c.job.Input.Format; format.Typed() {
		return errors.New("Hadoop cannot pass Avro or Parquet as lines: use `logmill aggregate --engine hadoop`") //nolint:staticcheck // a name
	} else if format.Delimited() { // a split would lack the header, and might start within quotes
		s.Properties = append([]string{fmt.Sprint("mapreduce.input.fileinputformat.split.minsize=", math.MaxInt64/2)}, s.Properties...)
	}
	stem := strings.TrimSuffix(s.JobFile, filepath.Ext(s.JobFile))
	var err error
	if s.Snapshots, err = c.leaveSnapshots(ctx, stem); err != nil {
		return err
	}
	if c.job.HoldsPassword() {
		s.JobFile = stem + ".tasks.yaml"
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

// leaveSnapshots puts them beside the job file.
func (c *Command) leaveSnapshots(ctx context.Context, stem string) (paths []string, err error) {
	taken, err := c.lookups.Take(ctx)
	for i := 0; i < len(taken.Paths) && err == nil; i++ {
		paths = append(paths, fmt.Sprintf("%s.%d.snapshot", stem, i))
		err = c.files.CopyFile(taken.Paths[i], paths[i])
		slog.Info(fmt.Sprintf("the tasks get %s as it is now, in %s: print this line again whenever that changes", c.job.Lookups[i].Name, paths[i]))
	}
	return paths, err
}
