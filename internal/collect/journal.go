package collect

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"logmill/internal/storage"
)

// rememberedKeys is the least number of the latest keys that are remembered. Up to twice as many are.
const rememberedKeys = 1_000_000

// The journal's files are named for their format.
const (
	journalFile = "keys.v1"
	olderFile   = "keys.v1.old"
)

// A request is the journal's record of a body that came with a key. It is written before the body is,
// and stands unless the file that it names is found to end before End.
type request struct {
	Key        [16]byte
	Body       uint64
	File       [64]byte
	Start, End int64
}

var requestSize = binary.Size(request{})

// newRequest returns nil if there is no key. The journal's methods then do nothing.
func newRequest(key string, body []byte) *request {
	if key == "" {
		return nil
	}
	digest := sha256.Sum256([]byte(key))
	return &request{Key: [16]byte(digest[:]), Body: xxh3.Hash(body)}
}

// A journal remembers keys across restarts.
type journal struct {
	dir  string
	file *os.File // nil until it is first written
	// The maps give each key's Body.
	current, older map[[16]byte]uint64
}

// openJournal also takes back the bodies that a crash cut short, so that they count when they are sent again.
func openJournal(dir string) (*journal, error) {
	j := &journal{dir: dir, current: map[[16]byte]uint64{}, older: map[[16]byte]uint64{}}
	return j, cmp.Or(j.read(journalFile, j.current), j.read(olderFile, j.older))
}

func (j *journal) read(name string, into map[[16]byte]uint64) error {
	data, err := os.ReadFile(filepath.Join(j.dir, name))
	if err != nil {
		return storage.IgnoreMissing(err)
	}
	open, _ := filepath.Glob(filepath.Join(storage.EscapeGlob(j.dir), "*"+openSuffix))
	for rest := data; len(rest) >= requestSize; rest = rest[requestSize:] {
		var r request
		_, _ = binary.Decode(rest, binary.LittleEndian, &r)
		if path := filepath.Join(j.dir, string(bytes.TrimRight(r.File[:], "\x00"))); slices.Contains(open, path) {
			if cut, err := takeBack(path, r); err != nil {
				return err
			} else if cut { // and so are all that follow
				break
			}
		}
		into[r.Key] = r.Body
	}
	return cmp.Or(os.Truncate(filepath.Join(j.dir, name), int64(len(into)*requestSize)), storage.Sync(filepath.Join(j.dir, name)))
}

// takeBack removes what a file has of a body, unless it has all of it.
func takeBack(path string, r request) (cut bool, err error) {
	info, err := os.Stat(path)
	if err != nil || info.Size() >= r.End {
		return false, err
	}
	return true, cmp.Or(os.Truncate(path, min(r.Start, info.Size())), storage.Sync(path))
}

func (j *journal) has(r *request) (bool, error) {
	if r == nil {
		return false, nil
	}
	body, seen := j.current[r.Key]
	if !seen {
		body, seen = j.older[r.Key]
	}
	if seen && body != r.Body {
		return true, errReused
	}
	return seen, nil
}

// intend records where a body is about to go.
func (j *journal) intend(r *request, path string, start, end int64) (err error) {
	if r == nil {
		return nil
	}
	name := filepath.Join(j.dir, journalFile)
	if len(j.current) >= rememberedKeys {
		if err := os.Rename(name, filepath.Join(j.dir, olderFile)); err != nil {
			return err
		}
		_ = j.close() // it has been synced
		j.file, j.older, j.current = nil, j.current, map[[16]byte]uint64{}
	}
	if j.file == nil {
		if j.file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666); err != nil {
			return err
		}
		err = storage.Sync(j.dir)
	}
	r.Start, r.End = start, end
	copy(r.File[:], filepath.Base(path))
	record, _ := binary.Append(nil, binary.LittleEndian, r)
	if err == nil {
		_, err = j.file.WriteAt(record, j.size())
	}
	if err = cmp.Or(err, j.file.Sync()); err != nil {
		return errors.Join(err, j.retract(r))
	}
	return nil
}

func (j *journal) size() int64 { return int64(len(j.current) * requestSize) }

// confirm follows intend once the body is written, and retract if it could not be.
func (j *journal) confirm(r *request) {
	if r != nil {
		j.current[r.Key] = r.Body
	}
}

func (j *journal) retract(r *request) error {
	if r == nil {
		return nil
	}
	return cmp.Or(j.file.Truncate(j.size()), j.file.Sync())
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	return j.file.Close()
}
