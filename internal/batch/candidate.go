package batch

import (
	"bytes"
	"errors"
	"io"

	"logmill/internal/input"
	"logmill/internal/storage"
)

// A candidate is a file that is new or has changed.
type candidate struct {
	storage.File
	head       []byte
	compressed bool
	seekable   bool
	// beingWritten is known only on HDFS.
	beingWritten bool
	err          error
}

func (c *candidate) probe(files *storage.FS) {
	if c.beingWritten, c.err = files.BeingWritten(c.Path); c.beingWritten || c.err != nil {
		return
	}
	content, err := c.open(files, 0)
	if c.err = err; err != nil {
		return
	}
	defer content.Close()
	c.compressed, c.seekable = content.Compressed, content.Seekable()
	c.head, c.err = input.ReadUpTo(content, make([]byte, headLen))
	c.head = bytes.Clone(c.head) // or many tiny files would each keep the whole buffer
	if c.err == nil && !c.compressed && int64(len(c.head)) < min(c.Size, headLen) || replaced(files, c.File) {
		c.err = input.ErrChanged
	}
}

// current returns a file as it is now, or nothing if it has gone.
func current(files *storage.FS, path string) storage.File {
	info, err := files.Stat(path)
	if err != nil {
		return storage.File{}
	}
	return storage.FileOf(path, info)
}

// replaced reports whether rotation has truncated a file since it was listed, or given its name to another.
// What has just been read of it then means nothing.
func replaced(files *storage.FS, listed storage.File) bool {
	if listed.Inode == 0 {
		return false
	}
	now := current(files, listed.Path)
	return now.Inode != listed.Inode || now.Size < listed.Size
}

func (c *candidate) open(files *storage.FS, offset int64) (*storage.Content, error) {
	return input.Range{Path: c.Path, Size: c.Size, Head: input.MarkOf(c.head)}.Open(files, offset)
}

// readAt returns up to n bytes of the content.
func (c *candidate) readAt(files *storage.FS, offset int64, n int) (_ []byte, err error) {
	if offset+int64(n) <= int64(len(c.head)) {
		return c.head[offset:][:n], nil
	}
	defer func() {
		if replaced(files, c.File) {
			err = input.ErrChanged
		}
	}()
	content, err := files.OpenContent(c.Path, c.Size)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if err := content.Advance(0, offset); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return input.ReadUpTo(content, make([]byte, n))
}

// A relation is how a file's content stands to what has been read of a log.
type relation uint8

const (
	unrelated relation = iota
	shorter            // it starts the same, but ends before the log's Offset
	level              // it ends there
	longer             // it goes on
)

func (c *candidate) relate(files *storage.FS, l *log) (relation, error) {
	if !l.Head.Starts(c.head) {
		return unrelated, nil
	}
	back := min(max(int64(l.Tail.Len), 1), l.Offset)
	data, err := c.readAt(files, l.Offset-back, int(back)+1)
	switch {
	case err != nil:
		return unrelated, err
	case int64(len(data)) < back:
		return shorter, nil
	case !l.Tail.Starts(data):
		return unrelated, nil
	case int64(len(data)) == back:
		return level, nil
	}
	return longer, nil
}

// wholeLines returns the offset at which the last ended line of a plain file ends, or from if none ends after that.
func (c *candidate) wholeLines(files *storage.FS, from int64) (int64, error) {
	for end, step := c.Size, int64(headLen); end > from; end, step = end-step, input.MaxLine {
		start := max(from, end-step)
		data, err := c.readAt(files, start, int(min(end+1, c.Size)-start)) // one more shows what follows a CR
		if err != nil {
			return 0, err
		}
		if n := input.WholeLines(data, 0); n > 0 {
			return start + int64(n), nil
		}
	}
	return from, nil
}
