package extsort

import (
	"bytes"
	"io"
	"math"
	"os"
	"sort"

	"logmill/internal/frame"
)

// Runs are sorted sequences of pairs. Any number of goroutines may scan them, any number of times.
type Runs []run

type run interface {
	scan(from, to []byte, bufferSize int) frame.Source
}

// Scan yields in order the pairs whose keys are at least from and below to. A nil to has no end.
func (r Runs) Scan(from, to []byte) frame.Source {
	sources := make([]frame.Source, len(r))
	for i, run := range r {
		sources[i] = run.scan(from, to, min(max(4<<20/len(r), 4<<10), 256<<10))
	}
	return Merge(sources)
}

func (m *memoryRun) scan(from, to []byte, _ int) frame.Source {
	search := func(key []byte) int {
		return sort.Search(len(m.entries), func(i int) bool { return bytes.Compare(m.key(m.entries[i]), key) >= 0 })
	}
	s := &memoryScan{run: m, next: search(from), end: len(m.entries)}
	if to != nil {
		s.end = search(to)
	}
	return s
}

type memoryScan struct {
	run       *memoryRun
	next, end int
}

func (s *memoryScan) Next() (key, value []byte, err error) {
	if s.next >= s.end {
		return nil, nil, io.EOF
	}
	key, value = frame.Split(s.run.warmFrame(s.next))
	s.next++
	return key, value, nil
}

// A fileRun is a stretch of a Sorter's file.
type fileRun struct {
	file  *os.File
	marks []mark // the first is at its start
	end   int64
}

// A mark is the key of the frame at an offset.
type mark struct {
	key    []byte
	offset int64
}

func (f *fileRun) scan(from, to []byte, bufferSize int) frame.Source {
	after := sort.Search(len(f.marks), func(i int) bool { return bytes.Compare(f.marks[i].key, from) >= 0 })
	start := f.marks[max(0, after-1)].offset
	return &fileScan{frame.NewReader(io.NewSectionReader(f.file, start, f.end-start), bufferSize, math.MaxInt32), from, to}
}

type fileScan struct {
	frames   *frame.Reader
	from, to []byte
}

func (s *fileScan) Next() (key, value []byte, err error) {
	key, value, err = s.frames.Next()
	for err == nil && s.from != nil && bytes.Compare(key, s.from) < 0 {
		key, value, err = s.frames.Next()
	}
	if s.from = nil; err == nil && s.to != nil && bytes.Compare(key, s.to) >= 0 {
		err = io.EOF
	}
	return key, value, err
}
