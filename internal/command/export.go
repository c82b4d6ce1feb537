package command

import (
	"context"
	"errors"
	"fmt"

	"logmill/internal/load"
	"logmill/internal/output"
	"logmill/internal/storage"
)

// Export loads a job's output into every shard, or into the numbered ones.
func (c *Command) Export(ctx context.Context, path string, numbers []int) error {
	shards, err := load.Open(c.job, c.files, load.ReadWrite)
	if err == nil && len(numbers) > 0 {
		err = shards.Choose(numbers)
	}
	if err != nil {
		return err
	}
	if path, err = storage.Abs(path); err != nil {
		return err
	}
	dir, err := output.Open(c.files, path)
	if err != nil {
		return err
	}
	if dir.Plan != c.job.Fingerprint() {
		return fmt.Errorf("%s was made by another plan than %s: load it with the job file that made it, or aggregate again", path, c.job.File)
	}
	if err := shards.Vet(ctx); err != nil {
		return err
	}
	results, err := shards.Load(ctx, []load.Output{{
		ID: dir.ID, Path: path, Tables: dir.Tables, Open: func() (*output.Dir, error) { return dir, nil },
	}})
	if rows := logLoad(results); c.json {
		err = errors.Join(err, printJSON(c.out, struct {
			ID     string        `json:"id"`
			Rows   int64         `json:"rows"`
			Shards []load.Result `json:"shards"`
		}{dir.ID, rows, results}))
	}
	return err
}
