// Package command does what each command of logmill and of the exporter says, and prints the outcome.
// Results go to standard output, and all else to the log.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"

	"logmill/internal/jobspec"
	"logmill/internal/runner"
	"logmill/internal/snapshot"
	"logmill/internal/storage"
)

// A Command holds what all commands on a job need.
type Command struct {
	job     *jobspec.Job
	files   *storage.FS
	out     io.Writer
	json    bool
	lookups snapshot.Taker
}

// New reads a job file. With json, results are printed as JSON. The caller must Close the Command.
func New(ctx context.Context, jobFile string, out io.Writer, json bool) (*Command, error) {
	job, err := jobspec.Load(jobFile)
	files := storage.New(ctx)
	return &Command{job: job, files: files, out: out, json: json, lookups: snapshot.Taker{Job: job, Files: files}}, err
}

// Close frees the disk.
func (c *Command) Close() error { return c.lookups.Close() }

// heldError names each file from which nothing was taken.
func heldError(held []runner.Held) error {
	var errs []error
	for _, h := range held {
		errs = append(errs, fmt.Errorf("%s is held, and none of it counted: %s", h.Path, h.Reason))
	}
	return errors.Join(errs...)
}

// absolute resolves paths from the command line.
func absolute(paths []string) ([]string, error) {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if resolved[i], err = storage.Abs(path); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// inputs returns the paths from the command line, or else the job's.
func (c *Command) inputs(paths []string) ([]string, error) {
	if len(paths) > 0 {
		return absolute(paths)
	}
	return c.job.Input.Paths, c.job.RequirePaths()
}
