package lookup

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"logmill/internal/value"
)

// format is that of a snapshot.
const format = 1

type trailer struct {
	// Size is that of the entries. Starts is 0 for exact keys, and else the size of the buckets' first addresses.
	Size, Buckets, Starts, BucketBits int64
	Digest                            uint64
	Format                            int64
}

// A Table is an open snapshot. It is safe for concurrent use; its Finders are not.
type Table struct {
	trailer
	file *os.File
	// entries is nil if they stay on the disk.
	entries, offsets, starts []byte
}

// Open opens a snapshot, and reads it whole if it is no larger than memory. The caller must Close it.
func Open(path string, memory int64) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	t := &Table{file: file}
	if err := t.read(memory); err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", path, err), file.Close())
	}
	return t, nil
}

// Digest identifies the rows of a snapshot.
func Digest(path string) (uint64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	t := &Table{file: file}
	_, err = t.readTrailer()
	return t.Digest, err
}

func (t *Table) readTrailer() (end int64, err error) {
	end, err = t.file.Seek(-int64(binary.Size(t.trailer)), io.SeekEnd)
	if err == nil {
		err = binary.Read(t.file, binary.LittleEndian, &t.trailer)
	}
	if err != nil || t.Format != format || t.Size+8*(t.Buckets+1)+t.Starts != end {
		return 0, errors.New("it is no snapshot of this logmill's: delete it, and it will be made again")
	}
	return end, nil
}

func (t *Table) read(memory int64) error {
	end, err := t.readTrailer()
	if err != nil {
		return err
	}
	from := t.Size
	if t.Size <= memory {
		from = 0
	}
	data := make([]byte, end-from)
	if _, err := t.file.ReadAt(data, from); err != nil {
		return err
	}
	if t.offsets, t.starts = data[t.Size-from:], data[end-from-t.Starts:]; from == 0 {
		t.entries = data
	}
	return nil
}

// Close closes the file.
func (t *Table) Close() error { return t.file.Close() }

// Finder returns one for a goroutine. For ranges, a key is the text of an address.
func (t *Table) Finder() value.Finder { return &finder{Table: t} }

type finder struct {
	*Table
	buf []byte
}

func (f *finder) bucket(n int) (entries []byte, err error) {
	from, to := int64(binary.LittleEndian.Uint64(f.offsets[8*n:])), int64(binary.LittleEndian.Uint64(f.offsets[8*n+8:]))
	if f.entries != nil {
		return f.entries[from:to], nil
	}
	f.buf = slices.Grow(f.buf[:0], int(to-from))[:to-from]
	if _, err := f.file.ReadAt(f.buf, from); err != nil {
		return nil, &os.PathError{Op: "read", Path: f.file.Name(), Err: cmp.Or(errors.Unwrap(err), err)}
	}
	return f.buf, nil
}

func cut(entries []byte) (part, rest []byte) {
	if length := int(entries[0]); length < 0x80 {
		return entries[1 : 1+length], entries[1+length:]
	}
	length, size := binary.Uvarint(entries)
	return entries[size:][:length], entries[size+int(length):]
}

func (f *finder) Find(key []byte) ([]byte, error) {
	if f.Starts > 0 {
		return f.findRange(key)
	}
	entries, err := f.bucket(int(xxh3.Hash(key) >> (64 - f.BucketBits)))
	for len(entries) > 0 {
		var found, row []byte
		found, entries = cut(entries)
		if row, entries = cut(entries); bytes.Equal(found, key) {
			return row, nil
		}
	}
	return nil, err
}

func (f *finder) findRange(text []byte) (row []byte, err error) {
	parsed := value.ParseAddress(text)
	if !parsed.IsValid() {
		return nil, nil
	}
	sought := parsed.As16()
	entries, err := f.bucket(sort.Search(int(f.Buckets), func(i int) bool { return bytes.Compare(f.starts[16*i:][:16], sought[:]) > 0 }) - 1)
	for len(entries) > 0 {
		var start []byte
		if start, entries = cut(entries); bytes.Compare(start, sought[:]) > 0 {
			break
		}
		row, entries = cut(entries)
	}
	if len(row) == 0 {
		return nil, err
	}
	return row, err
}
