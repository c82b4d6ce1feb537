package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"logmill/internal/input"
	"logmill/internal/runner"
	"logmill/internal/storage"
)

// remembered is how long a log is kept after its last file has gone, in case it comes back.
const remembered = 90 * 24 * time.Hour

// A plan is what one listing of the input calls for.
type plan struct {
	reads []read
	// changed holds copies of the logs that differ from the Store's, or will once they are read.
	changed      []*log
	forgotten    map[string]bool
	held         []runner.Held
	unterminated []string
	// rules stands for the settings that decide whether a file is held.
	rules string
	// again says that files moved while they were looked at, and deferred that one must wait for another to be read.
	again, deferred bool
}

// A read takes a log from its Offset to the first size bytes of a file.
type read struct {
	log  *log
	file storage.File
	size int64
	tail input.Mark
}

type planner struct {
	*plan
	store *Store
	now   time.Time
	index *index
}

func (s *Store) plan(now time.Time) (*plan, error) {
	listed, err := s.files.Find(s.job.Input.Paths, storage.Filter{Hidden: input.Unfinished, Except: []string{s.job.State}})
	if err != nil {
		return nil, fmt.Errorf("find the input: %w: check input.paths", err)
	}
	p := &planner{store: s, now: now, plan: &plan{
		forgotten: map[string]bool{}, rules: fmt.Sprint(s.job.Fingerprint(), s.job.Input.MaxRejected),
	}}
	var candidates []*candidate
	p.index, candidates = newIndex(s.Logs, listed, p.unchanged)
	inParallel(candidates, func(c *candidate) { c.probe(s.files) })
	// A file that has kept its inode has the first claim to its log.
	for _, match := range []func(*storage.FS, *candidate) bool{p.index.matchInode, p.index.matchContent} {
		candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return c.err == nil && match(s.files, c) })
	}
	for _, c := range candidates {
		if err := p.hold(c); err != nil {
			return nil, err
		}
	}
	for _, t := range p.index.all {
		if err := p.settle(t); err != nil {
			return nil, err
		}
	}
	return p.plan, nil
}

func inParallel(candidates []*candidate, do func(*candidate)) {
	var group errgroup.Group
	group.SetLimit(8)
	for _, c := range candidates {
		group.Go(func() error {
			do(c)
			return nil
		})
	}
	_ = group.Wait()
}

// unchanged reports whether a member that is as it was can be left unopened.
func (p *planner) unchanged(m member) bool {
	if m.Held != "" && m.HeldUnder == p.rules {
		p.held = append(p.held, runner.Held{Path: m.Path, Reason: m.Held})
		return true
	}
	return m.Done
}

// hold sets aside a file that could not be read.
func (p *planner) hold(c *candidate) error {
	switch {
	case errors.Is(c.err, input.ErrChanged) || errors.Is(c.err, fs.ErrNotExist):
		p.again = true
	case input.IsFileFault(c.err):
		p.held = append(p.held, runner.Held{Path: c.Path, Reason: c.err.Error()})
	case c.err != nil:
		return fmt.Errorf("%s: %w", c.Path, c.err)
	}
	return nil
}

// settle decides what to read of a log, and brings its members up to date.
func (p *planner) settle(t *tracked) error {
	l := *t.log
	l.Members, l.Gone = slices.Clone(t.present), 0
	if !t.isPresent() {
		l.Members, l.Gone = t.log.Members, cmp.Or(t.log.Gone, p.now.Unix())
		if p.now.Sub(time.Unix(l.Gone, 0)) > remembered {
			p.forgotten[l.ID] = true
		}
	}
	reads := len(p.reads)
	if len(t.longer) > 0 {
		// Others may be copies of this one or only start like it. Once it has been read, its tail tells which.
		p.deferred = p.deferred || len(t.longer) > 1
		best := slices.MaxFunc(t.longer, func(a, b *candidate) int { return cmp.Compare(a.rank(), b.rank()) })
		for _, c := range t.longer {
			l.note(member{File: c.File})
		}
		best.err = p.addRead(&l, best, t.log.Members)
		if err := p.hold(best); err != nil {
			return err
		}
	}
	if len(p.reads) > reads || l.Gone != t.log.Gone || !sameMembers(l.Members, t.log.Members) {
		p.changed = append(p.changed, &l)
	}
	return nil
}

func sameMembers(a, b []member) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(m member) bool { return !slices.Contains(b, m) })
}

// rank prefers a plain file, whose length is known, and then the longest.
func (c *candidate) rank() int64 {
	if c.compressed {
		return -1
	}
	return c.Size
}

func (p *planner) addRead(l *log, c *candidate, before []member) (err error) {
	r := read{log: l, file: c.File, size: c.Size}
	if !c.compressed && c.seekable && !p.finished(c, before) {
		if r.size, err = c.wholeLines(p.store.files, l.Offset); err != nil {
			return err
		}
		if r.size < c.Size {
			p.unterminated = append(p.unterminated, c.Path)
		}
		if r.size == l.Offset {
			return nil
		}
	}
	if c.seekable {
		tail, err := c.readAt(p.store.files, max(0, r.size-tailLen), int(min(r.size, tailLen)))
		if err != nil {
			return err
		}
		r.tail = input.MarkOf(tail)
	}
	head := c.head
	if !c.compressed {
		head = head[:min(int64(len(head)), r.size)]
	}
	l.Head = input.MarkOf(head)
	p.reads = append(p.reads, r)
	return nil
}

// finished reports whether a file's last line counts even if it has no end: the file is idle, or has been rotated.
// A name alone does not show that, because some servers write to dated files.
func (p *planner) finished(c *candidate, before []member) bool {
	return p.now.Sub(time.Unix(0, c.Modified)) >= p.store.job.Input.Settle ||
		family(c.Path) != c.Path && (p.index.listed[family(c.Path)] ||
			slices.ContainsFunc(before, func(m member) bool { return m.Path == family(c.Path) }))
}
