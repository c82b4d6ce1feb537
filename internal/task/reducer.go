package task

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"logmill/internal/aggregate"
	"logmill/internal/frame"
	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/rowfile"
	"logmill/internal/storage"
	"logmill/internal/value"
	"logmill/partitioner"
)

// ReduceConfig connects a reducer to its engine.
type ReduceConfig struct {
	Reducer, Reducers int
	Tree              *storage.Tree
	// Progress hears of each n pairs read. Its error stops the reducer.
	Progress func(n int) error
}

const progressEvery = 1 << 14

var errShuffle = errors.New("run the job with the options that `logmill hadoop-command` prints, and the same job file for mapper and reducer")

// Reduce merges the states of equal keys, which must come in order, and writes a row for each key.
func Reduce(job *jobspec.Job, pairs frame.Source, config ReduceConfig) ([]output.Part, error) {
	r := &reducer{
		job: job, prefix: partitioner.Prefix(config.Reducer, config.Reducers),
		codec: aggregate.NewCodec(), out: output.NewPartWriter(config.Tree, config.Reducer),
	}
	err := r.run(pairs, config.Progress)
	parts, closing := r.out.Finish()
	return parts, cmp.Or(err, closing)
}

type reducer struct {
	job    *jobspec.Job
	prefix [partitioner.PrefixLen]byte
	codec  *aggregate.Codec
	out    *output.PartWriter

	table   *jobspec.Table
	ops     []aggregate.Op
	printed []printed // for each key column
	key     []byte    // of the current group
	states  []int64
}

// printed remembers the text of a number, which sorted rows repeat.
type printed struct {
	number int64
	text   []byte
}

func (r *reducer) run(pairs frame.Source, progress func(int) error) error {
	for n := 1; ; n++ {
		key, states, err := pairs.Next()
		if err != nil {
			if errors.Is(err, io.EOF) {
				return r.writeRow()
			}
			return fmt.Errorf("read the shuffle: %w", err)
		}
		if order := bytes.Compare(key, r.key); order < 0 {
			return fmt.Errorf("the keys are not sorted: %w", errShuffle)
		} else if order > 0 || r.table == nil {
			if err := r.nextGroup(key); err != nil {
				return err
			}
		}
		if err := r.codec.Merge(r.states, r.ops, states); err != nil {
			return explainOverflow(r.table, err)
		}
		if n%progressEvery == 0 {
			if err := progress(progressEvery); err != nil {
				return err
			}
		}
	}
}

func (r *reducer) nextGroup(key []byte) error {
	if err := r.writeRow(); err != nil {
		return err
	}
	if len(key) < columnsAt || r.table == nil || [columnsAt]byte(key) != [columnsAt]byte(r.key) {
		if err := r.nextPart(key); err != nil {
			return err
		}
	}
	r.key = append(r.key[:0], key...)
	for i, op := range r.ops {
		r.states[i] = op.Empty()
	}
	return nil
}

func (r *reducer) nextPart(key []byte) error {
	// Hadoop raises no error if the partitioner was forgotten.
	if len(key) < columnsAt || [partitioner.PrefixLen]byte(key) != r.prefix {
		return fmt.Errorf("a key came to the wrong reducer: %w", errShuffle)
	}
	table, shard := int(key[tableAt]), int(binary.BigEndian.Uint16(key[shardAt:]))
	if table >= len(r.job.Tables) || shard >= r.job.Shards.Count() {
		return fmt.Errorf("a key names a table or shard that the job lacks: %w", errShuffle)
	}
	r.table = &r.job.Tables[table]
	r.ops, r.printed, r.states = r.table.Ops(), make([]printed, len(r.table.Keys)), make([]int64, len(r.table.Measures))
	return r.out.Start(r.table.Name, shard)
}

func (r *reducer) writeRow() error {
	if r.table == nil {
		return nil
	}
	row, ok := r.appendKeys(r.out.Row)
	if !ok {
		return fmt.Errorf("a key does not have the columns of %s: %w", r.table.Name, errShuffle)
	}
	for i, state := range r.states {
		if state == value.Missing {
			row = append(row, rowfile.Null...)
		} else {
			row = r.table.Measures[i].Type.AppendNumber(row, state)
		}
		row = append(row, '\t')
	}
	row[len(row)-1] = '\n'
	r.out.Row = row
	return r.out.EndRow()
}

func (r *reducer) appendKeys(row []byte) ([]byte, bool) {
	columns := r.key[columnsAt:]
	for i := range r.table.Keys {
		typ := r.table.Keys[i].Type
		if typ.Kind == value.Text {
			text, rest, ok := cutText(columns)
			if !ok {
				return nil, false
			}
			row, columns = append(rowfile.AppendEscaped(row, text), '\t'), rest
			continue
		}
		if len(columns) < 8 {
			return nil, false
		}
		last := &r.printed[i]
		if n := value.Ordered(columns); n != last.number || last.text == nil {
			last.number, last.text = n, append(typ.AppendNumber(last.text[:0], n), '\t')
		}
		row, columns = append(row, last.text...), columns[8:]
	}
	return row, len(columns) == 0
}
