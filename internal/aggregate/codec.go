package aggregate

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
)

// A Codec writes and reads the states of a group as a MessagePack array.
type Codec struct {
	out     bytes.Buffer
	in      bytes.Reader
	sketch  []byte
	encoder *msgpack.Encoder
	decoder *msgpack.Decoder
}

// NewCodec returns a Codec for one goroutine.
func NewCodec() *Codec {
	c := &Codec{}
	c.encoder, c.decoder = msgpack.NewEncoder(&c.out), msgpack.NewDecoder(&c.in)
	return c
}

// Encode returns bytes that are valid until the next call.
func (c *Codec) Encode(states []State) ([]byte, error) {
	c.out.Reset()
	err := c.encoder.EncodeArrayLen(len(states))
	for i := 0; i < len(states) && err == nil; i++ {
		if states[i].Sketch == nil {
			err = c.encoder.EncodeInt(states[i].Number)
		} else {
			c.sketch = states[i].Sketch.Append(c.sketch[:0])
			err = c.encoder.EncodeBytes(c.sketch)
		}
	}
	return c.out.Bytes(), err
}

// Merge merges encoded states into states.
func (c *Codec) Merge(states []State, ops []Op, encoded []byte) error {
	c.in.Reset(encoded)
	if n, err := c.decoder.DecodeArrayLen(); err != nil || n != len(ops) {
		return fmt.Errorf("the value %.40x does not hold %d states", encoded, len(ops))
	}
	for i, op := range ops {
		if states[i].Sketch != nil {
			if err := c.mergeSketch(states[i].Sketch, encoded); err != nil {
				return err
			}
			continue
		}
		n, err := c.decoder.DecodeInt64()
		if err != nil {
			return fmt.Errorf("the value %.40x: %w", encoded, err)
		}
		var ok bool
		if states[i].Number, ok = op.Merge(states[i].Number, n); !ok {
			return &OverflowError{Op: i}
		}
	}
	return nil
}

func (c *Codec) mergeSketch(sketch Sketch, encoded []byte) error {
	n, err := c.decoder.DecodeBytesLen()
	if err != nil || n < 1 || n > c.in.Len() {
		return errDamaged
	}
	stored := encoded[len(encoded)-c.in.Len():][:n]
	_, _ = c.in.Seek(int64(n), io.SeekCurrent)
	return sketch.Merge(stored)
}

var errDamaged = errors.New("a sketch is damaged")

// stateFormat is the first byte of a stored state. It covers the layout of each Sketch, and the hash of a value.
const stateFormat = 1

// AppendStored appends states as a table holds them: in base64, after their format.
func (c *Codec) AppendStored(dst []byte, states []State) ([]byte, error) {
	encoded, err := c.Encode(states)
	c.sketch = append(append(c.sketch[:0], stateFormat), encoded...)
	return base64.StdEncoding.AppendEncode(dst, c.sketch), err
}

// MergeStored merges what AppendStored wrote into states.
func (c *Codec) MergeStored(states []State, ops []Op, stored []byte) (err error) {
	if c.sketch, err = base64.StdEncoding.AppendDecode(c.sketch[:0], stored); err != nil || len(c.sketch) == 0 {
		return errDamaged
	}
	if c.sketch[0] != stateFormat {
		return fmt.Errorf("it has format %d, and this logmill reads format %d: upgrade it", c.sketch[0], stateFormat)
	}
	return c.Merge(states, ops, c.sketch[1:])
}
