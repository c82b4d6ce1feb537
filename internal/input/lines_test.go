package input

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"

	"logmill/internal/storage"
)

func write(t *testing.T, content []byte) Range {
	t.Helper()
	name := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(name, content, 0o666); err != nil {
		t.Fatal(err)
	}
	return Range{Path: name, Size: int64(len(content)), End: ToEnd}
}

// read describes each line by its offset, length and first bytes.
func read(t *testing.T, ranges ...Range) (lines []string, sum Sum, err error) {
	r := Reader{Digest: &Digest{}, Block: func(int) error { return nil }, Line: func(line []byte, offset int64) {
		lines = append(lines, fmt.Sprintf("%d %d %.5s", offset, len(line), line))
	}}
	for i := 0; i < len(ranges) && err == nil; i++ {
		_, err = r.ReadRange(storage.New(t.Context()), ranges[i])
		sum.Add(r.Digest.Take())
	}
	return lines, sum, err
}

func naiveLines(content []byte) (lines []string) {
	at := 0
	add := func(stop int) {
		lines = append(lines, fmt.Sprintf("%d %d %.5s", at, min(stop-at, MaxLine+1), content[at:stop]))
	}
	for _, end := range regexp.MustCompile("\r\n|\r|\n").FindAllIndex(content, -1) {
		add(end[0])
		at = end[1]
	}
	if at < len(content) {
		add(len(content))
	}
	return lines
}

func TestEveryCutOfASmallFile(t *testing.T) {
	content := []byte("a\nbb\r\n\r\n\nccc\r\rd\r\nlast")
	for cut := int64(1); cut < int64(len(content)); cut++ {
		first := write(t, content)
		second := first
		first.End, second.Start, second.Cut = cut, cut, true
		if got, _, err := read(t, first, second); err != nil || !slices.Equal(got, naiveLines(content)) {
			t.Errorf("cut at %d: %q (%v)", cut, got, err)
		}
	}
}

func TestLinesAndSumDoNotDependOnSplitsOrCompression(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		var content []byte
		for len(content) < 7<<20 {
			// Many lines end right at the edge of a block or of the limit.
			edge := readSize - len(content)%readSize
			length := []int{0, 200, edge - 1, edge - 1, edge, max(0, edge-2), MaxLine, MaxLine + 1, 3*MaxLine + edge - 1}[random.IntN(9)]
			content = append(content, bytes.Repeat([]byte{'a' + byte(random.IntN(26))}, length)...)
			content = append(content, []string{"\n", "\r\n", "\r"}[random.IntN(3)]...)
		}
		content = content[:len(content)-int(seed%2)]
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write(content); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
		whole, want := write(t, content), naiveLines(content)
		pieces := Split(storage.New(t.Context()), []Range{whole}, 1<<20)
		twice := Share(storage.New(t.Context()), Split(storage.New(t.Context()), []Range{whole}, 3<<20), 2)
		_, wantSum, _ := read(t, whole)
		for name, ranges := range map[string][]Range{"whole": {whole}, "split": pieces, "split twice": twice, "gzip": {write(t, packed.Bytes())}} {
			if got, sum, err := read(t, ranges...); err != nil || !slices.Equal(got, want) || sum != wantSum || len(pieces) < 6 {
				t.Fatalf("seed %d, %s: %v\n got %q\nwant %q", seed, name, err, got, want)
			}
		}
		content[len(content)/2]++
		if _, sum, _ := read(t, write(t, content)); sum == wantSum {
			t.Error("other content has the same sum")
		}
	}
}

func TestAFileThatChangedIsNotRead(t *testing.T) {
	replaced, shrunk, gone := write(t, []byte("new\n")), write(t, []byte("a\n")), Range{Path: filepath.Join(t.TempDir(), "gone")}
	replaced.Head, shrunk.Size = MarkOf([]byte("old\n")), 100
	for _, part := range []Range{replaced, shrunk, gone} {
		if _, _, err := read(t, part); !errors.Is(err, ErrChanged) {
			t.Errorf("%+v gives %v", part, err)
		}
	}
}
