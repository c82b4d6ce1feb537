package lookup

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/zeebo/xxh3"

	"logmill/internal/expr"
	"logmill/internal/extsort"
	"logmill/internal/value"
)

const (
	sortMemory = 64 << 20
	// maxBucketBits keeps a directory within 16 MiB.
	maxBucketBits = 21
)

// A Builder sorts rows into a snapshot, in bounded memory. The caller must Close it.
type Builder struct {
	spec      *Spec
	sorter    *extsort.Sorter
	appendKey func([]byte, *value.Record) ([]byte, bool)
	sources   []string
	count     int
	key       []byte
	row       value.Row
	err       error
}

// NewBuilder returns a Builder with no rows.
func NewBuilder(spec *Spec) *Builder {
	scope, parts := &expr.Scope{Fields: spec.Format.Fields()}, []*expr.Expr{}
	for _, slot := range spec.Key {
		part, _ := scope.Field(spec.Format.Declared[slot].Name)
		parts = append(parts, part)
	}
	b := &Builder{spec: spec, sorter: extsort.New(sortMemory), appendKey: expr.AppendKey(parts)}
	if spec.Existing != "" {
		b.appendKey = b.appendStoredKey
	}
	return b
}

// Close frees the disk.
func (b *Builder) Close() error { return b.sorter.Close() }

// Begin names the source of the rows that follow.
func (b *Builder) Begin(source string) { b.sources = append(b.sources, source) }

// Err returns what was wrong with the first bad row.
func (b *Builder) Err() error { return b.err }

func (b *Builder) fail(row int64, err error) {
	b.err = cmp.Or(b.err, fmt.Errorf("%s, row %d: %w", b.sources[len(b.sources)-1], row, err))
}

func (b *Builder) describe(sortKey []byte) string {
	place := extsort.PositionIn(sortKey)
	return fmt.Sprintf("%s, row %d", b.sources[place.Source()], place.Line())
}

func (b *Builder) appendStoredKey(dst []byte, r *value.Record) ([]byte, bool) {
	for _, slot := range b.spec.Key {
		if b.spec.Format.Declared[slot].Type.Kind != value.Text {
			dst = value.AppendOrdered(dst, r.Number[slot])
		} else if text := r.Text[slot]; len(text) > 0 {
			dst = append(append(dst, text...), 0)
		} else {
			dst = append(dst, '-', 0)
		}
	}
	return dst, true
}

// add passes over a row without a key, which nothing could match.
func (b *Builder) add(r *value.Record, row int64) {
	var ok bool
	if b.key, ok = b.appendKey(append(b.key[:0], make([]byte, 8)...), r); !ok {
		return
	}
	if binary.BigEndian.PutUint64(b.key, xxh3.Hash(b.key[8:])); b.spec.Ranged {
		if b.key, ok = b.appendRange(b.key[:0], r); !ok {
			b.fail(row, errors.New("it is not a range of addresses: write a network such as 10.0.0.0/8, or a first and a last address"))
			return
		}
	}
	b.row = value.NewRow(b.row)
	for _, slot := range b.spec.Values {
		if b.spec.Format.Declared[slot].Type.Kind == value.Text {
			b.row = b.row.AppendText(r.Text[slot])
		} else {
			b.row = b.row.AppendNumber(r.Number[slot])
		}
	}
	b.key, b.count = extsort.PositionOf(len(b.sources)-1, row).Append(b.key), b.count+1
	if err := b.sorter.Add(b.key, b.row); err != nil {
		b.err = cmp.Or(b.err, err)
	}
}

// each passes on one row for each key, in order.
func (b *Builder) each(visit func(sortKey, row []byte) error) error {
	var key, row []byte
	for pairs := b.sorter.Finish().Scan(nil, nil); ; {
		nextKey, nextRow, err := pairs.Next()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		repeats := err == nil && key != nil && bytes.Equal(extsort.Stem(key), extsort.Stem(nextKey))
		switch {
		case repeats && b.spec.Duplicates == Refuse && !bytes.Equal(row, nextRow):
			return fmt.Errorf("%s has the key of %s, and other values: remove one, or say `duplicates: first` or `last`", b.describe(nextKey), b.describe(key))
		case repeats && b.spec.Duplicates != Last:
			continue
		case !repeats && key != nil:
			if err := visit(key, row); err != nil {
				return err
			}
		}
		if err != nil {
			return nil //nolint:nilerr // it is io.EOF
		}
		key, row = append(key[:0], nextKey...), append(row[:0], nextRow...)
	}
}

// Write writes the snapshot.
func (b *Builder) Write(to io.Writer) error {
	if b.err != nil {
		return b.err
	}
	w := newWriter(to)
	if b.spec.Ranged {
		return cmp.Or(b.writeRanges(w), w.finish(0))
	}
	bucketBits := min(bits.Len(uint(b.count/4)), maxBucketBits)
	err := b.each(func(sortKey, row []byte) error {
		for bucket := binary.BigEndian.Uint64(sortKey) >> (64 - bucketBits); uint64(len(w.offsets)) <= bucket; {
			w.startBucket()
		}
		w.add(extsort.Stem(sortKey)[8:], row)
		return nil
	})
	for len(w.offsets) < 1<<bucketBits {
		w.startBucket()
	}
	return cmp.Or(err, w.finish(bucketBits))
}
