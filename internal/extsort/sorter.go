// Package extsort sorts pairs by key in bounded memory, and merges sorted streams.
package extsort

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"

	"logmill/internal/frame"
	"logmill/internal/storage"
)

const (
	chunkSize = 1 << 20
	// entryCost is the memory that sorting takes for each pair: an entry, and another in the scratch space.
	entryCost = 32
	// markEvery is the distance between the places at which a spilled run can be entered.
	markEvery = 256 << 10
)

// A Sorter collects pairs from one goroutine. Pairs with equal keys come out in no particular order.
type Sorter struct {
	limit   int
	memory  memoryRun
	pairs   int
	size    int
	spare   [][]byte // chunks that a spill has emptied
	runs    Runs
	file    *os.File
	written int64
}

// New returns a Sorter that spills to the temporary directory whenever it holds limit bytes. The caller must Close it.
func New(limit int) *Sorter { return &Sorter{limit: limit} }

// Add copies a pair.
func (s *Sorter) Add(key, value []byte) error {
	size, chunks := frame.Overhead+len(key)+len(value), s.memory.chunks
	if len(chunks) == 0 || len(chunks[len(chunks)-1])+size > cap(chunks[len(chunks)-1]) {
		if s.size >= s.limit && s.pairs > 0 {
			if err := s.spill(); err != nil {
				return fmt.Errorf("spill sorted rows: %w: free space there, or set TMPDIR", err)
			}
		}
		s.memory.chunks = append(s.memory.chunks, s.newChunk(size))
		chunks = s.memory.chunks
	}
	chunks[len(chunks)-1] = frame.Append(chunks[len(chunks)-1], key, value)
	s.pairs++
	s.size += size + entryCost
	return nil
}

func (s *Sorter) newChunk(size int) []byte {
	if last := len(s.spare) - 1; last >= 0 {
		chunk := s.spare[last]
		if s.spare = s.spare[:last]; size <= cap(chunk) && cap(chunk) <= chunkSize {
			return chunk[:0]
		}
	}
	return make([]byte, 0, max(size, min(chunkSize, s.limit)))
}

// Finish sorts what is left and returns every run. They can be read until the Sorter is closed.
func (s *Sorter) Finish() Runs {
	s.memory.sort(s.pairs)
	s.spare, s.memory.scratch = nil, nil
	return append(s.runs, &s.memory)
}

// Finish finishes sorters side by side, and returns the runs of all.
func Finish(sorters []*Sorter) Runs {
	runs := make([]Runs, len(sorters))
	var group sync.WaitGroup
	for i, s := range sorters {
		group.Go(func() { runs[i] = s.Finish() })
	}
	group.Wait()
	return slices.Concat(runs...)
}

// Spills returns the number of runs on disk.
func (s *Sorter) Spills() int { return len(s.runs) }

// Close frees the disk.
func (s *Sorter) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

func (s *Sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = storage.NewScratchFile(); err != nil {
			return err
		}
	}
	s.memory.sort(s.pairs)
	run, w := &fileRun{file: s.file}, bufio.NewWriterSize(s.file, chunkSize)
	for i, nextMark := 0, s.written; i < len(s.memory.entries); i++ {
		data := s.memory.warmFrame(i)
		key, value := frame.Split(data)
		if s.written >= nextMark {
			run.marks, nextMark = append(run.marks, mark{bytes.Clone(key), s.written}), s.written+markEvery
		}
		n, failed := w.Write(data[:frame.Overhead+len(key)+len(value)])
		s.written, err = s.written+int64(n), cmp.Or(err, failed)
	}
	run.end = s.written
	s.runs, s.spare, s.memory.chunks, s.pairs, s.size = append(s.runs, run), s.memory.chunks, nil, 0, 0
	return cmp.Or(err, w.Flush())
}
