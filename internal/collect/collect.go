// Package collect takes lines from standard input, TCP and HTTP, and turns them into finished files of a job's input.
//
// Lines are appended to a file in a local spool. Once it is closed, it is shipped: renamed or copied into the input.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"logmill/internal/jobspec"
	"logmill/internal/storage"
)

// A Collector is ready to Run.
type Collector struct {
	files *storage.FS
	// dir is where files are shipped to, and spools holds the spool of each collector on this machine.
	dir, spools string
	spool       *spool
	listeners   []listener
}

type listener struct {
	*net.TCPListener
	scheme string
}

// New starts to listen, and takes a spool.
func New(files *storage.FS, job *jobspec.Job, addresses []*url.URL) (_ *Collector, err error) {
	c := &Collector{files: files, dir: job.Input.Paths[0], spools: job.Collect.Spool}
	if err := c.chooseDirs(job); err != nil {
		return nil, err
	}
	defer func() {
		for i := 0; i < len(c.listeners) && err != nil; i++ {
			_ = c.listeners[i].Close()
		}
	}()
	for _, address := range addresses {
		opened, err := net.Listen("tcp", address.Host)
		if err != nil {
			return nil, fmt.Errorf("%w: choose another address, or give --stdin to a collector that reads a pipe", err)
		}
		c.listeners = append(c.listeners, listener{opened.(*net.TCPListener), address.Scheme})
	}
	return c, c.takeSpool(addresses, job.Collect.Roll)
}

func (c *Collector) chooseDirs(job *jobspec.Job) error {
	notDir := fmt.Errorf("lines are collected under the first of input.paths, and %s is no directory: put one first", c.dir)
	if !storage.IsLocal(c.spools) {
		return errors.New("collect.spool is where lines wait while HDFS is down: name a local directory")
	}
	if !storage.IsLocal(c.dir) { // it may be down now
		if c.spools = cmp.Or(c.spools, filepath.Join(job.Dir(), "_spool", job.Name)); storage.IsGlob(c.dir) {
			return notDir
		}
		return nil
	}
	if info, err := c.files.Stat(c.dir); err == nil && !info.IsDir() || err != nil && storage.IsGlob(c.dir) {
		return notDir
	}
	c.spools = cmp.Or(c.spools, filepath.Join(c.dir, "_spool"))
	return c.files.MkdirAll(c.dir)
}

// takeSpool takes the first that is free, except that an HTTP port keeps its own, where its keys are.
func (c *Collector) takeSpool(addresses []*url.URL, roll time.Duration) (err error) {
	port := slices.IndexFunc(addresses, func(address *url.URL) bool { return address.Scheme == "http" })
	for n := 0; ; n++ {
		name := fmt.Sprint("stream-", n)
		if port >= 0 {
			name = "http-" + addresses[port].Port()
		}
		c.spool, err = openSpool(filepath.Join(c.spools, name), roll)
		const patience = 100 // for a collector that is ending, or shipping what it left
		if errors.Is(err, errTaken) && port >= 0 && n < patience {
			time.Sleep(100 * time.Millisecond)
		} else if !errors.Is(err, errTaken) || port >= 0 {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("open the spool in %s: %w", c.spools, err)
	}
	return nil
}

// Run collects until ctx ends or, if there is nothing to listen on, in does. In may be nil.
func (c *Collector) Run(ctx context.Context, in io.Reader) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.keepShipping(ctx) })
	if in != nil {
		group.Go(func() error {
			if len(c.listeners) == 0 {
				defer stop()
			}
			return c.readInput(ctx, in)
		})
	}
	for _, l := range c.listeners {
		slog.Info(fmt.Sprintf("listening on %s://%s", l.scheme, l.Addr()))
		group.Go(func() error {
			if l.scheme == "http" {
				return c.serveHTTP(ctx, l)
			}
			c.serveTCP(ctx, l.TCPListener)
			return nil
		})
	}
	err := cmp.Or(group.Wait(), c.spool.finish())
	if unshipped := c.ship(c.spool); unshipped != nil {
		err = errors.Join(err, fmt.Errorf("%w: the lines are safe in %s, and the next collector will ship them", unshipped, c.spool.dir))
	}
	return errors.Join(err, c.spool.release())
}
