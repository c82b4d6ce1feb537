package console

import (
	"context"
	"io"
	"log/slog"
)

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

func (h handler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h handler) WithGroup(string) slog.Handler { return h }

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
