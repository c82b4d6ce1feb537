// Package console is what the commands share: running, logging, exit codes, and text that is safe to show.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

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

var level slog.LevelVar

// Verbose makes debugging messages show.
func Verbose() { level.Set(slog.LevelDebug) }

// handler prints each message as a plain line.
type handler struct {
	to io.Writer
	// clear wipes a progress bar off the line.
	clear string
}

func (handler) Enabled(_ context.Context, l slog.Level) bool { return l >= level.Level() }
func (h handler) WithAttrs([]slog.Attr) slog.Handler         { return h }
func (h handler) WithGroup(string) slog.Handler              { return h }

func (h handler) Handle(_ context.Context, r slog.Record) error {
	text := r.Message
	if r.Level == slog.LevelWarn {
		text = "warning: " + text
	}
	r.Attrs(func(attr slog.Attr) bool {
		text += " " + attr.String()
		return true
	})
	_, err := io.WriteString(h.to, h.clear+SafeLines(text)+"\n")
	return err
}

// Safe spells out the characters of text that a terminal would obey rather than show.
func Safe(text string) string { return escape(text, "") }

// SafeLines is Safe for text that has several lines.
func SafeLines(text string) string { return escape(text, "\n\t") }

func escape(text, except string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) && !strings.ContainsRune(except, r) || unicode.Is(unicode.Bidi_Control, r) {
			for _, c := range []byte(text[:size]) {
				fmt.Fprintf(&safe, `\x%02X`, c)
			}
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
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
