package sqoop

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/dustin/go-humanize"

	"logmill/internal/console"
	"logmill/internal/dialect"
	"logmill/internal/load"
	"logmill/internal/storage"
)

// memoryLimit leaves room under 512 MiB for the program itself.
const memoryLimit = 400 << 20

// errUsage fails the command after printing its help, as Sqoop does.
var errUsage = errors.New("nothing was exported")

// Run does what a command line asks. Many of the lines that it logs are those that scripts look for in Sqoop's.
func Run(ctx context.Context, args []string, out io.Writer) error {
	a, err := Parse(args)
	if err != nil {
		return err
	}
	if a.Has("help") || len(args) == 0 {
		return cmp.Or(printUsage(out), errUsage)
	}
	if a.Has("verbose") {
		console.Verbose()
	}
	e, err := a.plan()
	if err != nil {
		return err
	}
	debug.SetMemoryLimit(memoryLimit)
	debug.SetGCPercent(200)
	began := time.Now()
	summary, err := a.export(ctx, e)
	if err == nil {
		logSuccess(e, summary, time.Since(began))
	} else {
		err = explainFailure(e, summary, err)
	}
	if a.Has("json") {
		result := struct {
			load.Summary
			Table   string  `json:"table"`
			DryRun  bool    `json:"dry_run"`
			Seconds float64 `json:"seconds"`
			Error   string  `json:"error,omitempty"`
		}{summary, e.Table, e.DryRun, time.Since(began).Round(time.Millisecond).Seconds(), ""}
		if err != nil {
			result.Error = err.Error()
		}
		err = errors.Join(err, json.NewEncoder(out).Encode(result))
	}
	return err
}

func (a *Args) export(ctx context.Context, e *load.Export) (summary load.Summary, err error) {
	files := storage.NewWith(ctx, a.Properties)
	if e.DB, err = a.openDatabase(ctx, files); err != nil {
		return summary, err
	}
	defer e.DB.Release()
	slog.Info("Beginning export of " + e.Table)
	e.Input.FS = files
	if e.Input.Files, err = a.findFiles(files); err != nil {
		return summary, err
	}
	var bar console.Bar
	defer bar.Close()
	e.Progress = bar.Start
	e.Reject = func(rejects load.Rejects) error { return writeRejects(a.Get("reject-file"), rejects) }
	if summary, err = e.Run(ctx); summary.Rejected > 0 && err == nil {
		bar.Close()
		slog.Warn(fmt.Sprintf("%d bad records were left out: they are in %s, and %[2]s.reasons says why", summary.Rejected, a.Get("reject-file")))
	}
	return summary, err
}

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
