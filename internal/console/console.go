// Package console is what the commands share: running, logging, exit codes, and text that is safe to show.
package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

// ExitTemporary is the exit code of a failure that running again may mend.
const ExitTemporary = 75

// Version is set by the Makefile.
var Version = "unknown"

// Run runs a command until it ends or is interrupted, reports its error, and returns its exit code.
func Run(app *cli.App, args []string) int {
	app.Version = Version
	app.HideHelpCommand, app.DisableSliceFlagSeparator = true, true
	app.ExitErrHandler = func(*cli.Context, error) {}
	app.OnUsageError = usageError
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
		if len(args) > 1 && command.HasName(args[1]) {
			args = slices.Concat(args[:2], flagsFirst(command.Flags, args[2:]))
		}
	}
	return ExitCode(Do(app.Name, func(ctx context.Context) error { return app.RunContext(ctx, args) }))
}

// Do runs work with a context that the first interrupt ends, and reports its error.
func Do(program string, work func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log := handler{to: os.Stderr}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		log.clear = "\r\x1b[K"
	}
	slog.SetDefault(slog.New(log))
	err := work(ctx)
	if err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = fmt.Errorf("interrupted: %w", err)
	}
	for _, cause := range causes(err) {
		slog.Error(program + ": " + cause.Error())
	}
	return err
}

// causes takes joined errors apart.
func causes(err error) (all []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, cause := range joined.Unwrap() {
			all = append(all, causes(cause)...)
		}
	} else if err != nil {
		all = append(all, err)
	}
	return all
}

// ExitCode is ExitTemporary if every cause of the error is temporary, and otherwise 1 for any error.
func ExitCode(err error) int {
	type temporary interface {
		error
		Temporary() bool
	}
	code := 0
	for _, cause := range causes(err) {
		if t, ok := errors.AsType[temporary](cause); (!ok || !t.Temporary()) && !errors.Is(cause, syscall.ENOSPC) {
			return 1
		}
		code = ExitTemporary
	}
	return code
}
