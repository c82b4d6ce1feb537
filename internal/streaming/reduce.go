package streaming

import (
	"context"
	"errors"

	"logmill/internal/frame"
	"logmill/internal/output"
	"logmill/internal/task"
)

// maxFrame is far above the widest key, and far below what stray text reads as.
const maxFrame = 64 << 20

// Reduce reads the frames of the shuffle and writes rows beside the pipes, because Hadoop cannot route them by key.
func (a *Attempt) Reduce(ctx context.Context) error {
	id := property("mapreduce.job.id")
	if a.tree == nil || id == "" {
		return errors.New("the reducer runs under Hadoop Streaming: use the line that `logmill hadoop-command` prints, or `logmill aggregate` on one machine")
	}
	parts, err := task.Reduce(a.job, frame.NewReader(a.In, 128<<10, maxFrame), task.ReduceConfig{
		Reducer: a.task, Reducers: a.reducers, Tree: a.tree, Lookups: a.lookups,
		Progress: func(n int) error {
			a.work.Add(int64(n))
			return ctx.Err()
		},
	})
	if err != nil {
		return err
	}
	manifest := output.NewManifest(a.job, id, a.reducers)
	manifest.Parts = append(manifest.Parts, parts...)
	if a.job.WritesRows() {
		if err := intProperty("mapreduce.job.maps", &manifest.Mappers, 1, 0, 1<<30); err != nil {
			return err
		}
	}
	a.count("rows", manifest.Rows())
	a.status("wrote %d rows", manifest.Rows())
	return output.WriteNote(a.tree, output.ReduceNote, a.task, manifest)
}
