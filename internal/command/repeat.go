package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"logmill/internal/console"
	"logmill/internal/jobspec"
	"logmill/internal/load"
)

// repeat runs until it is interrupted, or meets an error that stops all reading and needs a person.
// It says nothing of a round that did nothing, and tells of each trouble once.
func (p *pipeline) repeat(ctx context.Context) error {
	every, err := jobspec.ParseDuration(p.Every)
	if err != nil || every == 0 {
		return fmt.Errorf("--every %s: write a length of time such as 5s or 10m", p.Every)
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for told := ""; ; {
		summary, err := p.runOnce(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil && console.ExitCode(err) != console.ExitTemporary {
			return err
		}
		if summary.Lines+summary.Reread > 0 || slices.ContainsFunc(summary.Shards, func(r load.Result) bool { return r.Rows+r.Deleted > 0 }) {
			if err := p.report(summary); err != nil {
				return err
			}
		}
		trouble := errors.Join(err, heldError(summary.Held), summary.failed)
		if trouble == nil && told != "" {
			slog.Info("all is well again")
			told = ""
		} else if trouble != nil && trouble.Error() != told {
			told = trouble.Error()
			slog.Warn(told)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}
