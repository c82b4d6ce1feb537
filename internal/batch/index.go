package batch

import (
	"bytes"
	"slices"

	"logmill/internal/input"
	"logmill/internal/storage"
)

// A tracked is a log with the files that are found to hold it now.
type tracked struct {
	log *log
	// present have nothing to read, and longer have.
	present []member
	longer  []*candidate
}

func (t *tracked) isPresent() bool { return len(t.present)+len(t.longer) > 0 }

// files returns those that hold the log now.
func (t *tracked) files() (files []storage.File) {
	for _, m := range t.present {
		files = append(files, m.File)
	}
	for _, c := range t.longer {
		files = append(files, c.File)
	}
	return files
}

// An index finds the log that a file holds.
type index struct {
	all     []*tracked
	listed  map[string]bool
	byInode map[uint64][]*tracked
	// byHead serves logs with no file left, and headLens lists the lengths of their heads.
	byHead   map[input.Mark][]*tracked
	headLens []int
	// byFamily serves copies.
	byFamily map[string][]*tracked
}

// newIndex also returns the listed files that must be opened: those that have changed, and those that skip does not excuse.
func newIndex(logs []*log, listed []storage.File, skip func(member) bool) (*index, []*candidate) {
	x := &index{listed: map[string]bool{}, byInode: map[uint64][]*tracked{}, byHead: map[input.Mark][]*tracked{}, byFamily: map[string][]*tracked{}}
	unclaimed := make(map[storage.File]bool, len(listed))
	for _, file := range listed {
		x.listed[file.Path], unclaimed[file] = true, true
	}
	for _, l := range logs {
		t := &tracked{log: l}
		x.all = append(x.all, t)
		for _, m := range l.Members {
			if unclaimed[m.File] && skip(m) {
				delete(unclaimed, m.File)
				t.present = append(t.present, m)
			} else if m.Inode != 0 {
				x.byInode[m.Inode] = append(x.byInode[m.Inode], t)
			}
		}
	}
	var candidates []*candidate
	for _, file := range listed {
		if unclaimed[file] && file.Size > 0 {
			candidates = append(candidates, &candidate{File: file})
		}
	}
	if len(candidates) > 0 {
		x.indexContent(candidates)
	}
	return x, candidates
}

func (x *index) indexContent(candidates []*candidate) {
	for _, c := range candidates {
		x.byFamily[family(c.Path)] = nil
	}
	for _, t := range x.all {
		for _, m := range t.log.Members {
			name := family(m.Path)
			if kin, wanted := x.byFamily[name]; wanted && t.log.Skipped {
				x.byFamily[name] = append(kin, t)
			} else if wanted { // a log that is read has the first claim
				x.byFamily[name] = slices.Insert(kin, 0, t)
			}
		}
		if head := t.log.Head; !t.isPresent() && t.log.Offset > 0 {
			x.byHead[head] = append(x.byHead[head], t)
			x.headLens = append(x.headLens, head.Len)
		}
	}
	slices.Sort(x.headLens)
	x.headLens = slices.Compact(x.headLens)
}

// matchInode claims a file that has grown or been renamed. One that has shrunk was truncated, and starts a new log.
func (x *index) matchInode(files *storage.FS, c *candidate) bool {
	return slices.ContainsFunc(x.byInode[c.Inode], func(t *tracked) bool {
		// A deleted file's inode soon passes to another, so a log that has other files follows it only under its old name.
		stayed := slices.ContainsFunc(t.log.Members, func(m member) bool { return m.Inode == c.Inode && m.Path == c.Path })
		return t.log.Offset > 0 && (stayed || !t.isPresent()) && t.claim(files, c, false)
	})
}

// matchContent claims a file that is a log's copy or new home, or else starts a log for it.
func (x *index) matchContent(files *storage.FS, c *candidate) bool {
	name := family(c.Path)
	for _, t := range x.byFamily[name] {
		if t.mayBeCopiedTo(c) && t.claim(files, c, c.Path != name) {
			return true
		}
	}
	for _, n := range x.headLens {
		for _, t := range x.byHead[input.MarkOf(c.head[:min(n, len(c.head))])] {
			if !t.isPresent() && t.claim(files, c, false) {
				return true
			}
		}
	}
	if c.err != nil {
		return false
	}
	t := &tracked{log: &log{ID: newID()}, longer: []*candidate{c}}
	x.all, x.byFamily[name] = append(x.all, t), append(x.byFamily[name], t)
	return true
}

// mayBeCopiedTo reports whether a file of the log's family could hold it too.
func (t *tracked) mayBeCopiedTo(c *candidate) bool {
	// Rotation never copies to the live name, so what is there now is a new log, even if its lines are the same.
	if c.Path == family(c.Path) && t.isPresent() {
		return false
	}
	if t.log.Offset > 0 {
		return true
	}
	// Nothing is known of it but what its files start with.
	return slices.ContainsFunc(t.longer, func(other *candidate) bool {
		n := min(len(c.head), len(other.head))
		return n > 0 && bytes.Equal(c.head[:n], other.head[:n])
	})
}

// claim makes a file a member if it holds the log. An older, shorter copy counts only if that is allowed.
func (t *tracked) claim(files *storage.FS, c *candidate, allowShorter bool) bool {
	found, err := c.relate(files, t.log)
	switch {
	case err != nil && input.IsFileFault(err) && slices.ContainsFunc(t.files(), func(file storage.File) bool { return file.Path != c.Path }):
		// It is still being compressed, and the original is there.
	case err != nil:
		c.err = err
		return false
	case found == longer:
		t.longer = append(t.longer, c)
	case found == level || found == shorter && allowShorter:
		t.present = append(t.present, member{File: c.File, Done: true})
	default:
		return false
	}
	return true
}
