// Package frame reads and writes pairs of a key and a value, each after a 4-byte big-endian length.
// This is Hadoop Streaming's rawbytes format; sorted runs use it too.
package frame

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A Source yields pairs, which are valid until the next call, and then io.EOF.
type Source interface {
	Next() (key, value []byte, err error)
}

// Overhead is the size of a frame beyond its key and value.
const Overhead = 8

// Append appends a frame.
func Append(dst, key, value []byte) []byte {
	dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(key))), key...)
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(value))), value...)
}

// Key returns the key of the whole frame that data starts with.
func Key(data []byte) []byte { return data[4:][:binary.BigEndian.Uint32(data)] }

// Split returns the key and value of the whole frame that data starts with.
func Split(data []byte) (key, value []byte) {
	key = Key(data)
	return key, Key(data[4+len(key):])
}

// A Reader is a Source over a stream of frames.
type Reader struct {
	stream  io.Reader
	maxSize int
	buf     []byte
	unread  []byte
}

// NewReader returns a Reader that takes a key or value over maxSize for garbage.
func NewReader(stream io.Reader, bufferSize, maxSize int) *Reader {
	return &Reader{stream: stream, maxSize: maxSize, buf: make([]byte, bufferSize)}
}

// Next returns the next pair. A stream that ends inside a frame is an error.
func (r *Reader) Next() (key, value []byte, err error) {
	size := 0
	for range 2 {
		if err := r.need(size + 4); err != nil {
			return nil, nil, err
		}
		length := int(binary.BigEndian.Uint32(r.unread[size:]))
		if length > r.maxSize {
			return nil, nil, fmt.Errorf("expected a binary frame, but found %q", r.unread[:min(len(r.unread), 40)])
		}
		size += 4 + length
	}
	if err := r.need(size); err != nil {
		return nil, nil, err
	}
	key, value = Split(r.unread)
	r.unread = r.unread[size:]
	return key, value, nil
}

func (r *Reader) need(n int) error {
	if len(r.unread) >= n {
		return nil
	}
	return r.fill(n)
}

func (r *Reader) fill(n int) error {
	r.buf = slices.Grow(r.buf[:0], n)
	r.buf = r.buf[:cap(r.buf)]
	kept := copy(r.buf, r.unread)
	read, err := io.ReadAtLeast(r.stream, r.buf[kept:], n-kept)
	r.unread = r.buf[:kept+read]
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) && kept > 0 {
		return errors.New("the stream ends inside a frame")
	}
	return err
}
