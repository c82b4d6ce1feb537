package storage

import (
	"cmp"
	"io"
	"os"
	"strings"
)

// A Tree writes many files under one directory. Where each would cost a Java process,
// they wait on the local disk and go up together.
type Tree struct {
	fs    *FS
	root  string
	spool string
}

// NewTree makes the directory. The caller must Close the Tree.
func (f *FS) NewTree(root string) (*Tree, error) {
	t := &Tree{fs: f, root: root}
	return t, f.do(root, func(v volume, dir string) (err error) {
		if err = v.MkdirAll(dir); err == nil && !v.Native(dir) {
			t.spool, err = os.MkdirTemp("", "logmill-")
		}
		return err
	})
}

// Create makes a file, given its path under the root. It is safe for concurrent use.
func (t *Tree) Create(name string) (io.WriteCloser, error) {
	return t.fs.Create(Join(cmp.Or(t.spool, t.root), name))
}

// WriteFile creates a small file.
func (t *Tree) WriteFile(name string, data []byte) error {
	return t.fs.WriteFile(Join(cmp.Or(t.spool, t.root), name), data)
}

// Flush puts the files, which must all be closed, in their place.
func (t *Tree) Flush() error {
	if t.spool == "" {
		return nil
	}
	return t.fs.do(t.root, func(_ volume, dir string) error {
		return (&shell{fs: t.fs, root: locate(t.root).root}).upload(t.spool, dir)
	})
}

// Close frees the local disk.
func (t *Tree) Close() error { return os.RemoveAll(t.spool) }

// CopyTree copies what one directory holds into another, on any file systems.
func (f *FS) CopyTree(from, to string) error {
	tree, err := f.NewTree(to)
	if err != nil {
		return err
	}
	defer tree.Close()
	files, err := f.Find([]string{from}, Filter{Hidden: func(name string) bool { return strings.HasPrefix(name, ".") }})
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := f.copy(file.Path, Join(cmp.Or(tree.spool, to), strings.TrimPrefix(file.Path, from))); err != nil {
			return err
		}
	}
	return tree.Flush()
}

// CopyFile copies a file, on any file systems, so that the copy is whole or not there.
func (f *FS) CopyFile(from, to string) error {
	draft := to + ".tmp"
	if err := f.RemoveAll(draft); err != nil {
		return err
	}
	if err := f.copy(from, draft); err != nil {
		return err
	}
	return f.Publish(draft, to)
}

func (f *FS) copy(from, to string) error {
	r, err := f.Open(from)
	if err != nil {
		return err
	}
	defer r.Close()
	w, err := f.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, r)
	return cmp.Or(err, w.Close())
}
