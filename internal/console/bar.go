package console

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A Bar shows the progress of one step at a time, and only on a terminal. Its zero value is ready.
type Bar struct {
	// InBytes says what is counted.
	InBytes bool
	current *progressbar.ProgressBar
}

// Start ends the last step, and returns a function that any goroutine can advance the next with. A total of -1 is unknown.
func (b *Bar) Start(step string, total int64) (add func(n int)) {
	if b.Close(); total == 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return func(int) {}
	}
	bar := progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(step),
		progressbar.OptionShowBytes(b.InBytes), progressbar.OptionShowCount(), progressbar.OptionShowTotalBytes(total > 0),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
	b.current = bar
	return func(n int) { _ = bar.Add(n) }
}

// Close clears the bar.
func (b *Bar) Close() {
	if b.current != nil {
		_ = b.current.Finish()
		b.current = nil
	}
}
