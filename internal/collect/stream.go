package collect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"logmill/internal/input"
)

// drainFor is how long a sender may go on once the collector has been told to stop. Apache waits three seconds.
const drainFor = 2 * time.Second

// readStream spools whole lines as they come, so that those of different senders never mix.
func (c *Collector) readStream(ctx context.Context, stream io.Reader) error {
	buf := make([]byte, 0, 4<<10)
	for {
		n, ended := stream.Read(buf[len(buf):cap(buf)])
		filled, old := len(buf)+n == cap(buf), len(buf)
		buf = buf[:old+n]
		whole := input.WholeLines(buf, max(0, old-1))
		if ended != nil && whole < len(buf) {
			// Half a line may look like a whole one, so unless the sender meant to end, it is kept as a comment.
			if !errors.Is(ended, io.EOF) {
				buf = slices.Insert(buf, whole, []byte("# cut short: ")...)
			}
			buf = append(buf, '\n')
			whole = len(buf)
		}
		if whole > 0 {
			if buf[whole-1] == '\r' {
				buf[whole-1] = '\n'
			}
			if err := c.writePatiently(ctx, buf[:whole]); err != nil {
				return err
			}
			buf = buf[:copy(buf, buf[whole:])]
		}
		if ended != nil {
			return nil //nolint:nilerr // however it ended, all that it sent is kept
		}
		if len(buf) > input.MaxLine+2 { // keep enough to show that it is too long, and the last byte, which may be a CR
			buf = append(buf[:input.MaxLine+1], buf[len(buf)-1])
		}
		// Only a busy sender, or a long line, takes much memory.
		if filled && cap(buf)-len(buf) < 256<<10 {
			buf = slices.Grow(buf, 2*cap(buf)-len(buf))
		}
	}
}

// writePatiently makes the sender wait while the disk is full.
func (c *Collector) writePatiently(ctx context.Context, lines []byte) error {
	for warned := false; ; warned = true {
		taken, err := c.spool.write(lines)
		if lines = lines[taken:]; err == nil {
			return nil
		} else if ctx.Err() != nil {
			return fmt.Errorf("%d lines could not be kept: %w", bytes.Count(lines, newline), err)
		} else if !warned {
			slog.Warn(err.Error() + ": the sender waits meanwhile")
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// readInput reads standard input until it ends, or has been drained.
func (c *Collector) readInput(ctx context.Context, in io.Reader) error {
	// A read from a file cannot be interrupted, but one from this pipe can.
	r, w := io.Pipe()
	go func() {
		_, err := io.CopyBuffer(w, struct{ io.Reader }{in}, make([]byte, 256<<10))
		_ = w.CloseWithError(err)
	}()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(drainFor, func() { _ = w.CloseWithError(os.ErrDeadlineExceeded) })
	})()
	return c.readStream(ctx, r)
}

func (c *Collector) serveTCP(ctx context.Context, listener *net.TCPListener) {
	var senders sync.WaitGroup
	defer senders.Wait()
	// Those that have connected, but are yet to be accepted, may have sent lines too.
	defer context.AfterFunc(ctx, func() { _ = listener.SetDeadline(time.Now().Add(drainFor / 20)) })()
	defer listener.Close()
	for {
		conn, err := listener.Accept()
		if err != nil && ctx.Err() != nil {
			return
		} else if err != nil {
			slog.Warn(err.Error())
			time.Sleep(time.Second)
			continue
		}
		senders.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now().Add(drainFor)) })()
			if err := c.readStream(ctx, conn); err != nil {
				slog.Error(conn.RemoteAddr().String() + ": " + err.Error())
			}
		})
	}
}
