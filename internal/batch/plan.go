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

// A plan is what one listing of the input calls for.
type plan struct {
	reads []read
	// changed holds copies of the logs that differ from the Store's, or will once they are read.
	changed []*log
	// dropped holds the ids of logs that need no record, such as skipped ones that a path now names.
	dropped map[string]bool
	Waiting
	listing *listing
	index   *index
	// rules stands for the settings that decide whether a file is held.
	rules string
	// again says that files moved while they were looked at, and deferred that one must wait for another to be read.
	again, deferred bool
}

// Waiting is the input that is left out.
type Waiting struct {
	Held []runner.Held
	// Unterminated lists the files whose last line has no end yet, and BeingWritten those that HDFS has open.
	Unterminated, BeingWritten []string
}

// A read takes a log from its Offset to the first size bytes of a file.
type read struct {
	log  *log
	file storage.File
	size int64
	tail input.Mark
	// live says that it may grow.
	compressed, live bool
}

type planner struct {
	*plan
	store *Store
	now   time.Time
}

func (s *Store) plan(now time.Time) (*plan, error) {
	listed, err := s.list()
	if errors.Is(err, fs.ErrNotExist) { // a live file may have been rotated just then
		listed, err = s.list()
	}
	if err != nil {
		return nil, fmt.Errorf("find the input: %w: check input.paths", err)
	}
	p := &planner{store: s, now: now, plan: &plan{
		listing: listed, dropped: map[string]bool{}, rules: fmt.Sprint(s.job.Fingerprint(), s.job.Input.MaxRejected, s.proven()),
	}}
	var candidates []*candidate
	p.index, candidates = newIndex(s.Logs, listed.files, p.unchanged)
	inParallel(candidates, func(c *candidate) { c.probe(s.files) })
	// A file that has kept its inode has the first claim to its log.
	for _, match := range []func(*storage.FS, *candidate) bool{p.index.matchInode, p.index.matchContent} {
		candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return c.err == nil && !c.beingWritten && match(s.files, c) })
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
		p.Held = append(p.Held, runner.Held{Path: m.Path, Reason: m.Held})
		return true
	}
	return m.Done
}

// hold sets aside a file that could not be read.
func (p *planner) hold(c *candidate) error {
	switch {
	case c.beingWritten:
		p.BeingWritten = append(p.BeingWritten, c.Path)
	case errors.Is(c.err, input.ErrChanged) || errors.Is(c.err, fs.ErrNotExist),
		input.IsFileFault(c.err) && !errors.Is(c.err, fs.ErrPermission) && current(p.store.files, c.Path) != c.File:
		p.again = true
	case input.IsFileFault(c.err):
		p.Held = append(p.Held, runner.Held{Path: c.Path, Reason: c.err.Error()})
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
	}
	reads := len(p.reads)
	if l.Skipped || l.Offset == 0 && p.allRotated(t, true) {
		p.skip(&l, t)
	} else if len(t.longer) > 0 {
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
	if l.Offset == 0 && !t.isPresent() { // nothing of it was read, and it may have been found anew
		p.dropped[l.ID] = true
	} else if len(p.reads) > reads || l.Gone != t.log.Gone || !sameMembers(l.Members, t.log.Members) {
		p.changed = append(p.changed, &l)
	}
	return nil
}

// allRotated reports whether a log has files, and no path names any of them. If asked, they must be history too.
func (p *planner) allRotated(t *tracked, history bool) bool {
	return t.isPresent() && !slices.ContainsFunc(t.files(), func(file storage.File) bool {
		old, rotated := p.listing.rotated[file.Path]
		return !rotated || history && !old
	})
}

// skip follows a log without reading it, so that it is still known after the next rotation.
func (p *planner) skip(l *log, t *tracked) {
	if t.isPresent() && !p.allRotated(t, false) {
		p.dropped[l.ID], p.again = true, true
	}
	for _, c := range t.longer {
		if l.note(member{File: c.File, Done: true}); !l.Skipped {
			l.Skipped, l.Head, l.Offset = true, input.MarkOf(c.head), int64(len(c.head))
		}
	}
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
	r := read{log: l, file: c.File, size: c.Size, compressed: c.compressed}
	// Through `hadoop fs`, a file that is being written shows only as one of whole blocks.
	r.live = !c.compressed && !p.store.job.Input.Format.Typed() && (c.seekable && !p.finished(c, before) || !c.seekable && c.Size%(1<<20) == 0)
	if r.live {
		if r.size, err = c.wholeLines(p.store.files, l.Offset); err != nil {
			return err
		}
		if r.size < c.Size {
			p.Unterminated = append(p.Unterminated, c.Path)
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
// A name alone does not show that, because some servers write to dated files. Nor may it have been listed half copied.
func (p *planner) finished(c *candidate, before []member) bool {
	live := family(c.Path)
	rotated := live != c.Path && (p.index.listed[live] || slices.ContainsFunc(before, func(m member) bool { return m.Path == live }))
	return (rotated || p.now.Sub(time.Unix(0, c.Modified)) >= p.store.job.Input.Settle) && current(p.store.files, c.Path).Size == c.Size
}

// Unread lists the input, and returns about how many bytes the next run will read and what it will leave. It changes nothing.
func (s *Store) Unread() (bytes int64, left Waiting, err error) {
	p, err := s.plan(time.Now())
	if err != nil {
		return 0, left, err
	}
	for _, r := range p.reads {
		bytes += max(1, r.size-r.log.Offset)
	}
	return bytes, p.Waiting, nil
}
