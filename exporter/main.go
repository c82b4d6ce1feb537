// Command exporter loads a job's output into its shards, or takes the place of `sqoop export`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"logmill/internal/command"
	"logmill/internal/console"
	"logmill/internal/sqoop"
)

func main() {
	if slices.ContainsFunc(os.Args[1:], jobFlag.MatchString) || slices.Equal(os.Args[1:], []string{"--version"}) {
		os.Exit(console.Run(jobApp, os.Args))
	}
	if console.Do("exporter", func(ctx context.Context) error { return sqoop.Run(ctx, os.Args[1:], os.Stdout) }) != nil {
		os.Exit(1)
	}
}

var jobFlag = regexp.MustCompile(`^--?job(=|$)`)

var jobApp = &cli.App{
	Name: "exporter", Usage: "load a job's output into its shards", UsageText: "exporter --job JOB --export-dir DIR [--shard N]...",
	Flags: []cli.Flag{
		&cli.StringFlag{Name: "job", Usage: "the job `FILE`"},
		&cli.StringFlag{Name: "export-dir", Usage: "the `DIR` that the job wrote, local or hdfs://"},
		&cli.BoolFlag{Name: "pending", Usage: "instead, load the batches in the job's state that each shard lacks"},
		&cli.IntFlag{Name: "writers", Usage: "write to each server with up to `N` connections", DefaultText: "the job's"},
		&cli.IntSliceFlag{Name: "shard", Usage: "load only shard `N`; may be repeated"},
		&cli.BoolFlag{Name: "json", Usage: "print the result as JSON"},
	},
	Action: func(c *cli.Context) error {
		if c.NArg() > 0 {
			return fmt.Errorf("unexpected argument %q: see `exporter --help`", c.Args().First())
		}
		required := []string{"job", "export-dir"}
		if c.Bool("pending") {
			if required = required[:1]; c.IsSet("export-dir") {
				return errors.New("give either --export-dir or --pending")
			}
		}
		if err := console.Require(c, required...); err != nil {
			return err
		}
		job, err := command.New(c.Context, c.String("job"), c.App.Writer, c.Bool("json"))
		if err != nil {
			return err
		}
		return job.Export(c.Context, command.ExportOptions{Dir: c.String("export-dir"), Shards: c.IntSlice("shard"), Writers: c.Int("writers")})
	},
}
