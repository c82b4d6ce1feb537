package storage

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
)

type local struct{}

func (local) Stat(name string) (fs.FileInfo, error)   { return os.Stat(name) }
func (local) Open(name string) (io.ReadCloser, error) { return os.Open(name) }
func (local) MkdirAll(name string) error              { return os.MkdirAll(name, 0o777) }
func (local) RemoveAll(name string) error             { return os.RemoveAll(name) }
func (local) Rename(from, to string) error            { return os.Rename(from, to) }
func (local) Native(string) bool                      { return true }
func (local) BeingWritten(string) (bool, error)       { return false, nil }

func (local) Create(name string) (io.WriteCloser, error) {
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (local) ReadDir(name string) ([]fs.FileInfo, error) {
	dir, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	infos, err := dir.Readdir(-1)
	return infos, cmp.Or(err, dir.Close())
}

func syncTree(root string) error {
	return filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, Sync(name))
	})
}

// Sync writes a local file, or the names in a directory, to the disk.
func Sync(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	if err = file.Sync(); errors.Is(err, syscall.EINVAL) { // some file systems cannot sync a directory
		err = nil
	}
	return cmp.Or(err, file.Close())
}

// inode returns the number that stays with a file when it is renamed, or 0.
func inode(info fs.FileInfo) uint64 {
	switch status := info.Sys().(type) {
	case *syscall.Stat_t:
		return status.Ino
	case *hdfs.FileStatus:
		return status.GetFileId()
	}
	return 0
}

// NewScratchFile returns a temporary file without a name, which goes when the process does, however that ends.
func NewScratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "logmill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
