package value

import "encoding/binary"

// A Record holds the fields of one event, by slot. Its text is valid until the next event is read.
type Record struct {
	Text   [][]byte
	Number []int64

	// Serial differs from one event to the next, and is never 0. Memos hold what has been worked out from the event.
	Serial int64
	Memos  []Memo
	// Lookups has one for each of the job's.
	Lookups []Finder
	// Err is set by an expression that has no value for the event.
	Err error
}

// A Memo is a value that holds while Serial is its Record's.
type Memo struct {
	Serial int64
	Number int64
	Text   []byte
}

// A Finder returns the row of a key, or nil. The row is valid until the next call.
type Finder interface {
	Find(key []byte) (row []byte, err error)
}

// A Field says where in a Record a named value lies.
type Field struct {
	Type Type
	Slot int
}

// A Row is some values, packed: a byte, so that it is never empty, and then each after its length.
type Row []byte

// NewRow starts one in a buffer.
func NewRow(buf []byte) Row { return append(buf[:0], 0) }

// AppendText adds a value.
func (r Row) AppendText(text []byte) Row {
	return append(binary.AppendUvarint(r, uint64(len(text))), text...)
}

// AppendNumber adds a value.
func (r Row) AppendNumber(n int64) Row {
	var buf [binary.MaxVarintLen64]byte
	return r.AppendText(binary.AppendVarint(buf[:0], n))
}

// Text returns the ith value, which is missing if the Row is nil.
func (r Row) Text(i int) (text []byte) {
	for rest := r[min(1, len(r)):]; i >= 0 && len(rest) > 0; i-- {
		length, size := binary.Uvarint(rest)
		text, rest = rest[size:][:length], rest[size+int(length):]
	}
	return text
}

// Number is Text for any other type.
func (r Row) Number(i int) int64 {
	if r == nil {
		return Missing
	}
	n, _ := binary.Varint(r.Text(i))
	return n
}
