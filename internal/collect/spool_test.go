package collect

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"logmill/internal/input"
)

func open(t *testing.T, dir string) *spool {
	t.Helper()
	s, err := openSpool(dir, time.Hour)
	must(t, err)
	t.Cleanup(func() { _ = s.release() })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents closes the open file, and returns each file's lines.
func contents(t *testing.T, s *spool) (all []string) {
	t.Helper()
	must(t, s.finish())
	names, err := s.files()
	must(t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		must(t, err)
		all = append(all, string(data))
	}
	slices.Sort(all)
	return all
}

func TestAKeyedBodyCountsOnceWhereverACrashCutsIt(t *testing.T) {
	const first, second = "a\n", "b\nc\n"
	for kept := range len(second) + 1 {
		dir := t.TempDir()
		s := open(t, dir)
		must(t, cmp.Or(s.post([]byte(first), "1"), s.post([]byte(second), "2")))
		must(t, cmp.Or(s.file.Truncate(int64(len(first)+kept)), s.release()))
		for range 2 {
			s = open(t, dir)
			must(t, cmp.Or(s.post([]byte(second), "2"), s.post([]byte(first), "1")))
			if got := strings.Join(contents(t, s), ""); got != first+second {
				t.Errorf("with %d bytes kept, the files hold %q", kept, got)
			}
			if err := s.post([]byte("other\n"), "1"); !errors.Is(err, errReused) {
				t.Errorf("a key with other lines gives %v", err)
			}
			must(t, s.release())
		}
	}
}

func TestAFileIsClosedAtAMillionLines(t *testing.T) {
	s := open(t, t.TempDir())
	_, err := s.write(bytes.Repeat([]byte("a\n"), maxLines+2))
	must(t, err)
	if files := contents(t, s); len(files) != 2 || len(files[0]) != 2*2 || len(files[1]) != 2*maxLines {
		t.Errorf("got %d files", len(files))
	}
}

func TestStreamsGiveWholeLines(t *testing.T) {
	long := strings.Repeat("x", 3*input.MaxLine)
	for _, c := range []struct {
		stream io.Reader
		want   string
	}{
		{iotest.OneByteReader(strings.NewReader("a\r\nb\rc\nd")), "a\r\nb\nc\nd\n"},
		{io.MultiReader(strings.NewReader("a\nb 10"), iotest.ErrReader(os.ErrDeadlineExceeded)), "a\n# cut short: b 10\n"},
		{strings.NewReader("a\n" + long + "\nb\n"), "a\nLONG\nb\n"},
	} {
		collector := &Collector{spool: open(t, t.TempDir())}
		must(t, collector.readStream(t.Context(), c.stream))
		got := contents(t, collector.spool)[0]
		if n := strings.Count(got, "x"); n > input.MaxLine && n < len(long) {
			got = strings.Replace(got, long[:n], "LONG", 1)
		}
		if got != c.want {
			t.Errorf("got %.100q, want %q", got, c.want)
		}
	}
}
