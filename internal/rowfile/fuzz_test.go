package rowfile

import (
	"strings"
	"testing"
)

// Any text is read to its end without a panic, and a field that is quoted comes back as it was.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"a,\"b\"\"\n\"", "\\", "\"\r\n\\\"", "\xff\xfea\x00", "sep=;\n1;2", ""} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, escapes bool) {
		format, quoter := csv, strings.NewReplacer(`"`, `""`)
		if escapes {
			format.Escape, quoter = `\`, strings.NewReplacer(`"`, `\"`, `\`, `\\`)
		}
		_, _ = read(t, format, "id name", text)
		got, err := read(t, format, "id name", `1,"x`+quoter.Replace(text)+"\"\n")
		if err != nil || len(got) != 1 || got[0] != "1:1|x"+text+"|" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
