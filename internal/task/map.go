package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"logmill/internal/input"
	"logmill/internal/jobspec"
	"logmill/internal/lookup"
	"logmill/internal/output"
	"logmill/internal/storage"
	"logmill/internal/value"
)

// MapConfig connects a Mapper to its engine.
type MapConfig struct {
	Mapper, Reducers int
	// Tree takes the rows of tables that skip the shuffle.
	Tree    *storage.Tree
	Lookups lookup.Tables
	// Memory is the size at which the groups are emitted and forgotten.
	Memory int
	// Windows, if set, gives for each table the times of the events that it takes.
	Windows []value.Window
	// Digest asks for the Sum of each Range.
	Digest bool
	// Emit takes a shuffle key and its states, which it must not keep.
	Emit func(key, states []byte) error
	// Reject, if set, takes the rejected lines in place of the Tree.
	Reject func(output.Reject) error
	// Progress, if set, hears of each n bytes read.
	Progress func(n int)
}

// Map makes a Mapper for read to feed, and then emits its groups. It returns the files of the tables that skip the shuffle.
func Map(ctx context.Context, job *jobspec.Job, config MapConfig, read func(*Mapper) error) (_ []output.Part, err error) {
	if config.Reject == nil {
		rejects := output.NewRejectWriter(config.Tree, config.Mapper)
		defer func() { err = cmp.Or(err, rejects.Close()) }()
		config.Reject = rejects.Write
	}
	if config.Progress == nil {
		config.Progress = func(int) {}
	}
	m := newMapper(ctx, job, config)
	if err = read(m); err == nil {
		err = m.flush()
	}
	parts, unclosed := m.close()
	return parts, cmp.Or(err, unclosed)
}

// MapPieces runs a Map for each config, side by side. They take the pieces in turn, and there is a Report for each.
func MapPieces(ctx context.Context, job *jobspec.Job, configs []MapConfig, files *storage.FS, pieces []input.Range) ([]Report, []output.Part, error) {
	reports, parts := make([]Report, len(pieces)), make([][]output.Part, len(configs))
	var taken atomic.Int64
	read := func(m *Mapper) (err error) {
		for i := int(taken.Add(1) - 1); i < len(pieces); i = int(taken.Add(1) - 1) {
			if reports[i], err = m.ReadRange(files, pieces[i]); err != nil {
				return fmt.Errorf("%s: %w", pieces[i].Path, err)
			}
		}
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, config := range configs {
		group.Go(func() (err error) {
			parts[i], err = Map(ctx, job, config, read)
			return err
		})
	}
	err := group.Wait()
	return reports, slices.Concat(parts...), err
}
