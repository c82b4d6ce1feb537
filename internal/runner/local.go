package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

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

const (
	maxPiece = 8 << 20
	// minWorkerMemory keeps a small limit on a large machine from making a spill of every few groups.
	minWorkerMemory = 4 << 20
)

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
	total := totalBytes(work.Ranges)
	pieces := input.Split(work.Files, work.Ranges, min(maxPiece, total/int64(4*l.Workers)))
	// A large archive cannot be shared, so it starts first.
	slices.SortStableFunc(pieces, func(a, b input.Range) int { return cmp.Compare(b.Bytes()/(2*maxPiece), a.Bytes()/(2*maxPiece)) })
	r := &localRun{Local: l, Work: work, tree: tree, lookups: lookups, pieces: pieces, reports: make([]task.Report, len(pieces))}
	r.Workers = max(1, min(l.Workers, len(pieces), l.Memory/minWorkerMemory))
	r.Reducers = cmp.Or(l.Reducers, min(l.Workers, int(total>>20)+1))

	runs, parts := make([]extsort.Runs, r.Workers), make([][]output.Part, r.Workers)
	group, mapping := errgroup.WithContext(ctx)
	for worker := range r.Workers {
		sorter := extsort.New(l.Memory / r.Workers / 2)
		defer sorter.Close()
		group.Go(func() (err error) {
			runs[worker], parts[worker], err = r.mapPieces(mapping, worker, sorter)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, output.Manifest{}, err
	}
	manifest, err := r.reduce(ctx, l.Workers, slices.Concat(runs...))
	if manifest.Parts = append(manifest.Parts, slices.Concat(parts...)...); err == nil {
		err = tree.Flush()
	}
	return r.reports, manifest, err
}

type localRun struct {
	Local
	Work
	tree    *storage.Tree
	lookups lookup.Tables
	pieces  []input.Range
	taken   atomic.Int64
	reports []task.Report
}

func (r *localRun) mapPieces(ctx context.Context, worker int, sorter *extsort.Sorter) (runs extsort.Runs, parts []output.Part, err error) {
	rejects := output.NewRejectWriter(r.tree, worker)
	defer func() { err = cmp.Or(err, rejects.Close()) }()
	config := task.MapConfig{
		Mapper: worker, Tree: r.tree, Lookups: r.lookups, Reducers: r.Reducers, Memory: r.Memory / r.Workers / 2, Digest: r.ID == "", Windows: r.Windows,
		Emit: sorter.Add, Reject: rejects.Write, Progress: r.Progress,
	}
	if config.Progress == nil {
		config.Progress = func(int) {}
	}
	mapper := task.NewMapper(ctx, r.Job, config)
	defer func() {
		written, failed := mapper.Close()
		parts, err = written, cmp.Or(err, failed)
	}()
	for i := int(r.taken.Add(1) - 1); i < len(r.pieces); i = int(r.taken.Add(1) - 1) {
		if r.reports[i], err = mapper.ReadRange(r.Files, r.pieces[i]); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", r.pieces[i].Path, err)
		}
	}
	if err := mapper.Flush(); err != nil {
		return nil, nil, err
	}
	return sorter.Finish(), nil, nil
}

func (r *localRun) reduce(ctx context.Context, workers int, runs extsort.Runs) (output.Manifest, error) {
	parts := make([][]output.Part, r.Reducers)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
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
