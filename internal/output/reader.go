package output

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"

	"logmill/internal/extsort"
	"logmill/internal/frame"
	"logmill/internal/jobspec"
	"logmill/internal/rowfile"
	"logmill/internal/storage"
	"logmill/internal/value"
)

// A Dir is a finished output.
type Dir struct {
	Manifest
	Path  string
	files *storage.FS
}

// NewDir returns a Dir with no manifest, whose parts the caller knows.
func NewDir(files *storage.FS, dir string) *Dir { return &Dir{Path: dir, files: files} }

// Open reads the manifest of a finished output.
func Open(files *storage.FS, dir string) (*Dir, error) {
	if _, err := files.Stat(storage.Join(dir, SuccessFile)); errors.Is(err, fs.ErrNotExist) {
		if _, err := files.Stat(dir); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%s has no %s, so it is unfinished or not a job's output: wait for the job, or run it again", dir, SuccessFile)
	} else if err != nil {
		return nil, err
	}
	d := NewDir(files, dir)
	err := ReadJSON(files, storage.Join(dir, sealedFile), &d.Manifest)
	if errors.Is(err, fs.ErrNotExist) { // a plain `hadoop jar` has nobody to seal it
		d.Manifest, err = Assemble(files, dir)
	}
	if err == nil && d.Version != Version {
		err = fmt.Errorf("%s has format %d, and this logmill reads format %d: upgrade it", dir, d.Version, Version)
	}
	return d, err
}

// PartsOf returns the files that hold one table's rows for one shard.
func (d *Dir) PartsOf(table string, shard int) (parts []Part) {
	for _, part := range d.Parts {
		if part.Table == table && part.Shard == shard {
			parts = append(parts, part)
		}
	}
	return parts
}

// Verify reads a Part through, to see that it is what its reducer wrote.
func (d *Dir) Verify(part Part) error {
	name := storage.Join(d.Path, part.Path())
	sum := crc32.New(castagnoli)
	file, err := d.files.Open(name)
	var size int64
	if err == nil {
		size, err = io.Copy(sum, file)
		err = cmp.Or(err, file.Close())
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing: restore it, or run the job again", name)
	case err == nil && (size != part.Bytes || sum.Sum32() != part.Checksum):
		return fmt.Errorf("%s has changed since it was written (%d bytes then, %d now): restore it, or run the job again", name, part.Bytes, size)
	}
	return err
}

// Scan passes the rows of parts to visit in key order, without their line ends.
func (d *Dir) Scan(table *jobspec.Table, parts []Part, visit func(row []byte) error) error {
	if table.Raw && len(parts) > 1 { // they have no order
		for part := range slices.Chunk(parts, 1) {
			if err := d.Scan(table, part, visit); err != nil {
				return err
			}
		}
		return nil
	}
	var sources []frame.Source
	for _, part := range parts {
		file, err := d.files.Open(storage.Join(d.Path, part.Path()))
		if err != nil {
			return err
		}
		defer file.Close()
		source := &partSource{lines: bufio.NewReaderSize(file, max(4<<10, bufferSize/len(parts))), forSqoop: table.Existing >= 0}
		if len(parts) > 1 {
			source.keys = table.Keys
		}
		sources = append(sources, source)
	}
	for rows := extsort.Merge(sources); ; {
		_, row, err := rows.Next()
		if err == nil {
			err = visit(row)
		} else if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// A partSource yields each row of a part under a key that sorts as the reducers' did.
type partSource struct {
	lines    *bufio.Reader
	keys     []jobspec.Column
	forSqoop bool
	key, row []byte
}

func (s *partSource) Next() (key, row []byte, err error) {
	for s.row, err = s.row[:0], bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		row, err = s.lines.ReadSlice('\n')
		s.row = append(s.row, row...)
	}
	if err != nil {
		return nil, nil, err
	}
	row, s.key = bytes.TrimSuffix(s.row, []byte("\n")), s.key[:0]
	for i := 0; s.forSqoop && i+1 < len(row); i++ {
		if row[i] == '\\' {
			if i++; row[i] == '\t' {
				row[i] = 't'
			}
		}
	}
	rest := row
	for _, column := range s.keys {
		var field []byte
		if field, rest = rowfile.CutField(rest); column.Type.Numeric() {
			n, _ := column.Type.ParseNumber(field)
			s.key = value.AppendOrdered(s.key, n)
		} else { // times sort as their text does
			s.key = append(rowfile.AppendUnescaped(s.key, field), 0)
		}
	}
	return s.key, row, nil
}
