package sqoop

import (
	"slices"
	"strings"
	"testing"
)

// The arguments of any options file come back the same when each is written in quotes.
func FuzzOptionsFile(f *testing.F) {
	for _, seed := range []string{"--table\n't'\n# no\n\n--columns\r\na,\\\n b", "\"", "\\", "\uFEFFa = 'b'", "''\n\\\n\\\n'x'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		args, err := readOptionsFile(text)
		if err != nil || len(args) == 0 {
			return
		}
		again, err := readOptionsFile(`"` + strings.Join(args, "\"\n\"") + `"`)
		if err != nil || !slices.Equal(again, args) {
			t.Errorf("%q came back as %q, %v", args, again, err)
		}
	})
}
