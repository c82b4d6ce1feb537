package runner

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"logmill/internal/extsort"
	"logmill/internal/input"
	"logmill/internal/lookup"
	"logmill/internal/output"
	"logmill/internal/storage"
	"logmill/internal/task"
	"logmill/partitioner"
)

// Local runs the tasks as goroutines.
type Local struct {
	Workers int
	// Reducers is the number of files that a shard's rows are spread over. If it is 0, the work decides.
	Reducers int
	// Memory bounds the groups and the shuffle of all workers together. Past it, the shuffle spills to disk.
	Memory int
	// Progress, if set, hears of each n bytes read.
	Progress func(n int)
}

// minWorkerMemory keeps a small limit on a large machine from making a spill of every few groups.
const minWorkerMemory = 4 << 20

func (l Local) run(ctx context.Context, work Work) ([]task.Report, output.Manifest, error) {
	tree, err := work.Files.NewTree(work.Dir)
	if err != nil {
		return nil, output.Manifest{}, err
	}
	defer tree.Close()
	lookups, err := lookup.OpenAll(work.Snapshots.Paths, int64(l.Memory/3))
	if err != nil {
		return nil, output.Manifest{}, err
	}
	defer lookups.Close()
	l.Memory -= int(lookups.Memory())
	pieces := input.Share(work.Files, work.Ranges, l.Workers)
	r := &localRun{Local: l, Work: work, tree: tree, lookups: lookups}
	r.Reducers = cmp.Or(l.Reducers, min(l.Workers, int(input.TotalBytes(pieces)>>20)+1))

	mappers := max(1, min(l.Workers, len(pieces), l.Memory/minWorkerMemory))
	configs, sorters := make([]task.MapConfig, mappers), make([]*extsort.Sorter, mappers)
	for i := range mappers {
		sorter := extsort.New(l.Memory / mappers / 2)
		defer sorter.Close()
		sorters[i] = sorter
		configs[i] = task.MapConfig{
			Mapper: i, Tree: tree, Lookups: lookups, Reducers: r.Reducers, Memory: l.Memory / mappers / 2, Digest: work.ID == "", Windows: work.Windows,
			Emit: sorter.Add, Progress: l.Progress,
		}
	}
	reports, parts, err := task.MapPieces(ctx, work.Job, configs, work.Files, pieces)
	if err != nil {
		return nil, output.Manifest{}, err
	}
	manifest, err := r.reduce(ctx, extsort.Finish(sorters))
	if manifest.Parts = append(manifest.Parts, parts...); err == nil {
		err = tree.Flush()
	}
	return reports, manifest, err
}

type localRun struct {
	Local
	Work
	tree    *storage.Tree
	lookups lookup.Tables
}

func (r *localRun) reduce(ctx context.Context, runs extsort.Runs) (output.Manifest, error) {
	parts := make([][]output.Part, r.Reducers)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Workers)
	for reducer := range r.Reducers {
		group.Go(func() (err error) {
			from := partitioner.Prefix(reducer, r.Reducers)
			to := from
			to[len(to)-1]++
			parts[reducer], err = task.Reduce(r.Job, runs.Scan(from[:], to[:]), task.ReduceConfig{
				Reducer: reducer, Reducers: r.Reducers, Tree: r.tree, Lookups: r.lookups, Progress: func(int) error { return ctx.Err() },
			})
			return err
		})
	}
	err := group.Wait()
	manifest := output.NewManifest(r.Job, r.ID, r.Reducers)
	manifest.Parts = append(manifest.Parts, slices.Concat(parts...)...)
	return manifest, err
}
