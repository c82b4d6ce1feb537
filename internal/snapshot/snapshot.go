// Package snapshot takes the snapshots of a job's lookups, from their files and databases.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"logmill/internal/jobspec"
	"logmill/internal/lookup"
	"logmill/internal/runner"
	"logmill/internal/storage"
)

// A Taker keeps snapshots on the local disk until it is closed.
type Taker struct {
	Job   *jobspec.Job
	Files *storage.FS
	// Keep, if set, is a directory in which they last, and are found again for as long as their files do not change.
	Keep string

	scratch string
}

// Close deletes the snapshots that are not kept.
func (t *Taker) Close() error { return os.RemoveAll(t.scratch) }

// Take returns a snapshot of each lookup as it is now. Those of the last call may go.
func (t *Taker) Take(ctx context.Context) (all runner.Snapshots, err error) {
	if len(t.Job.Lookups) > 0 && t.scratch == "" {
		if t.scratch, err = os.MkdirTemp("", "logmill-"); err != nil {
			return all, err
		}
	}
	all.Kept = map[string]string{}
	for i, spec := range t.Job.Lookups {
		path, err := t.take(ctx, i, spec)
		if err != nil && spec.Existing == "" {
			return all, fmt.Errorf("the lookup %s: %w", spec.Name, err)
		} else if err != nil {
			return all, fmt.Errorf("%s: %w", spec.Name, err)
		}
		if all.Paths = append(all.Paths, path); t.keeps(spec) {
			all.Kept[spec.Name] = filepath.Base(path)
		}
	}
	stale, _ := filepath.Glob(filepath.Join(storage.EscapeGlob(t.scratch), "*.snapshot"))
	for _, path := range stale {
		if t.scratch != "" && !slices.Contains(all.Paths, path) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return all, err
}

func (t *Taker) keeps(spec *lookup.Spec) bool { return t.Keep != "" && spec.Existing == "" }

// take names a snapshot after its files or, for a query, after its rows.
func (t *Taker) take(ctx context.Context, i int, spec *lookup.Spec) (string, error) {
	name := func(identity string) string {
		return fmt.Sprintf("%d-%016x.snapshot", i, xxh3.HashString(spec.String()+identity))
	}
	if spec.Query != "" {
		draft, err := t.build(spec, func(b *lookup.Builder) error { return t.addQuery(ctx, b, spec) })
		if err != nil {
			return "", err
		}
		digest, err := lookup.Digest(draft)
		if err != nil {
			return "", err
		}
		return t.file(spec, draft, name(fmt.Sprint(digest)))
	}
	files, err := spec.Files(t.Files)
	if err != nil {
		return "", err
	}
	if found, err := t.find(spec, name(fmt.Sprint(files))); found != "" || err != nil {
		return found, err
	}
	draft, err := t.build(spec, func(b *lookup.Builder) error { return b.AddFiles(ctx, t.Files, files) })
	if err != nil {
		return "", err
	}
	return t.file(spec, draft, name(fmt.Sprint(files)))
}

func (t *Taker) build(spec *lookup.Spec, fill func(*lookup.Builder) error) (string, error) {
	b := lookup.NewBuilder(spec)
	defer b.Close()
	if err := fill(b); err != nil {
		return "", err
	}
	draft, err := os.Create(filepath.Join(t.scratch, "draft"))
	if err != nil {
		return "", err
	}
	return draft.Name(), cmp.Or(b.Write(draft), draft.Close())
}

// find returns the local path of a snapshot that has been taken before, or nothing.
func (t *Taker) find(spec *lookup.Spec, name string) (string, error) {
	local, kept := filepath.Join(t.scratch, name), storage.Join(t.Keep, name)
	if _, err := os.Stat(local); err == nil {
		return local, nil
	}
	if !t.keeps(spec) {
		return "", nil
	} else if _, err := t.Files.Stat(kept); err != nil {
		return "", nil //nolint:nilerr // it is taken again
	} else if storage.IsLocal(kept) {
		return kept, nil
	}
	return local, t.Files.CopyFile(kept, local)
}

// file gives a draft its name, and keeps a copy.
func (t *Taker) file(spec *lookup.Spec, draft, name string) (string, error) {
	local, kept := filepath.Join(t.scratch, name), storage.Join(t.Keep, name)
	if err := os.Rename(draft, local); err != nil || !t.keeps(spec) {
		return local, err
	}
	if _, err := t.Files.Stat(kept); err == nil {
		return local, nil
	}
	return local, t.Files.CopyFile(local, kept)
}
