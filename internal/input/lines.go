package input

import (
	"bytes"
	"io"

	"logmill/internal/storage"
)

const (
	// MaxLine is the length of the longest line that is read whole.
	MaxLine = 1 << 20
	// readSize keeps a block in the processor's cache while it is parsed.
	readSize = 128 << 10
)

// A Reader splits input into lines. As in Hadoop, LF, CRLF and CR each end one, and so does the end of the input.
type Reader struct {
	// Line receives each line, without its end, and the offset at which it starts.
	// One that is too long is cut to MaxLine+1 bytes.
	Line func(line []byte, offset int64)
	// Block is called after the lines of each n bytes read. Its error stops the Reader.
	Block func(n int) error
	// Digest, if set, takes in the bytes of each Range.
	Digest *Digest

	buf []byte
}

// ReadRange reads the lines of a Range, and returns the offset that it reached.
func (r *Reader) ReadRange(files *storage.FS, part Range) (end int64, err error) {
	from := part.Start
	if part.Cut {
		from-- // the byte before Start tells whether a line starts there
	}
	content, err := part.Open(files, from)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	end, err = r.read(content, from, part)
	if err != nil || content.Compressed {
		return end, err
	}
	if end < min(part.End, part.Size) {
		return 0, ErrChanged
	}
	return end, part.checkHead(content)
}

// ReadAll reads the lines of a stream.
func (r *Reader) ReadAll(stream io.Reader) error {
	_, err := r.read(stream, 0, Range{End: ToEnd})
	return err
}

func (r *Reader) read(stream io.Reader, from int64, part Range) (int64, error) {
	if r.buf == nil {
		r.buf = make([]byte, MaxLine+2+readSize)
	}
	s := splitter{line: r.Line, offset: from, start: part.Start, end: part.End}
	for kept, position := 0, from; ; {
		block, err := ReadUpTo(stream, r.buf[kept:kept+readSize])
		if err != nil {
			return 0, err
		}
		if r.Digest != nil {
			r.Digest.write(block, position, part)
		}
		position += int64(len(block))
		data, last := r.buf[:kept+len(block)], len(block) < readSize
		whole := len(data)
		if !last {
			whole = WholeLines(data, max(0, kept-1))
		}
		s.split(data[:whole])
		if err := r.Block(len(block)); err != nil {
			return 0, err
		}
		// A Range that lies wholly inside one long line has nothing to wait for.
		if last || s.offset >= part.End || s.offset < part.Start && position >= part.End {
			return min(position, part.End), nil
		}
		if kept = len(data); whole > 0 {
			kept = copy(r.buf, data[whole:])
		}
		if kept > MaxLine+2 { // keep enough to show that it is too long, and the last byte, which may be a CR
			r.buf[MaxLine+1] = r.buf[kept-1]
			s.dropped, kept = s.dropped+int64(kept-MaxLine-2), MaxLine+2
		}
	}
}

// WholeLines returns the length of the lines in data that have ended, looking no further back than from.
// A CR at the very end may yet be followed by an LF.
func WholeLines(data []byte, from int) int {
	for i := len(data) - 1; i >= from; i-- {
		if data[i] == '\n' || data[i] == '\r' && i < len(data)-1 {
			return i + 1
		}
	}
	return 0
}

// A splitter passes on the lines that start from start up to end.
type splitter struct {
	line       func([]byte, int64)
	start, end int64
	offset     int64 // of the next line
	dropped    int64 // from the middle of that line
}

func (s *splitter) split(data []byte) {
	nextCR, nextLF := -1, -1
	for at := 0; at < len(data) && s.offset < s.end; {
		if nextCR < at {
			nextCR = indexFrom(data, at, '\r')
		}
		if nextLF < at {
			nextLF = indexFrom(data, at, '\n')
		}
		stop := min(nextCR, nextLF)
		next := stop + 1
		if nextLF == next {
			next++
		}
		if s.offset >= s.start {
			s.line(data[at:min(stop, at+MaxLine+1)], s.offset)
		}
		s.offset, s.dropped, at = s.offset+int64(min(next, len(data))-at)+s.dropped, 0, next
	}
}

// indexFrom returns the position of the first c at or after from, or len(data).
func indexFrom(data []byte, from int, c byte) int {
	if i := bytes.IndexByte(data[from:], c); i >= 0 {
		return from + i
	}
	return len(data)
}
