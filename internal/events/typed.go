package events

import (
	"errors"
	"io"
	"io/fs"

	"logmill/internal/input"
	"logmill/internal/rowfile"
	"logmill/internal/storage"
)

// IsTyped reports whether a file is Avro or Parquet.
func IsTyped(files *storage.FS, file storage.File) bool {
	content, err := files.OpenContent(file.Path, file.Size)
	if err != nil {
		return false // its reader will meet the error
	}
	defer content.Close()
	head, _ := input.ReadUpTo(content, make([]byte, 8))
	return rowfile.IsTyped(head)
}

func (r *Reader) readTyped(files *storage.FS, part input.Range) (int64, error) {
	if part.Start > 0 {
		return 0, &input.ContentError{Reason: "it has grown since it was read, and Avro and Parquet cannot be continued: write each file under a name that starts with _ until it is finished"}
	}
	content, err := part.Open(files, 0)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	source := &storage.Recorder{Reader: content}
	if r.lines.Digest != nil {
		source.Reader = io.TeeReader(content, r.lines.Digest)
	}
	head, err := input.ReadUpTo(source, make([]byte, 8))
	if err != nil || len(head) == 0 {
		return 0, err
	} else if !rowfile.IsTyped(head) {
		return 0, &input.ContentError{Reason: "it is neither Avro nor Parquet: move it away, or mend `format`"}
	}
	var columns []rowfile.Column
	for _, c := range r.wanted {
		columns = append(columns, rowfile.Column{Name: c.Name})
	}
	if columns == nil { // records are counted by their fields
		columns = []rowfile.Column{{Name: r.format.Declared[0].Name}}
	}
	var stopped error
	err = rowfile.ReadTyped(storage.File{Path: part.Path, Size: part.Size}, content.Compressed || part.Staged != "", head, source, columns, func(block rowfile.Block) error {
		_ = block(r.typedRecord)
		stopped = r.sink.Block(1)
		return stopped
	})
	if err == nil {
		_, err = io.Copy(io.Discard, source)
	}
	_, system := errors.AsType[*fs.PathError](err)
	if field, ok := errors.AsType[*rowfile.FieldError](err); ok {
		err = &input.ContentError{Reason: field.Problem + ": mend `fields`"}
	} else if err != nil && stopped == nil && source.Err == nil && !system {
		err = &input.ContentError{Reason: err.Error()}
	}
	return source.Count, err
}

func (r *Reader) typedRecord(record *rowfile.Record) error {
	r.Take(record)
	return nil
}

// Take reads an event from a record that has a field for each wanted slot, in their order.
func (r *Reader) Take(record *rowfile.Record) {
	r.Lines++
	for i, c := range r.wanted {
		if err := c.set(record.Fields[i].Text); err != nil {
			r.sink.Reject(record.Text(), record.Line, err.Error())
			return
		}
	}
	r.sink.Event(nil, record.Line)
}
