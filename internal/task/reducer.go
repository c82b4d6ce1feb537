package task

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"

	"logmill/internal/aggregate"
	"logmill/internal/frame"
	"logmill/internal/jobspec"
	"logmill/internal/lookup"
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
	Lookups           lookup.Tables
	// Progress hears of each n pairs read. Its error stops the reducer.
	Progress func(n int) error
}

const progressEvery = 1 << 14

var errShuffle = errors.New("run the job with the options that `logmill hadoop-command` prints, and the same job file for mapper and reducer")

// Reduce merges the states of equal keys, which must come in order, and writes a row for each key.
func Reduce(job *jobspec.Job, pairs frame.Source, config ReduceConfig) ([]output.Part, error) {
	r := &reducer{
		job: job, prefix: partitioner.Prefix(config.Reducer, config.Reducers),
		codec: aggregate.NewCodec(), lookups: config.Lookups.Finders(),
	}
	for i, dir := range []string{"", output.InsertDir, output.UpdateDir} {
		r.outs[i] = output.NewPartWriter(config.Tree, path.Join(dir, fmt.Sprintf("part-r-%05d", config.Reducer)), 1)
	}
	err := r.run(pairs, config.Progress)
	parts, closing := r.finish()
	return parts, cmp.Or(err, closing)
}

type reducer struct {
	job     *jobspec.Job
	prefix  [partitioner.PrefixLen]byte
	codec   *aggregate.Codec
	lookups []value.Finder
	// outs take all rows, or those to insert and those to update.
	outs [3]*output.PartWriter

	table   *jobspec.Table
	ops     []aggregate.Op
	printed []printed // for each key column
	key     []byte    // of the current group
	states  []aggregate.State
	shard   int
	// widths gives the number of states of each measure.
	widths []int
}

// printed remembers the text of a number, which sorted rows repeat.
type printed struct {
	number int64
	text   []byte
}

func (p *printed) append(dst []byte, typ value.Type, n int64) []byte {
	if n != p.number || p.text == nil {
		p.number, p.text = n, typ.AppendNumber(p.text[:0], n)
	}
	return append(dst, p.text...)
}

// finish ends the open parts, and returns all that have been written.
func (r *reducer) finish() (parts []output.Part, err error) {
	for _, out := range r.outs {
		written, failed := out.Finish()
		parts, err = append(parts, written...), cmp.Or(err, failed)
	}
	return parts, err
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
	aggregate.Reset(r.states, r.ops)
	return nil
}

func (r *reducer) nextPart(key []byte) error {
	// Hadoop raises no error if the partitioner was forgotten.
	if len(key) < columnsAt || [partitioner.PrefixLen]byte(key) != r.prefix {
		return fmt.Errorf("a key came to the wrong reducer: %w", errShuffle)
	}
	table, shard := int(key[tableAt]), int(binary.BigEndian.Uint16(key[shardAt:]))
	if table >= len(r.job.Tables) || r.job.Tables[table].Raw || shard >= r.job.Shards.Count() {
		return fmt.Errorf("a key names a table or shard that the job lacks: %w", errShuffle)
	}
	r.table, r.shard = &r.job.Tables[table], shard
	r.ops, r.printed, r.widths = r.table.Ops(), make([]printed, len(r.table.Keys)), r.widths[:0]
	r.states = make([]aggregate.State, len(r.ops))
	for _, m := range r.table.Measures {
		r.widths = append(r.widths, len(m.Ops()))
	}
	for _, out := range r.outs {
		if _, err := out.Finish(); err != nil {
			return err
		}
	}
	return nil
}

// writerFor returns the writer of the current group.
func (r *reducer) writerFor() (*output.PartWriter, error) {
	out := r.outs[0]
	if r.table.Existing >= 0 {
		row, err := r.lookups[r.table.Existing].Find(r.key[columnsAt:])
		if out = r.outs[1+min(len(row), 1)]; err != nil {
			return nil, err
		}
	}
	if out.Started() {
		return out, nil
	}
	return out, out.Start(r.table.Name, r.shard)
}

func (r *reducer) writeRow() error {
	if r.table == nil {
		return nil
	}
	out, err := r.writerFor()
	if err != nil {
		return err
	}
	row, ok := r.appendKeys(out.Row)
	if !ok {
		return fmt.Errorf("a key does not have the columns of %s: %w", r.table.Name, errShuffle)
	}
	states := r.states
	for i, width := range r.widths {
		row, states = append(r.table.Measures[i].AppendValue(row, states[:width], rowfile.Null), '\t'), states[width:]
	}
	states = r.states
	for i, width := range r.widths {
		if r.table.Measures[i].Stateful() {
			if row, err = r.codec.AppendStored(row, states[:width]); err != nil {
				return err
			}
			row = append(row, '\t')
		}
		states = states[width:]
	}
	row[len(row)-1] = '\n'
	out.Row = row
	return out.EndRow()
}

func (r *reducer) appendText(row, text []byte) []byte {
	if r.table.Existing < 0 {
		return rowfile.AppendEscaped(row, text)
	}
	for _, c := range text {
		if c == '\t' || c == '\\' {
			row = append(row, '\\')
		}
		row = append(row, c)
	}
	return row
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
			row, columns = append(r.appendText(row, text), '\t'), rest
			continue
		}
		if len(columns) < 8 {
			return nil, false
		}
		row, columns = append(r.printed[i].append(row, typ, value.Ordered(columns)), '\t'), columns[8:]
	}
	return row, len(columns) == 0
}
