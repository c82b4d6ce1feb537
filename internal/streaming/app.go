package streaming

import (
	"os"

	"github.com/urfave/cli/v2"

	"logmill/internal/console"
)

// App returns the command line of a task.
func App(name, usage string, task Task) *cli.App {
	return &cli.App{
		Name: name, Usage: usage, UsageText: name + " --job JOB",
		Description: "Hadoop Streaming runs this. `logmill hadoop-command` prints the line that submits it.",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "job", Usage: "the job `FILE`"}},
		Action: func(c *cli.Context) error {
			if err := console.Require(c, "job"); err != nil {
				return err
			}
			return Run(c.Context, task, c.String("job"), Pipes{os.Stdin, os.Stdout, os.Stderr})
		},
	}
}
