package command

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/load"
	"logmill/internal/output"
	"logmill/internal/runner"
	"logmill/internal/storage"
)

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
