package collect

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"logmill/internal/input"
	"logmill/internal/storage"
)

const (
	// maxLines closes a file.
	maxLines = 1_000_000
	// A file has openSuffix while it is written, and then waits to be shipped under its own name.
	openSuffix = ".open"
	nameTime   = "20060102T150405.000Z"
)

// A spool is a local directory that one process at a time writes lines to.
type spool struct {
	dir  string
	lock *flock.Flock
	roll time.Duration
	// closed hears of each file that is ready to ship.
	closed chan struct{}

	mu    sync.Mutex
	keys  *journal
	file  *os.File // nil until there is a line for it
	size  int64
	lines int
	// promised counts the writes whose senders wait for the disk, and synced those that have reached it.
	promised, synced int64
	// broken is a failure after which the file's content is unknown. Only recovery can tell.
	broken error
}

var errTaken = errors.New("another collector is using it")

// openSpool takes a directory, and closes the file that a dead process left open there.
func openSpool(dir string, roll time.Duration) (_ *spool, err error) {
	s := &spool{dir: dir, lock: flock.New(filepath.Join(dir, "lock")), roll: roll, closed: make(chan struct{}, 1)}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if locked, err := s.lock.TryLock(); !locked {
		return nil, cmp.Or(err, errTaken)
	}
	if s.keys, err = openJournal(dir); err == nil {
		err = s.recover()
	}
	if err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

func (s *spool) release() error { return errors.Join(s.keys.close(), s.lock.Close()) }

// files returns the paths of the files of lines, the oldest first.
func (s *spool) files() ([]string, error) {
	return filepath.Glob(filepath.Join(storage.EscapeGlob(s.dir), input.CollectedPrefix+"*"))
}

// recover cuts each file after its last whole line. Even a closed one may have lost its end in a power cut.
func (s *spool) recover() error {
	names, err := s.files()
	for i := 0; i < len(names) && err == nil; i++ {
		err = cutAndClose(names[i])
	}
	return err
}

func cutAndClose(name string) error {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	end, err := file.Seek(0, io.SeekEnd)
	for buf, whole := make([]byte, 64<<10), 0; end > 0 && whole == 0 && err == nil; {
		start := max(0, end-int64(len(buf)))
		_, err = file.ReadAt(buf[:end-start], start)
		whole = bytes.LastIndexByte(buf[:end-start], '\n') + 1
		end = start + int64(whole)
	}
	if err != nil {
		return err
	} else if end == 0 {
		return os.Remove(name)
	}
	if err := file.Truncate(end); err != nil {
		return err
	}
	return os.Rename(name, strings.TrimSuffix(name, openSuffix))
}

// write appends whole lines, starting another file where one is full. It returns the bytes that it has taken.
func (s *spool) write(lines []byte) (taken int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for taken < len(lines) {
		part := lines[taken:]
		if err := s.makeRoom(1); err != nil {
			return taken, err
		}
		count := bytes.Count(part, newline)
		for ; count > maxLines-s.lines; count-- {
			part = part[:bytes.LastIndexByte(part[:len(part)-1], '\n')+1]
		}
		if err := s.append(part, count); err != nil {
			return taken, err
		}
		taken += len(part)
	}
	return taken, nil
}

var newline = []byte("\n")

// errReused reports a key that came before with other lines.
var errReused = errors.New("this Idempotency-Key has been used for other lines: give each body its own")

// post appends all of some lines or none, and returns once they are on the disk. With a key that it has seen, it appends nothing.
func (s *spool) post(lines []byte, key string) error {
	count, request := bytes.Count(lines, newline), newRequest(key, lines)
	promise, err := s.promise(lines, count, request)
	if err != nil {
		return err
	}
	// Others may write in between, and share the wait.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.synced >= promise {
		return nil
	}
	return s.sync()
}

func (s *spool) promise(lines []byte, count int, r *request) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seen, err := s.keys.has(r); seen {
		return s.promised, err
	}
	if err := s.makeRoom(count); err != nil {
		return 0, err
	}
	if err := s.keys.intend(r, s.file.Name(), s.size, s.size+int64(len(lines))); err != nil {
		return 0, err
	}
	if err := s.append(lines, count); err != nil {
		s.broken = cmp.Or(s.broken, s.keys.retract(r))
		return 0, err
	}
	s.keys.confirm(r)
	s.promised++
	return s.promised, nil
}

func (s *spool) sync() error {
	if s.broken == nil && s.synced < s.promised {
		s.broken = s.file.Sync()
	}
	if s.broken == nil {
		s.synced = s.promised
	}
	return s.broken
}

// makeRoom sees that a file is open, and can take some more lines unless it is empty.
func (s *spool) makeRoom(lines int) (err error) {
	if s.file != nil && s.lines > 0 && s.lines+lines > maxLines {
		s.closeFile()
	}
	if s.broken != nil || s.file != nil {
		return s.broken
	}
	name := input.CollectedPrefix + time.Now().UTC().Format(nameTime) + "-" + strings.ToLower(rand.Text()[:10]) + ".log" + openSuffix
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	s.file, s.size, s.lines, s.broken = file, 0, 0, storage.Sync(s.dir)
	time.AfterFunc(s.roll, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.file == file {
			s.closeFile()
		}
	})
	return s.broken
}

// append leaves nothing of lines that do not fit on the disk.
func (s *spool) append(lines []byte, count int) error {
	if _, err := s.file.Write(lines); err != nil {
		s.broken = s.file.Truncate(s.size)
		return err
	}
	s.size, s.lines = s.size+int64(len(lines)), s.lines+count
	return nil
}

func (s *spool) closeFile() {
	if s.file != nil && s.sync() == nil {
		name := s.file.Name()
		if s.broken = s.file.Close(); s.broken == nil && s.size == 0 {
			s.broken = os.Remove(name)
		} else if s.broken == nil {
			s.broken = os.Rename(name, strings.TrimSuffix(name, openSuffix))
		}
		s.file = nil
	}
	select {
	case s.closed <- struct{}{}:
	default:
	}
}

// finish closes the open file.
func (s *spool) finish() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeFile()
	return s.broken
}

// failure returns what has broken the spool, if anything has.
func (s *spool) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.broken
}
