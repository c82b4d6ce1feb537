package sqoop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"time"

	"logmill/internal/console"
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
