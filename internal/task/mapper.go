package task

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"

	"logmill/internal/aggregate"
	"logmill/internal/events"
	"logmill/internal/expr"
	"logmill/internal/input"
	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/storage"
	"logmill/internal/value"
)

// A Mapper parses lines and aggregates them. It belongs to one goroutine.
type Mapper struct {
	job      *jobspec.Job
	config   MapConfig
	reader   *events.Reader
	digest   *input.Digest
	where    expr.ConditionFunc
	required []expr.ConditionFunc
	time     *int64 // in the reader's Record
	tables   []table
	router   *router
	codec    *aggregate.Codec

	path    string
	offsets bool
	report  Report
	err     error // the first since the last block; checking each line would cost more
}

// A table has either groups or rows.
type table struct {
	where  expr.ConditionFunc
	window value.Window
	// timed says that a line without a time has no place in it.
	timed  bool
	groups *grouper
	rows   *rowWriter
}

// newMapper returns a Mapper that stops when ctx does.
func newMapper(ctx context.Context, job *jobspec.Job, config MapConfig) *Mapper {
	lookups := config.Lookups.Finders()
	placer := job.NewPlacer(config.Lookups.Finders())
	m := &Mapper{job: job, config: config, where: bindCondition(job.Where), time: new(int64), router: newRouter(job, placer, config.Reducers), codec: aggregate.NewCodec()}
	if config.Digest {
		m.digest = &input.Digest{}
	}
	m.reader = job.Input.Format.NewReader(job.Input.Slots, job.Zone, m.digest, events.Sink{Event: m.event, Reject: m.reject, Block: func(n int) error {
		config.Progress(n)
		if err := cmp.Or(m.err, ctx.Err()); err != nil {
			return err
		}
		return m.flushIfFull()
	}})
	m.reader.Record.Memos, m.reader.Record.Lookups = make([]value.Memo, job.Memos), lookups
	if field, ok := job.Input.Format.Fields()[job.Input.Time]; ok {
		m.time = &m.reader.Record.Number[field.Slot]
	}
	for _, r := range job.Required {
		m.required = append(m.required, r.Row.Present())
	}
	for i := range job.Tables {
		spec := &job.Tables[i]
		t := table{where: bindCondition(spec.Where), window: value.Always, timed: spec.TimeKey >= 0 && (!spec.Raw || spec.Retain > 0)}
		if config.Windows != nil {
			t.window = config.Windows[i]
		}
		if spec.Raw {
			t.rows = newRowWriter(job, spec, placer, config.Tree, config.Mapper)
		} else {
			t.groups = newGrouper(spec)
		}
		m.tables = append(m.tables, t)
	}
	return m
}

// ReadRange maps the lines of a Range. A fault of the file's own is in the Report, and is no error.
func (m *Mapper) ReadRange(files *storage.FS, part input.Range) (Report, error) {
	m.begin(part.Path, true)
	end, err := m.reader.ReadRange(files, part)
	m.report.File, m.report.End = part.File, end
	if m.digest != nil {
		m.report.Sum = m.digest.Take()
	}
	err = cmp.Or(m.err, err)
	_, senseless := errors.AsType[*input.ContentError](err)
	if m.report.Straddled = errors.Is(err, events.ErrStraddled); m.report.Straddled {
		err = nil
	} else if senseless || m.err == nil && input.IsFileFault(err) {
		m.report.Fault, m.report.Changed, m.err, err = err.Error(), errors.Is(err, input.ErrChanged), nil, nil
	}
	return m.end(), err
}

// ReadStream maps lines that come from somewhere within the named file.
func (m *Mapper) ReadStream(stream io.Reader, path string) (Report, error) {
	m.begin(path, false)
	err := m.reader.ReadAll(stream)
	return m.end(), cmp.Or(m.err, err)
}

func (m *Mapper) begin(path string, offsets bool) {
	m.path, m.offsets, m.report = path, offsets, Report{Events: value.Window{From: math.MaxInt64, To: math.MinInt64}}
}

func (m *Mapper) end() Report {
	r := m.report
	r.Lines, r.Blank = m.reader.Lines, m.reader.Blank
	if r.Filtered = r.Lines - r.Accepted - r.Rejected; r.Events.Empty() {
		r.Events = value.Window{}
	}
	return r
}

func (m *Mapper) event(line []byte, offset int64) {
	record, at := m.reader.Record, *m.time
	record.Serial++
	m.report.Events = value.Window{From: min(m.report.Events.From, at), To: max(m.report.Events.To, at+1)}
	if (m.where == nil || m.where(record)) && (m.required == nil && at != value.Missing || m.admit(line, offset)) {
		var accepted, expired int64
		for i := range m.tables {
			var err error
			switch t := &m.tables[i]; {
			case t.where != nil && !t.where(record) || at >= t.window.To:
			case at < t.window.From:
				expired = 1
			case t.groups != nil:
				accepted, err = 1, t.groups.add(record)
			default:
				accepted, err = 1, t.rows.add(record)
			}
			if err != nil {
				m.err = cmp.Or(m.err, err)
			}
		}
		m.report.Accepted, m.report.Expired = m.report.Accepted+accepted, m.report.Expired+expired
	}
	if record.Err != nil {
		m.fail(offset)
	}
}

// admit leaves out a line that lacks a row in a lookup, or a time, that it needs.
func (m *Mapper) admit(line []byte, offset int64) bool {
	record := m.reader.Record
	for i, found := range m.required {
		if rule := &m.job.Required[i]; !found(record) {
			if rule.Reject {
				m.reject(line, offset, "the lookup "+rule.Name+" has no row for it")
			}
			return false
		}
	}
	if *m.time == value.Missing && slices.ContainsFunc(m.tables, func(t table) bool { return t.timed && (t.where == nil || t.where(record)) }) {
		m.reject(line, offset, "it has no "+m.job.Input.Time)
		return false
	}
	return true
}

// fail holds the file of a line for which an expression has no value, unless the fault is the machine's.
func (m *Mapper) fail(offset int64) {
	err := m.reader.Record.Err
	if _, system := errors.AsType[*fs.PathError](err); !system {
		err = &input.ContentError{Reason: fmt.Sprintf("at offset %d, %v", offset, err)}
	}
	m.err, m.reader.Record.Err = cmp.Or(m.err, err), nil
}

func (m *Mapper) reject(line []byte, offset int64, reason string) {
	m.report.Rejected++
	if len(m.report.Samples) < maxSamples {
		m.report.Samples = append(m.report.Samples, bytes.Clone(line[:min(len(line), maxSampleLen)]))
		m.report.Reason = cmp.Or(m.report.Reason, reason)
	}
	if !m.offsets {
		offset = -1
	}
	m.err = cmp.Or(m.err, m.config.Reject(output.Reject{File: m.path, Offset: offset, Reason: reason, Line: line}))
}

func (m *Mapper) flushIfFull() error {
	size := 0
	for _, t := range m.tables {
		if t.groups != nil {
			size += t.groups.groups.Size()
		}
	}
	if size < min(m.config.Memory, aggregate.MaxSize) {
		return nil
	}
	return m.flush()
}

// flush emits every group.
func (m *Mapper) flush() error {
	for i, t := range m.tables {
		if t.groups == nil {
			continue
		}
		err := t.groups.drain(m.reader.Record.Lookups, func(keys *value.Record, states []aggregate.State) error {
			key, unplaced := m.router.route(i, keys)
			encoded, err := m.codec.Encode(states)
			if unplaced != nil || err != nil {
				return cmp.Or(unplaced, err)
			}
			return m.config.Emit(key, encoded)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// close ends the files of the tables that skip the shuffle, and returns them.
func (m *Mapper) close() (parts []output.Part, err error) {
	for _, t := range m.tables {
		if t.rows != nil {
			written, failed := t.rows.finish()
			parts, err = append(parts, written...), cmp.Or(err, failed)
		}
	}
	return parts, err
}
