package storage

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A DamagedError reports compressed data that is cut short or corrupt.
type DamagedError struct {
	Format string
	Err    error
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("its %s data is cut short or damaged (%v): replace it with a whole copy", e.Format, e.Err)
}

type codec struct {
	name string
	// magic lists how its data can start. A codec without any is known by its extension, which is its name.
	magic []string
	open  func(io.Reader) (io.ReadCloser, error)
}

var codecs = []codec{
	{"gzip", []string{"\x1f\x8b"}, func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	{"bzip2", bzip2Magic(), func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
	// pzstd starts with a skippable frame.
	{"zstd", []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}},
	{"lz4", []string{"\x04\x22\x4d\x18"}, func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(lz4.NewReader(r)), nil }},
	{"deflate", nil, zlib.NewReader},
	{"snappy", nil, openBlocks(decodeSnappy)},
	{"lz4", nil, openBlocks(decodeLZ4)},
}

// bzip2Magic includes the mark of the first block or of the end, because text may start with BZh.
func bzip2Magic() (all []string) {
	for level := '1'; level <= '9'; level++ {
		all = append(all, "BZh"+string(level)+"1AY&SY", "BZh"+string(level)+"\x17rE8P\x90")
	}
	return all
}

// Content is the bytes of a file, decompressed.
type Content struct {
	io.Reader
	// Compressed says whether the file is.
	Compressed bool

	file    io.ReadCloser
	decoder io.Closer
	base    int64
	size    int64
	source  Recorder
}

// OpenContent opens the first size bytes of a file, decompressed.
func (f *FS) OpenContent(name string, size int64) (*Content, error) {
	return f.OpenCopy(name, name, 0, size)
}

// OpenCopy is OpenContent for a copy that lies within another file, from base on.
func (f *FS) OpenCopy(name, within string, base, size int64) (*Content, error) {
	file, err := f.Open(within)
	if err != nil {
		return nil, err
	}
	c := &Content{file: file, base: base, size: size}
	if err := c.start(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return c, nil
}

func (c *Content) start(name string) error {
	if c.base > 0 {
		if err := skip(c.file, c.base); err != nil {
			return err
		}
	}
	c.source = Recorder{Reader: io.LimitReader(c.file, c.size)}
	head := make([]byte, 10)
	n, _ := io.ReadFull(&c.source, head)
	c.Reader = io.MultiReader(bytes.NewReader(head[:n]), &c.source)
	for _, codec := range codecs {
		if codec.magic == nil && n > 0 && strings.HasSuffix(name, "."+codec.name) ||
			slices.ContainsFunc(codec.magic, func(magic string) bool { return bytes.HasPrefix(head[:n], []byte(magic)) }) {
			return c.decompress(codec)
		}
	}
	return c.source.Err
}

func (c *Content) decompress(codec codec) error {
	decoder, err := codec.open(bufio.NewReaderSize(c.Reader, 64<<10))
	d := &decompressor{decoder, codec.name, &c.source}
	if err != nil {
		return d.blame(err)
	}
	c.Reader, c.decoder, c.Compressed = d, decoder, true
	return nil
}

func skip(r io.Reader, n int64) (err error) {
	if seeker, ok := r.(io.Seeker); ok {
		_, err = seeker.Seek(n, io.SeekCurrent)
	} else {
		_, err = io.CopyN(io.Discard, r, n)
	}
	return err
}

// Seekable reports whether Advance is cheap.
func (c *Content) Seekable() bool {
	_, ok := c.file.(io.Seeker)
	return ok && !c.Compressed
}

// Advance moves from the offset that has been reached to a later one or, if it is Seekable, to any.
// It returns io.EOF if the content is shorter.
func (c *Content) Advance(from, to int64) error {
	seeker, ok := c.file.(io.Seeker)
	if !ok || c.Compressed || from == to {
		return skip(c.Reader, to-from)
	}
	if to > c.size {
		return io.EOF
	}
	c.Reader = io.LimitReader(c.file, c.size-to)
	_, err := seeker.Seek(c.base+to, io.SeekStart)
	return err
}

// Close closes the file.
func (c *Content) Close() error {
	if c.decoder != nil {
		_ = c.decoder.Close() // Read has reported any damage
	}
	return c.file.Close()
}

// A Recorder counts what is read, and remembers a failure to read, which a decoder would pass off as damage.
type Recorder struct {
	io.Reader
	Count int64
	Err   error
}

func (r *Recorder) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.Count += int64(n); err != nil && !errors.Is(err, io.EOF) {
		r.Err = err
	}
	return n, err
}

type decompressor struct {
	io.Reader
	format string
	source *Recorder
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.blame(err)
	}
	return n, err
}

func (d *decompressor) blame(err error) error {
	if d.source.Err != nil {
		return d.source.Err
	}
	return &DamagedError{d.format, err}
}
