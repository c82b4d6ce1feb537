package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w: see `%s --help`", err, c.Command.HelpName)
}

// flagsFirst moves flags ahead of the other arguments, since the library stops looking for them at the first of those.
func flagsFirst(flags []cli.Flag, args []string) []string {
	var first, rest []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(first, []string{"--"}, rest, args[i+1:])
		case len(arg) < 2 || arg[0] != '-' || strings.HasPrefix(arg, "-- ") || arg[1]-'0' <= 9: // a SQL comment, or a negative number
			rest = append(rest, arg)
		case takesValue(flags, strings.TrimLeft(arg, "-")):
			if i++; i == len(args) {
				return append(first, arg) // the library says what is missing
			}
			first = append(first, arg, args[i])
		default:
			first = append(first, arg)
		}
	}
	return slices.Concat(first, []string{"--"}, rest)
}

func takesValue(flags []cli.Flag, name string) bool {
	return slices.ContainsFunc(flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// Require returns an error if one of the named flags is empty. The library's own check prints help on standard output.
func Require(c *cli.Context, flags ...string) error {
	for _, name := range flags {
		if c.String(name) == "" {
			return usageError(c, fmt.Errorf("--%s is required", name), false)
		}
	}
	return nil
}
