package command

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"logmill/internal/collect"
	"logmill/internal/jobspec"
	"logmill/internal/storage"
)

// Collect takes in lines. The addresses, if there are any, replace the job's; onlyInput leaves none.
func (c *Command) Collect(ctx context.Context, listen []string, onlyInput bool) error {
	if err := c.job.RequirePaths(); err != nil {
		return err
	}
	addresses := c.job.Collect.Listen
	if onlyInput || len(listen) > 0 {
		addresses = nil
	}
	for _, text := range listen {
		address, err := jobspec.ParseListener(text)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		addresses = append(addresses, address)
	}
	var in io.Reader = os.Stdin
	if info, err := os.Stdin.Stat(); len(addresses) > 0 && (err != nil || info.Mode()&fs.ModeCharDevice != 0) {
		in = nil // reading a terminal would stop a collector in the background
	}
	// The last file is shipped after the interrupt.
	collector, err := collect.New(storage.New(context.WithoutCancel(ctx)), c.job, addresses)
	if err != nil {
		return err
	}
	return collector.Run(ctx, in)
}
