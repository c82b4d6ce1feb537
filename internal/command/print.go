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
	"slices"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/load"
	"logmill/internal/output"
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

// SqoopCommand prints a `sqoop export` line for each insert and update directory of an output.
func (c *Command) SqoopCommand(path string) error {
	shards, noShards := load.Open(c.job, c.files, load.Offline)
	path, badPath := storage.Abs(path)
	switch {
	case cmp.Or(noShards, badPath) != nil:
		return cmp.Or(noShards, badPath)
	case c.job.HoldsPassword():
		return errors.New("a URL in the job holds a password, which must not be on a command line: move it to shards.password_file")
	case !slices.ContainsFunc(c.job.Tables, func(t jobspec.Table) bool { return t.Existing >= 0 }):
		return errors.New("no table has insert and update directories: give one `merge: replace` and `existing_keys`")
	}
	dir, err := output.Open(c.files, path)
	if err != nil {
		return err
	}
	for i := range c.job.Tables {
		t := &c.job.Tables[i]
		if t.Existing < 0 {
			slog.Warn(t.Name + " has no existing_keys, so only `exporter --job` can load it")
			continue
		}
		for _, shard := range shards.Chosen {
			table, columns := shards.Columns(shard, t)
			if strings.EqualFold(columns[len(columns)-1], dialect.DigestColumn) {
				return fmt.Errorf("the keys of %s are too wide for an index of shard %d, and Sqoop cannot fill in their digest: give them a smaller `width`", t.Name, shard.Number)
			}
			for _, kind := range []string{output.InsertDir, output.UpdateDir} {
				parts := dir.PartsOf(t.Name, shard.Number)
				if n := slices.IndexFunc(parts, func(part output.Part) bool { return strings.HasPrefix(part.Name, kind) }); n >= 0 {
					args := append(c.sqoopArgs(shard.Number), "--table", table, "--columns", strings.Join(columns, ","),
						"--export-dir", runner.HadoopPath(storage.Dir(storage.Join(path, parts[n].Path()))))
					if kind == output.UpdateDir {
						args = append(args, "--update-key", strings.Join(columns[:len(t.Keys)], ","))
						// Sqoop binds an update's values in the order in which its connector lists the table's columns.
						// On MySQL 8, its own lists them in any order; naming a driver gets the generic one.
						if strings.HasPrefix(c.job.Shards.Connect[shard.Number], "jdbc:mysql:") {
							args = append(args, "--driver", "com.mysql.jdbc.Driver")
						}
					}
					c.printf("%s\n", runner.ShellLine(args))
				}
			}
		}
	}
	return nil
}

func (c *Command) sqoopArgs(shard int) []string {
	args := []string{"sqoop", "export", "--connect", c.job.Shards.Connect[shard]}
	if c.job.Shards.Username != "" {
		args = append(args, "--username", c.job.Shards.Username)
	}
	if c.job.Shards.PasswordFile != "" {
		args = append(args, "--password-file", runner.HadoopPath(c.job.Shards.PasswordFile))
	}
	// Sqoop undoes the escape of \N before it looks for NULL. No key ends in a space, so no text is taken for it.
	return append(args, "--input-fields-terminated-by", `\t`, "--input-escaped-by", `\`, "--input-null-non-string", "N", "--input-null-string", "null ")
}
