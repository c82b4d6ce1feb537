package load

import (
	"context"
	"time"

	"logmill/internal/database"
)

// retry repeats work that a deadlock or a lost connection stopped. The work must be safe to repeat.
func retry(ctx context.Context, db *database.DB, work func() error) error {
	const attempts = 6
	for attempt, wait := 1, 50*time.Millisecond; ; attempt, wait = attempt+1, 2*wait {
		began := time.Now()
		err := work()
		// What took long to fail has been waited for enough.
		if err == nil || !db.Transient(err) || attempt == attempts || attempt > 1 && time.Since(began) > 4*time.Second {
			return err
		}
		if pause(ctx, wait); ctx.Err() != nil {
			return err
		}
	}
}

func pause(ctx context.Context, wait time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
}
