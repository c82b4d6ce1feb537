package collect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"logmill/internal/input"
	"logmill/internal/storage"
)

// keepShipping ships each file as it is closed, and tries again while that fails. It returns if the spool breaks.
func (c *Collector) keepShipping(ctx context.Context) error {
	const retryEvery, adoptEvery = time.Second, time.Minute
	var adopted time.Time
	for failing := false; ; {
		err := c.ship(c.spool)
		if err == nil && time.Since(adopted) > adoptEvery {
			if err = c.adopt(); err == nil {
				adopted = time.Now()
			}
		}
		if err != nil && !failing {
			slog.Warn(fmt.Sprintf("%v: lines wait in %s meanwhile", err, c.spool.dir))
		} else if err == nil && failing {
			slog.Info("the lines that waited have reached " + c.dir)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return nil
		case <-c.spool.closed:
		case <-time.After(retryEvery):
		}
		if err := c.spool.failure(); err != nil {
			return err
		}
	}
}

// adopt ships what collectors that have died left in their own spools.
func (c *Collector) adopt() error {
	orphans, err := filepath.Glob(filepath.Join(storage.EscapeGlob(c.spools), "*", input.CollectedPrefix+"*"))
	for i := 0; i < len(orphans) && err == nil; i++ {
		if dir := filepath.Dir(orphans[i]); i == 0 || dir != filepath.Dir(orphans[i-1]) {
			var s *spool
			if s, err = openSpool(dir, 0); errors.Is(err, errTaken) {
				err = nil
			} else if err == nil {
				err = errors.Join(c.ship(s), s.release())
			}
		}
	}
	return err
}

// ship moves the closed files into the directory of the hour in which each was opened.
func (c *Collector) ship(s *spool) error {
	files, err := s.files()
	for i := 0; i < len(files) && err == nil; i++ {
		name := filepath.Base(files[i])
		stamp, _, _ := strings.Cut(strings.TrimPrefix(name, input.CollectedPrefix), "-")
		if opened, bad := time.Parse(nameTime, stamp); bad == nil && !strings.HasSuffix(name, openSuffix) {
			err = c.move(files[i], storage.Join(c.dir, opened.Format("2006/01/02/15"), name))
		}
	}
	return err
}

// move shows a file whole and once, however often it is cut short.
func (c *Collector) move(from, to string) error {
	if err := c.files.MkdirAll(storage.Dir(to)); err != nil {
		return err
	}
	if storage.Within(from, c.dir) {
		return c.files.Publish(from, to)
	}
	if _, err := c.files.Stat(to); err != nil {
		if err := storage.IgnoreMissing(err); err != nil {
			return err
		}
		if err := c.files.CopyFile(from, to); err != nil {
			return err
		}
	}
	return os.Remove(from)
}
