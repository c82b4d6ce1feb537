package load

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"logmill/internal/database"
	"logmill/internal/dialect"
)

// A server limits the work on the shards that share it.
type server struct {
	shards, writers chan struct{}

	mu   sync.Mutex
	down error // the silence that spares later work the wait, until the server answers again
}

func (s *server) takeWriter(ctx context.Context) error {
	select {
	case s.writers <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) freeWriter() { <-s.writers }

// Each works on the chosen shards, a few of each server at a time, and returns the error of each.
// One that fails or hangs holds up no other server's.
func (s *Shards) Each(ctx context.Context, work func(i int, shard *Shard) error) []error {
	errs := make([]error, len(s.Chosen))
	var group sync.WaitGroup
	for i, shard := range s.Chosen {
		group.Go(func() {
			shard.server.shards <- struct{}{}
			defer func() { <-shard.server.shards }()
			defer shard.Release()
			err := cmp.Or(ctx.Err(), shard.server.outage())
			if err != nil {
				shard.seen = nil
			} else if err = work(i, shard); silent(err) && ctx.Err() == nil {
				shard.watch(ctx, err)
			}
			if err != nil {
				errs[i] = &ShardError{shard, err}
			}
		})
	}
	group.Wait()
	return errs
}

func silent(err error) bool {
	_, connecting := errors.AsType[*database.ConnectError](err)
	return connecting && errors.Is(err, context.DeadlineExceeded)
}

func (s *server) outage() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.down
}

// watch marks the shard's server as down, and tries it in the background until it answers.
func (shard *Shard) watch(ctx context.Context, err error) {
	server := shard.server
	server.mu.Lock()
	defer server.mu.Unlock()
	if server.down != nil {
		return
	}
	server.down = err
	go func() {
		for silent(err) && ctx.Err() == nil {
			err = shard.With(ctx, func(*dialect.Session) error { return nil })
		}
		server.mu.Lock()
		defer server.mu.Unlock()
		server.down = nil
	}()
}
