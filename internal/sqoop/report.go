package sqoop

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"logmill/internal/console"
	"logmill/internal/dialect"
	"logmill/internal/load"
)

// writeRejects keeps the records as they were, so that they can be mended and loaded, and their reasons beside them.
func writeRejects(name string, rejects load.Rejects) error {
	write := func(name string, line func(*load.Reject) []byte) error {
		file, err := os.Create(name)
		if err != nil {
			return fmt.Errorf("--reject-file: %w", err)
		}
		w := bufio.NewWriter(file)
		return cmp.Or(rejects(func(r *load.Reject) error {
			_, err := fmt.Fprintf(w, "%s\n", line(r))
			return err
		}), w.Flush(), file.Close())
	}
	return cmp.Or(
		write(name, func(r *load.Reject) []byte { return r.Record }),
		write(name+".reasons", func(r *load.Reject) []byte { return []byte(console.Safe(r.Error())) }),
	)
}

func logSuccess(e *load.Export, s load.Summary, took time.Duration) {
	if e.DryRun {
		slog.Info(fmt.Sprintf("Dry run: %d of %d records fit their columns. Nothing was written.", s.Read-s.Rejected, s.Read))
		return
	}
	var size int64
	for _, file := range e.Input.Files {
		size += file.Size
	}
	slog.Info(fmt.Sprintf("Export of %s completed successfully: Map input records=%d", e.Table, s.Read))
	slog.Info(fmt.Sprintf("Transferred %s in %.4f seconds (%s/sec)", humanize.Bytes(uint64(size)), took.Seconds(), humanize.Bytes(uint64(float64(size)/took.Seconds()))))
	if e.Validate {
		slog.Info("Data successfully validated")
	}
	if s.Skipped > 0 {
		slog.Info(fmt.Sprintf("%d records had already been loaded under the id %s.", s.Skipped, e.LoadID))
	}
	if e.Mode == dialect.Update {
		slog.Info(fmt.Sprintf("%d records matched no row.", s.Unmatched))
	}
	slog.Info(fmt.Sprintf("Exported %d records.", s.Written))
}

func explainFailure(e *load.Export, s load.Summary, err error) error {
	if reject, ok := errors.AsType[*load.Reject](err); ok {
		slog.Error(fmt.Sprintf("Can't export data. Can't parse input data: '%.200s'", console.Safe(string(reject.Record))))
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	_, partial := errors.AsType[*load.PartialError](err)
	state := "Nothing was committed."
	switch {
	case s.Untracked:
		state = fmt.Sprintf("%s has no transactions, so the rows before the failure stay in it: %d or more.", e.Table, s.Written)
	case (partial || s.Written > 0) && e.LoadID != "":
		state = fmt.Sprintf("%d of %d records are known to be committed. Run the same command again to load the rest.", s.Written+s.Skipped, s.Read)
	case partial || s.Written > 0:
		state = fmt.Sprintf("%d of %d records are known to be committed, and stay in the table.", s.Written, s.Read)
	}
	slog.Info(fmt.Sprintf("Exported %d records.", s.Written))
	return fmt.Errorf("Error during export: %s\nExport job failed! %s", err.Error(), state) //nolint:staticcheck // Sqoop's words
}
