// Package storage reads and writes files on the local disk, on HDFS, and through `hadoop fs` on anything else.
//
// A path is local unless it starts with a scheme, as in hdfs://namenode/logs.
package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

// A volume is one file system. Its paths have no scheme.
type volume interface {
	Stat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.FileInfo, error)
	// Open returns a reader that is also an io.Seeker where seeking is cheap.
	Open(name string) (io.ReadCloser, error)
	// Create makes a new file in a directory that exists.
	Create(name string) (io.WriteCloser, error)
	MkdirAll(name string) error
	// Rename replaces a file, but not a directory that holds anything.
	Rename(from, to string) error
	RemoveAll(name string) error
	// BeingWritten reports whether a file is open for writing, where its readers would then see it cut at any byte.
	BeingWritten(name string) (bool, error)
	// Native reports whether files in a directory that exists can be written without a Java process each.
	Native(dir string) bool
}

// FS reaches every file system. It is safe for concurrent use.
type FS struct {
	ctx       context.Context // ends the `hadoop fs` processes
	conf      func() (hadoopconf.HadoopConf, error)
	overrides func() (*os.File, error)

	mu      sync.Mutex
	volumes map[string]volume
}

// on runs an operation on the volume that holds name, and puts the whole name in its error.
func on[T any](f *FS, name string, operation func(v volume, path string) (T, error)) (result T, err error) {
	at := locate(name)
	v, err := f.volume(at.root)
	if err == nil {
		result, err = operation(v, at.path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(failed.Path, "/") {
		failed.Path = at.root + failed.Path
	}
	if err != nil && at.root != "" && outage.MatchString(err.Error()) {
		err = &UnreachableError{err}
	}
	return result, err
}

func (f *FS) do(name string, operation func(v volume, path string) error) error {
	_, err := on(f, name, func(v volume, path string) (struct{}, error) { return struct{}{}, operation(v, path) })
	return err
}

func (f *FS) volume(root string) (volume, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if v, ok := f.volumes[root]; ok {
		return v, nil
	}
	var v volume = &shell{fs: f, root: root}
	if strings.HasPrefix(root, "hdfs://") {
		conf, err := f.conf()
		if err != nil {
			return nil, err
		}
		direct, err := dialHDFS(conf, root, v)
		switch {
		case err == nil:
			v = direct
		case errors.Is(err, errNeedsJava):
			v = &shell{fs: f, root: root, because: err}
		default:
			return nil, err
		}
	}
	f.volumes[root] = v
	return v, nil
}

// Stat describes a file, following links.
func (f *FS) Stat(name string) (fs.FileInfo, error) { return on(f, name, volume.Stat) }

// ReadDir describes a directory's entries, without following links.
func (f *FS) ReadDir(name string) ([]fs.FileInfo, error) { return on(f, name, volume.ReadDir) }

// Open returns a reader, which is also an io.Seeker where seeking is cheap.
func (f *FS) Open(name string) (io.ReadCloser, error) { return on(f, name, volume.Open) }

// BeingWritten reports whether a file on HDFS is open for writing.
func (f *FS) BeingWritten(name string) (bool, error) { return on(f, name, volume.BeingWritten) }

// Create makes a file that does not exist yet, and the directories above it.
func (f *FS) Create(name string) (io.WriteCloser, error) {
	return on(f, name, func(v volume, name string) (io.WriteCloser, error) {
		if err := v.MkdirAll(path.Dir(name)); err != nil {
			return nil, err
		}
		return v.Create(name)
	})
}

// MkdirAll makes a directory and those above it.
func (f *FS) MkdirAll(name string) error { return f.do(name, volume.MkdirAll) }

// RemoveAll deletes a file or a tree, if it exists.
func (f *FS) RemoveAll(name string) error { return f.do(name, volume.RemoveAll) }

// Rename moves a file or directory within one file system. It replaces a file, but not a directory that holds anything.
func (f *FS) Rename(from, to string) error {
	return f.do(from, func(v volume, from string) error { return v.Rename(from, locate(to).path) })
}

// ReadFile returns the whole of a small file.
func (f *FS) ReadFile(name string) ([]byte, error) {
	r, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	return data, cmp.Or(err, r.Close())
}

// ReadPassword returns the content of a password file, without the line end that editors add.
func (f *FS) ReadPassword(name string) (string, error) {
	data, err := f.ReadFile(name)
	if err != nil {
		return "", fmt.Errorf("read the password file: %w", err)
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(string(data), "\uFEFF"), "\n"), "\r"), nil
}

// WriteFile creates a small file.
func (f *FS) WriteFile(name string, data []byte) error {
	w, err := f.Create(name)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return cmp.Or(err, w.Close())
}

// Replace writes a small file so that readers, even after a crash, see the old content or the new.
// A crash may leave a draft in a directory for those.
func (f *FS) Replace(name string, data []byte, drafts string) error {
	draft := Join(drafts, rand.Text())
	err := cmp.Or(f.WriteFile(draft, data), f.MkdirAll(Dir(name)))
	if err == nil {
		err = f.Publish(draft, name)
	}
	if err != nil {
		return errors.Join(err, f.RemoveAll(draft))
	}
	return nil
}

// Publish is Rename for what must outlast a power cut. On HDFS, replication sees to that.
func (f *FS) Publish(from, to string) error {
	if !IsLocal(from) {
		return f.Rename(from, to)
	}
	if err := syncTree(from); err != nil {
		return err
	}
	return cmp.Or(f.Rename(from, to), Sync(Dir(to)), Sync(Dir(Dir(to))))
}
