package frame

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

// FuzzReader checks that a stream ends cleanly only if its frames, written again, are all of it.
func FuzzReader(f *testing.F) {
	whole := Append(Append(nil, []byte("key"), nil), nil, bytes.Repeat([]byte("v"), 40))
	for n := range len(whole) + 1 {
		f.Add(whole[:n])
	}
	f.Add([]byte("a stray line of text\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		for r := NewReader(iotest.HalfReader(bytes.NewReader(stream)), 8, 1<<10); ; {
			key, value, err := r.Next()
			if err == nil {
				again = Append(again, key, value)
				continue
			}
			if !bytes.HasPrefix(stream, again) || errors.Is(err, io.EOF) != (len(again) == len(stream)) {
				t.Fatalf("read %x of %x, then: %v", again, stream, err)
			}
			return
		}
	})
}
