package lookup

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"logmill/internal/value"
)

type writer struct {
	*bufio.Writer
	digest  *xxh3.Hasher
	size    int64
	offsets []int64
	starts  []byte
}

func newWriter(to io.Writer) *writer {
	digest := xxh3.New()
	return &writer{Writer: bufio.NewWriterSize(io.MultiWriter(to, digest), 256<<10), digest: digest}
}

func (w *writer) startBucket() { w.offsets = append(w.offsets, w.size) }

func (w *writer) add(key, row []byte) {
	n, _ := w.Write(value.Row(w.AvailableBuffer()).AppendText(key).AppendText(row)) // Flush returns any error
	w.size += int64(n)
}

func (w *writer) finish(bucketBits int) error {
	_ = w.Flush()
	end := trailer{w.size, int64(len(w.offsets)), int64(len(w.starts)), int64(bucketBits), w.digest.Sum64(), format}
	_ = binary.Write(w, binary.LittleEndian, append(w.offsets, w.size))
	_, _ = w.Write(w.starts)
	_ = binary.Write(w, binary.LittleEndian, end)
	return w.Flush()
}
