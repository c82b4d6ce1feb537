package aggregate

import (
	"bytes"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

// A Codec writes and reads the states of a group as a MessagePack array.
type Codec struct {
	out     bytes.Buffer
	in      bytes.Reader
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
func (c *Codec) Encode(states []int64) ([]byte, error) {
	c.out.Reset()
	err := c.encoder.EncodeArrayLen(len(states))
	for i := 0; i < len(states) && err == nil; i++ {
		err = c.encoder.EncodeInt(states[i])
	}
	return c.out.Bytes(), err
}

// Merge merges encoded states into states.
func (c *Codec) Merge(states []int64, ops []Op, encoded []byte) error {
	c.in.Reset(encoded)
	if n, err := c.decoder.DecodeArrayLen(); err != nil || n != len(ops) {
		return fmt.Errorf("the value %x does not hold %d states", encoded, len(ops))
	}
	for i, op := range ops {
		n, err := c.decoder.DecodeInt64()
		if err != nil {
			return fmt.Errorf("the value %x: %w", encoded, err)
		}
		var ok bool
		if states[i], ok = op.Merge(states[i], n); !ok {
			return &OverflowError{Measure: i}
		}
	}
	return nil
}
