// Package input divides log files into byte ranges and reads the lines of each.
package input

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"strings"

	"github.com/zeebo/xxh3"

	"logmill/internal/storage"
)

// Unfinished reports whether a name marks a file that is no log, or is still being copied.
func Unfinished(name string) bool {
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") ||
		strings.HasSuffix(name, ".tmp") || strings.HasSuffix(name, "._COPYING_")
}

// CollectedPrefix starts the name of each file that `logmill collect` writes.
const CollectedPrefix = "collected-"

// Collected reports whether it wrote a file.
func Collected(name string) bool { return strings.HasPrefix(path.Base(name), CollectedPrefix) }

// ToEnd is the End of a Range that takes the rest of its file.
const ToEnd = math.MaxInt64

// A Range is the lines of a file that start from Start up to End. Offsets count decompressed bytes.
type Range struct {
	// File numbers the file among those of one run.
	File int    `json:"file"`
	Path string `json:"path"`
	// Size is how much of the stored file to look at. Whatever is appended later is left.
	Size  int64 `json:"size"`
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Cut says that Start may lie inside a line, which then belongs to the Range before.
	Cut bool `json:"cut,omitempty"`
	// Head, if set, is how the file must start: else it has been replaced since it was listed.
	Head Mark `json:"head,omitzero"`
	// Header holds the file's first lines, where they say how to read the rest.
	Header []byte `json:"header,omitempty"`
	// Live says that the file may grow, and Unsplit that it must be read in one piece.
	Live    bool `json:"live,omitempty"`
	Unsplit bool `json:"unsplit,omitempty"`
	// Staged, if set, is another file that holds a copy of this one from Base on.
	Staged string `json:"staged,omitempty"`
	Base   int64  `json:"base,omitempty"`
	// Shift is the offset in the file at which that copy starts.
	Shift int64 `json:"shift,omitempty"`
}

// Whole returns a Range for each file.
func Whole(files []storage.File) []Range {
	ranges := make([]Range, len(files))
	for i, file := range files {
		ranges[i] = Range{File: i, Path: file.Path, Size: file.Size, End: ToEnd}
	}
	return ranges
}

// Bytes estimates the stored bytes that a Range covers.
func (r Range) Bytes() int64 { return max(0, min(r.End, r.Size)-r.Start) }

// A Mark recognises a stretch of a file.
type Mark struct {
	Len  int    `json:"len"`
	Hash uint64 `json:"hash"`
}

// MarkOf returns the Mark of data.
func MarkOf(data []byte) Mark { return Mark{len(data), xxh3.Hash(data)} }

// Starts reports whether data starts with what was marked. Anything starts with the zero Mark.
func (m Mark) Starts(data []byte) bool {
	return m.Len == 0 || len(data) >= m.Len && MarkOf(data[:m.Len]) == m
}

// ErrChanged reports a file that was rotated, replaced or truncated after it was listed.
var ErrChanged = errors.New("it changed while it was being read: run again")

// A ContentError reports a file that the job cannot make sense of.
type ContentError struct{ Reason string }

func (e *ContentError) Error() string { return e.Reason }

// IsFileFault reports whether an error concerns one file alone, and would come again if the read were repeated.
func IsFileFault(err error) bool {
	_, damaged := errors.AsType[*storage.DamagedError](err)
	_, senseless := errors.AsType[*ContentError](err)
	return damaged || senseless || errors.Is(err, ErrChanged) || errors.Is(err, fs.ErrPermission)
}

// ReadUpTo fills buf, or as much of it as r has.
func ReadUpTo(r io.Reader, buf []byte) ([]byte, error) {
	for n := 0; n < len(buf); {
		read, err := r.Read(buf[n:])
		if n += read; errors.Is(err, io.EOF) {
			return buf[:n], nil
		} else if err != nil {
			return buf[:n], err
		}
	}
	return buf, nil
}

// Open returns the content of the Range's file from an offset on.
func (r Range) Open(files *storage.FS, offset int64) (*storage.Content, error) {
	content, err := files.OpenCopy(r.Path, cmp.Or(r.Staged, r.Path), r.Base, r.Size-r.Shift)
	if errors.Is(err, fs.ErrNotExist) && r.Staged == "" {
		return nil, ErrChanged
	} else if err != nil {
		return nil, err
	}
	if err := r.position(content, offset-r.Shift); err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return content, nil
}

func (r Range) position(content *storage.Content, offset int64) error {
	head, err := ReadUpTo(content, make([]byte, r.Head.Len))
	switch {
	case err != nil:
		return err
	case !r.Head.Starts(head):
		return ErrChanged
	case offset < int64(len(head)):
		content.Reader = io.MultiReader(bytes.NewReader(head[offset:]), content.Reader)
		return nil
	}
	if err = content.Advance(int64(len(head)), offset); errors.Is(err, io.EOF) {
		return ErrChanged
	}
	return err
}

// checkHead notices a local file that was truncated, and has grown again, while it was read.
func (r Range) checkHead(content *storage.Content) error {
	if r.Head.Len == 0 || !storage.IsLocal(r.Path) {
		return nil
	}
	if err := content.Advance(-1, 0); err != nil {
		return err
	}
	return r.position(content, 0)
}
