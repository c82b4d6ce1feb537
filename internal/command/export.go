package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"logmill/internal/batch"
	"logmill/internal/load"
	"logmill/internal/output"
	"logmill/internal/storage"
)

// ExportOptions say what the exporter loads, and where.
type ExportOptions struct {
	// Dir is an output. If it is empty, each shard gets the batches in the job's state that it lacks.
	Dir string
	// Shards is empty for all. Writers, if set, replaces the job's.
	Shards  []int
	Writers int
}

// Export loads a job's output.
func (c *Command) Export(ctx context.Context, options ExportOptions) error {
	if options.Writers < 0 {
		return errors.New("--writers takes a number from 1 up")
	}
	c.job.Shards.Writers = cmp.Or(options.Writers, c.job.Shards.Writers)
	shards, err := load.Open(c.job, c.files, load.ReadWrite)
	if err == nil && len(options.Shards) > 0 {
		err = shards.Choose(options.Shards)
	}
	if err != nil {
		return err
	}
	var summary exportSummary
	if options.Dir == "" {
		summary.Shards, err = c.exportPending(ctx, shards)
	} else {
		summary.ID, summary.Shards, err = c.exportDir(ctx, shards, options.Dir)
	}
	if summary.Shards == nil {
		return err
	}
	if summary.Rows = logLoad(summary.Shards); c.json {
		err = errors.Join(err, printJSON(c.out, summary))
	}
	return err
}

type exportSummary struct {
	ID     string        `json:"id,omitempty"`
	Rows   int64         `json:"rows"`
	Shards []load.Result `json:"shards"`
}

func (c *Command) exportDir(ctx context.Context, shards *load.Shards, path string) (id string, results []load.Result, err error) {
	if path, err = storage.Abs(path); err != nil {
		return "", nil, err
	}
	dir, err := output.Open(c.files, path)
	if err != nil {
		return "", nil, err
	}
	// A batch outlasts a table that is added or a format that is mended, and each of its tables is checked by itself.
	if dir.Plan != c.job.Fingerprint() && (dir.Series == nil || dir.Series.Job != c.job.Name) {
		return "", nil, fmt.Errorf("%s was made by another plan than %s: load it with the job file that made it, or aggregate again", path, c.job.File)
	}
	results, err = shards.Load(ctx, dir)
	return dir.ID, results, err
}

func (c *Command) exportPending(ctx context.Context, shards *load.Shards) ([]load.Result, error) {
	store, err := batch.New(c.files, c.job)
	if err == nil {
		err = store.Read()
	}
	if err != nil {
		return nil, err
	}
	shards.Series, shards.Made = store.Series, store.Made
	return shards.CatchUp(ctx, store.Open)
}
