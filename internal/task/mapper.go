package task

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"logmill/internal/aggregate"
	"logmill/internal/expr"
	"logmill/internal/input"
	"logmill/internal/jobspec"
	"logmill/internal/logformat"
	"logmill/internal/output"
	"logmill/internal/storage"
	"logmill/internal/value"
)

// MapConfig connects a Mapper to its engine.
type MapConfig struct {
	Reducers int
	// Memory is the size at which the groups are emitted and forgotten.
	Memory int
	// Windows, if set, gives for each table the times of the events that it takes.
	Windows []value.Window
	// Digest asks for the Sum of each Range.
	Digest bool
	// Emit takes a shuffle key and its states, which it must not keep.
	Emit   func(key, states []byte) error
	Reject func(output.Reject) error
	// Progress hears of each n bytes read.
	Progress func(n int)
}

// A Mapper parses lines and aggregates them. It belongs to one goroutine.
type Mapper struct {
	job    *jobspec.Job
	config MapConfig
	lines  input.Reader
	parser *logformat.Parser
	where  expr.ConditionFunc
	time   *int64 // in the parser's Record
	tables []*grouper
	router *router
	codec  *aggregate.Codec

	path    string
	offsets bool
	report  Report
	err     error // the first since the last block; checking each line would cost more
}

// NewMapper returns a Mapper that stops when ctx does.
func NewMapper(ctx context.Context, job *jobspec.Job, config MapConfig) *Mapper {
	m := &Mapper{
		job: job, config: config, parser: job.Input.Format.NewParser(job.Input.Slots, job.Zone),
		where: bindCondition(job.Where), time: new(int64), router: newRouter(job, config.Reducers), codec: aggregate.NewCodec(),
	}
	if field, ok := job.Input.Format.Fields()[job.Input.Time]; ok {
		m.time = &m.parser.Record.Number[field.Slot]
	}
	for i := range job.Tables {
		if m.tables = append(m.tables, newGrouper(&job.Tables[i])); config.Windows != nil {
			m.tables[i].window = config.Windows[i]
		}
	}
	m.lines.Line = m.line
	m.lines.Block = func(n int) error {
		config.Progress(n)
		if err := cmp.Or(m.err, ctx.Err()); err != nil {
			return err
		}
		return m.flushIfFull()
	}
	if config.Digest {
		m.lines.Digest = &input.Digest{}
	}
	return m
}

// ReadRange maps the lines of a Range. A fault of the file's own is in the Report, and is no error.
func (m *Mapper) ReadRange(files *storage.FS, part input.Range) (Report, error) {
	m.begin(part.Path, true)
	end, err := m.lines.ReadRange(files, part)
	m.report.File, m.report.End = part.File, end
	if m.lines.Digest != nil {
		m.report.Sum = m.lines.Digest.Take()
	}
	if m.err == nil && input.IsFileFault(err) {
		m.report.Fault, m.report.Changed, err = err.Error(), errors.Is(err, input.ErrChanged), nil
	}
	return m.end(), err
}

// ReadStream maps lines that come from somewhere within the named file.
func (m *Mapper) ReadStream(stream io.Reader, path string) (Report, error) {
	m.begin(path, false)
	err := m.lines.ReadAll(stream)
	return m.end(), err
}

func (m *Mapper) begin(path string, offsets bool) {
	m.path, m.offsets, m.report = path, offsets, Report{Events: value.Window{From: math.MaxInt64, To: math.MinInt64}}
}

func (m *Mapper) end() Report {
	r := m.report
	if r.Filtered = r.Lines - r.Accepted - r.Rejected; r.Events.Empty() {
		r.Events = value.Window{}
	}
	return r
}

func (m *Mapper) line(line []byte, offset int64) {
	m.report.Lines++
	if len(line) > input.MaxLine {
		m.reject(line[:maxSampleLen], offset, "the line is longer than 1 MiB; only its start is kept")
		return
	}
	if len(line) == 0 || line[0] <= '#' || line[0] == 0xEF {
		// Joining files leaves byte-order marks within them, and truncating one under its writer leaves NULs.
		line = bytes.TrimLeft(line, "\uFEFF\x00")
		if text := bytes.TrimSpace(line); len(text) == 0 || text[0] == '#' {
			m.report.Blank++
			return
		}
	}
	if !m.parser.Parse(line) {
		m.reject(line, offset, m.parser.Reason())
		return
	}
	record, at := &m.parser.Record, *m.time
	m.report.Events = value.Window{From: min(m.report.Events.From, at), To: max(m.report.Events.To, at+1)}
	if m.where != nil && !m.where(record) {
		return
	}
	var accepted, expired int64
	for _, table := range m.tables {
		switch {
		case table.where != nil && !table.where(record):
		case at < table.window.From:
			expired = 1
		case at < table.window.To:
			accepted = 1
			if err := table.add(record); err != nil {
				m.err = cmp.Or(m.err, err)
			}
		}
	}
	m.report.Accepted, m.report.Expired = m.report.Accepted+accepted, m.report.Expired+expired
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
	for _, table := range m.tables {
		size += table.groups.Size()
	}
	if size < min(m.config.Memory, aggregate.MaxSize) {
		return nil
	}
	return m.Flush()
}

// Flush emits every group. It must be called after the last line.
func (m *Mapper) Flush() error {
	for i, table := range m.tables {
		err := table.groups.Drain(func(key []byte, states []int64) error {
			encoded, err := m.codec.Encode(states)
			if err != nil {
				return err
			}
			return m.config.Emit(m.router.route(i, key), encoded)
		})
		if err != nil {
			return explainOverflow(table.table, err)
		}
	}
	return nil
}
