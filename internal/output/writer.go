package output

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"logmill/internal/rowfile"
	"logmill/internal/storage"
)

const bufferSize = 256 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A PartWriter writes one task's parts, one after another.
type PartWriter struct {
	// Row is where the caller appends a row, with its line end, before calling EndRow.
	Row []byte

	tree  *storage.Tree
	name  string
	size  int
	file  io.WriteCloser
	parts []Part
}

// NewPartWriter returns a writer of files with a name, given how many such writers share the memory. The name holds
// the task's number, never the attempt's, so that two attempts can never both be kept.
func NewPartWriter(tree *storage.Tree, name string, among int) *PartWriter {
	return &PartWriter{tree: tree, name: name, size: max(4<<10, min(bufferSize, 64*bufferSize/among))}
}

// Started reports whether a part is open.
func (w *PartWriter) Started() bool { return w.file != nil }

// The directories, within a shard's, of a table whose existing keys are known. Their files escape a tab
// as a backslash and a tab, which is how Sqoop reads one.
const (
	InsertDir = "insert"
	UpdateDir = "update"
)

// Start ends the current part and begins another.
func (w *PartWriter) Start(table string, shard int) (err error) {
	if _, err := w.Finish(); err != nil {
		return err
	}
	part := Part{Table: table, Shard: shard, Name: w.name}
	if w.file, err = w.tree.Create(part.Path()); err != nil {
		w.file = nil
		return err
	}
	w.parts = append(w.parts, part)
	return nil
}

// EndRow counts the row that was appended.
func (w *PartWriter) EndRow() error {
	w.parts[len(w.parts)-1].Rows++
	if len(w.Row) < w.size {
		return nil
	}
	return w.flush()
}

func (w *PartWriter) flush() error {
	part := &w.parts[len(w.parts)-1]
	part.Bytes += int64(len(w.Row))
	part.Checksum = crc32.Update(part.Checksum, castagnoli, w.Row)
	_, err := w.file.Write(w.Row)
	w.Row = w.Row[:0]
	return err
}

// Finish ends the current part, if there is one, and returns all that were written.
func (w *PartWriter) Finish() ([]Part, error) {
	if w.file == nil {
		return w.parts, nil
	}
	err := cmp.Or(w.flush(), w.file.Close())
	w.file = nil
	return w.parts, err
}

// A Reject is a line that did not parse.
type Reject struct {
	File   string
	Offset int64 // negative if unknown
	Reason string
	Line   []byte
}

// Append appends the Reject as a row.
func (r Reject) Append(dst []byte) []byte {
	dst = append(rowfile.AppendEscaped(dst, []byte(r.File)), '\t')
	if r.Offset < 0 {
		dst = append(dst, rowfile.Null...)
	} else {
		dst = strconv.AppendInt(dst, r.Offset, 10)
	}
	dst = rowfile.AppendEscaped(append(dst, '\t'), []byte(r.Reason))
	return append(rowfile.AppendEscaped(append(dst, '\t'), r.Line), '\n')
}

// A RejectWriter writes one mapper's rejects. It makes its file only if there are any.
type RejectWriter struct {
	tree   *storage.Tree
	mapper int
	file   io.WriteCloser
	buf    []byte
}

// NewRejectWriter returns the writer of a mapper.
func NewRejectWriter(tree *storage.Tree, mapper int) *RejectWriter {
	return &RejectWriter{tree: tree, mapper: mapper}
}

// Write keeps a Reject.
func (w *RejectWriter) Write(r Reject) error {
	if w.buf = r.Append(w.buf); len(w.buf) < bufferSize {
		return nil
	}
	return w.flush()
}

func (w *RejectWriter) flush() error {
	if len(w.buf) == 0 {
		return nil
	}
	if w.file == nil {
		file, err := w.tree.Create(fmt.Sprintf("%s/part-m-%05d", RejectsDir, w.mapper))
		if err != nil {
			return err
		}
		w.file = file
	}
	_, err := w.file.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}

// Close finishes the file.
func (w *RejectWriter) Close() error {
	err := w.flush()
	if w.file != nil {
		err = cmp.Or(err, w.file.Close())
	}
	return err
}
