package storage

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// maxBlock is far above the 256 KiB that Hadoop uses.
const maxBlock = 64 << 20

// A blockReader reads the framing that Hadoop gives snappy and lz4: the length of a block's content,
// then compressed chunks, each after its own length, until they have made that much.
type blockReader struct {
	source io.Reader
	// decode fills dst with a chunk's content, and returns its length.
	decode           func(dst, chunk []byte) (int, error)
	chunk, buf, left []byte
}

func openBlocks(decode func(dst, chunk []byte) (int, error)) func(io.Reader) (io.ReadCloser, error) {
	return func(r io.Reader) (io.ReadCloser, error) {
		return io.NopCloser(&blockReader{source: r, decode: decode}), nil
	}
}

var errBlockSize = errors.New("a block has an impossible size")

func decodeSnappy(dst, chunk []byte) (int, error) {
	if n, err := s2.DecodedLen(chunk); err != nil || n > len(dst) {
		return 0, errBlockSize
	}
	content, err := s2.Decode(dst, chunk)
	return len(content), err
}

func decodeLZ4(dst, chunk []byte) (int, error) { return lz4.UncompressBlock(chunk, dst) }

func (r *blockReader) Read(p []byte) (int, error) {
	for len(r.left) == 0 {
		if err := r.readBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.left)
	r.left = r.left[n:]
	return n, nil
}

// sized reads a length, and makes buf that long.
func (r *blockReader) sized(buf []byte) ([]byte, error) {
	var n uint32
	if err := binary.Read(r.source, binary.BigEndian, &n); err != nil {
		return nil, err
	}
	if n > maxBlock {
		return nil, errBlockSize
	}
	return slices.Grow(buf[:0], int(n))[:n], nil
}

func (r *blockReader) readBlock() (err error) {
	if r.buf, err = r.sized(r.buf); err != nil {
		return err
	}
	for filled, n := 0, 0; filled < len(r.buf) && err == nil; filled += n {
		if r.chunk, err = r.sized(r.chunk); err == nil {
			_, err = io.ReadFull(r.source, r.chunk)
		}
		if err == nil {
			n, err = r.decode(r.buf[filled:], r.chunk)
		}
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err == nil {
		r.left = r.buf
	}
	return err
}
