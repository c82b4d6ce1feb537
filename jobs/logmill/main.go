// Command logmill turns logs into rows in sharded SQL databases.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"logmill/internal/command"
	"logmill/internal/console"
	"logmill/internal/suggest"
)

func main() {
	os.Exit(console.Run(&cli.App{
		Name: "logmill", Usage: "turn logs into rows in sharded SQL databases", Commands: commands, Action: unknownCommand,
	}, os.Args))
}

var (
	jsonFlag     = &cli.BoolFlag{Name: "json", Usage: "print the result as JSON"}
	inputFlag    = &cli.StringSliceFlag{Name: "input", Usage: "read this file, directory or glob instead of the job's `PATH`s; may be repeated", KeepSpace: true}
	outputFlag   = &cli.StringFlag{Name: "output", Usage: "write to `DIR`, which must be new"}
	reducersFlag = &cli.IntFlag{Name: "reducers", Usage: "run `N` reducers", DefaultText: "by the input's size"}
	propertyFlag = &cli.StringSliceFlag{Name: "D", Usage: "set a Hadoop property, as `NAME=VALUE`; may be repeated"}
	engineFlags  = []cli.Flag{
		&cli.StringFlag{Name: "engine", Value: "local", Usage: "run on this machine or on a cluster: `local` or hadoop"},
		&cli.StringFlag{Name: "memory", Value: command.DefaultMemory, Usage: "spill to disk past `SIZE`, in the local engine"},
		&cli.IntFlag{Name: "mappers", Usage: "run `N` mappers", DefaultText: "one for each core; on Hadoop, by the input's size"},
		reducersFlag, propertyFlag, jsonFlag,
		&cli.BoolFlag{Name: "verbose", Usage: "log more, and all that Hadoop says"},
	}
)

var commands = []*cli.Command{
	{
		Name: "run", ArgsUsage: "JOB", Usage: "aggregate new input and load every shard",
		Flags: slices.Concat(engineFlags, []cli.Flag{
			&cli.StringFlag{Name: "every", Usage: "run again each `INTERVAL`, such as 5s, until interrupted"},
			&cli.StringFlag{Name: "rebuild", Usage: "first read `FROM..TO` again, or all, and replace its rows"},
			&cli.BoolFlag{Name: "no-load", Usage: "stop before loading, and list the pending batches"},
			&cli.BoolFlag{Name: "by-shard", Usage: "list them for each shard"},
		}),
		Action: onJob(func(c *cli.Context, job *command.Command) error {
			return job.Run(c.Context, command.RunOptions{
				Engine: engine(c), NoLoad: c.Bool("no-load"), ByShard: c.Bool("by-shard"), Every: c.String("every"), Rebuild: c.String("rebuild"),
			})
		}),
	},
	{
		Name: "status", ArgsUsage: "JOB", Usage: "show the recent batches, and what is pending and why",
		Flags:  []cli.Flag{jsonFlag, &cli.BoolFlag{Name: "prometheus", Usage: "print it in Prometheus's text format"}},
		Action: onJob(func(c *cli.Context, job *command.Command) error { return job.Status(c.Context, c.Bool("prometheus")) }),
	},
	{
		Name: "collect", ArgsUsage: "JOB", Usage: "take lines from standard input, TCP or HTTP into the job's input",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "listen", Usage: "listen on `URL`, such as tcp://:5140, instead of the job's; may be repeated"},
			&cli.BoolFlag{Name: "stdin", Usage: "read only standard input, and stop when it ends"},
		},
		Action: onJob(func(c *cli.Context, job *command.Command) error {
			return job.Collect(c.Context, c.StringSlice("listen"), c.Bool("stdin"))
		}),
	},
	{
		Name: "aggregate", ArgsUsage: "JOB", Usage: "run the map and reduce step alone: no state, no database",
		Flags: slices.Concat([]cli.Flag{inputFlag, outputFlag}, engineFlags),
		Action: onJob(func(c *cli.Context, job *command.Command) error {
			return job.Aggregate(c.Context, engine(c), c.StringSlice("input"), c.String("output"))
		}, "output"),
	},
	{
		Name: "check", ArgsUsage: "JOB", Usage: "validate the job, preview its rows and try each database",
		Flags: []cli.Flag{inputFlag, &cli.IntFlag{Name: "lines", Value: 1000, Usage: "preview the first `N` lines"}},
		Action: onJob(func(c *cli.Context, job *command.Command) error {
			return job.Check(c.Context, c.StringSlice("input"), c.Int("lines"))
		}),
	},
	{
		Name: "query", ArgsUsage: "JOB SQL", Usage: "run a read-only statement on every shard",
		Flags: []cli.Flag{&cli.StringFlag{Name: "key", Usage: "ask only the shard that holds `KEY`"}, jsonFlag},
		Action: onJob(func(c *cli.Context, job *command.Command) error {
			if c.IsSet("key") {
				return job.Query(c.Context, c.Args().Get(1), new(c.String("key")))
			}
			return job.Query(c.Context, c.Args().Get(1), nil)
		}),
	},
	{
		Name: "route", ArgsUsage: "JOB KEY", Usage: "say which shard holds a key",
		Flags: []cli.Flag{&cli.StringFlag{Name: "table", Usage: "take the shard key of `TABLE`"}, jsonFlag},
		Action: onJob(func(c *cli.Context, job *command.Command) error {
			return job.Route(c.Context, c.String("table"), c.Args().Get(1))
		}),
	},
	{
		Name: "sqoop-command", ArgsUsage: "JOB", Usage: "print the Sqoop commands that load an output's insert and update directories",
		Flags:  []cli.Flag{&cli.StringFlag{Name: "export-dir", Usage: "the `DIR` that the job wrote"}},
		Action: onJob(func(c *cli.Context, job *command.Command) error { return job.SqoopCommand(c.String("export-dir")) }, "export-dir"),
	},
	{
		Name: "schema", ArgsUsage: "JOB", Usage: "print the statements that create the tables, without connecting",
		Flags:  []cli.Flag{&cli.IntSliceFlag{Name: "shard", Usage: "print only those of shard `N`"}},
		Action: onJob(func(c *cli.Context, job *command.Command) error { return job.Schema(c.IntSlice("shard")) }),
	},
	{
		Name: "oozie", ArgsUsage: "JOB DIR", Usage: "write an Oozie application that runs the job",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "every", Value: "5m", Usage: "run each `INTERVAL`, in whole minutes"},
			&cli.StringFlag{Name: "engine", Value: "hadoop", Usage: "aggregate in a job of its own or within the action: `hadoop` or local"},
			propertyFlag,
		},
		Action: onJob(func(c *cli.Context, job *command.Command) error {
			return job.Oozie(c.Args().Get(1), engine(c), c.String("every"))
		}),
	},
	{
		Name: "hadoop-command", ArgsUsage: "JOB", Usage: "print the plain `hadoop jar` line",
		Flags: []cli.Flag{inputFlag, outputFlag, &cli.IntFlag{Name: "reducers", Value: 1, Usage: "run `N` reducers"}, propertyFlag},
		Action: onJob(func(c *cli.Context, job *command.Command) error {
			return job.HadoopCommand(c.Context, engine(c), c.StringSlice("input"), c.String("output"))
		}, "output"),
	},
}

// onJob checks a command's arguments and required flags, and reads its job file.
func onJob(action func(*cli.Context, *command.Command) error, required ...string) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() != len(strings.Fields(c.Command.ArgsUsage)) {
			return fmt.Errorf("usage: %s %s [flags]: see `%[1]s --help`", c.Command.HelpName, c.Command.ArgsUsage)
		}
		if err := console.Require(c, required...); err != nil {
			return err
		}
		if c.Bool("verbose") {
			console.Verbose()
		}
		job, err := command.New(c.Context, c.Args().First(), c.App.Writer, c.Bool("json"))
		if err != nil {
			return err
		}
		defer job.Close()
		return action(c, job)
	}
}

func engine(c *cli.Context) command.EngineOptions {
	return command.EngineOptions{
		Name: c.String("engine"), Memory: c.String("memory"), Mappers: c.Int("mappers"), Reducers: c.Int("reducers"), Properties: c.StringSlice("D"),
	}
}

func unknownCommand(c *cli.Context) error {
	if c.NArg() == 0 || c.Args().First() == "help" {
		return cli.ShowAppHelp(c)
	}
	var names []string
	for _, known := range c.App.Commands {
		names = append(names, known.Name)
	}
	return fmt.Errorf("unknown command %q: %s", c.Args().First(), suggest.Among(c.Args().First(), names))
}
