package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"logmill/internal/extsort"
)

// A Reject is a record that cannot be loaded.
type Reject struct {
	File   string
	Line   int64
	Reason string
	Record []byte
}

func (r *Reject) Error() string { return fmt.Sprintf("%s, line %d: %s", r.File, r.Line, r.Reason) }

// Rejects passes each Reject to visit, in the order of the files.
type Rejects func(visit func(*Reject) error) error

// A rejectList collects rejects from any goroutine.
type rejectList struct {
	export *Export
	// before counts those that were found earlier, and are in another list.
	before int64

	mu      sync.Mutex
	sorter  *extsort.Sorter
	runs    extsort.Runs
	count   int64
	first   *Reject
	firstAt extsort.Position
}

func newRejectList(e *Export, before int64) *rejectList {
	return &rejectList{export: e, before: before, sorter: extsort.New(8 << 20)}
}

func (e *Export) reject(at extsort.Position, reason string, record []byte) *Reject {
	return &Reject{File: e.Input.Files[at.Source()].Path, Line: at.Line(), Reason: reason, Record: record}
}

func (l *rejectList) add(at extsort.Position, reason string, record []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count++; l.first == nil || at < l.firstAt {
		l.first, l.firstAt = l.export.reject(at, reason, bytes.Clone(record)), at
	}
	if l.before+l.count > int64(l.export.MaxErrors) {
		return nil
	}
	return l.sorter.Add(at.Append(nil), append([]byte(strings.ReplaceAll(reason, "\n", " ")+"\n"), record...))
}

// overflow returns an error once there are more rejects than are allowed.
func (l *rejectList) overflow() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.before+l.count <= int64(l.export.MaxErrors):
		return nil
	case l.export.MaxErrors == 0:
		return l.first
	}
	return fmt.Errorf("more than %d records are bad, which is all that --max-errors allows. The first: %w", l.export.MaxErrors, l.first)
}

// finish must come after the last add.
func (l *rejectList) finish() extsort.Runs {
	if l.runs == nil {
		l.runs = l.sorter.Finish()
	}
	return l.runs
}

// keepRejects hands over those found in reading, and any that the database refused.
func (r *exportRun) keepRejects(refused *rejectList) error {
	if r.MaxErrors == 0 || refused != nil && refused.count == 0 {
		return nil
	}
	runs := r.sorted.rejects.finish()
	if refused != nil {
		runs = append(refused.finish(), runs...)
		r.summary.Rejected = r.sorted.rejects.count + refused.count
	}
	return r.Reject(func(visit func(*Reject) error) error {
		for pairs := runs.Scan(nil, nil); ; {
			key, text, err := pairs.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			at := extsort.PositionIn(key)
			reason, record, _ := bytes.Cut(text, []byte("\n"))
			if err := visit(r.reject(at, string(reason), record)); err != nil {
				return err
			}
		}
	})
}
