package command

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"logmill/internal/database"
	"logmill/internal/load"
)

// Query runs a read-only statement on every shard, or on the one that holds a key, and prints the rows in shard order.
// If a shard fails, the others' rows are still printed.
func (c *Command) Query(ctx context.Context, query string, key *string) error {
	if err := database.CheckQuery(query); err != nil {
		return err
	}
	shards, err := load.Open(c.job, c.files, load.ReadOnly)
	if err != nil {
		return err
	}
	if key != nil {
		number, err := c.shardOf(ctx, "", *key)
		if err == nil {
			err = shards.Choose([]int{number})
		}
		if err != nil {
			return err
		}
	}
	answers := make([]database.Answer, len(shards.Chosen))
	errs := shards.Each(ctx, func(i int, shard *load.Shard) (err error) {
		answers[i], err = shard.Query(ctx, c.job.ForShard(query, shard.Number))
		return err
	})
	var all database.Answer
	for i, answer := range answers {
		if errs[i] != nil {
			continue
		}
		if all.Columns == nil {
			all.Columns = distinct(append([]string{"shard"}, answer.Columns...))
		}
		if len(answer.Columns)+1 != len(all.Columns) {
			errs[i] = &load.ShardError{Shard: shards.Chosen[i], Err: errors.New("its columns differ from the other shards': name the ones you want")}
			continue
		}
		for _, row := range answer.Rows {
			all.Rows = append(all.Rows, append([]database.Cell{{Text: strconv.Itoa(shards.Chosen[i].Number), Number: true}}, row...))
		}
	}
	return errors.Join(append(errs, c.printAnswer(all))...)
}

// distinct numbers the repeats of a name, which a JSON object would lose.
func distinct(names []string) []string {
	for i, name := range names {
		for n := 2; slices.Contains(names[:i], names[i]); n++ {
			names[i] = name + "_" + strconv.Itoa(n)
		}
	}
	return names
}

func (c *Command) printAnswer(answer database.Answer) error {
	if answer.Columns == nil {
		return nil
	}
	if c.json {
		w := bufio.NewWriter(c.out)
		for _, row := range answer.Rows {
			if err := printJSON(w, object{answer.Columns, row}); err != nil {
				return err
			}
		}
		return w.Flush()
	}
	numeric, rows := make([]bool, len(answer.Columns)), make([][]string, len(answer.Rows))
	for r, row := range answer.Rows {
		for i, cell := range row {
			if numeric[i] = numeric[i] || cell.Number; cell.Null {
				cell.Text = "NULL"
			}
			rows[r] = append(rows[r], cell.Text)
		}
	}
	return printTable(c.out, answer.Columns, numeric, rows)
}

// An object is a row as JSON, with its columns in order and its numbers exact.
type object struct {
	names []string
	cells []database.Cell
}

func (o object) MarshalJSON() ([]byte, error) {
	text := bytes.NewBufferString("{")
	for i, cell := range o.cells {
		_ = printJSON(text, o.names[i])
		text.WriteByte(':')
		switch {
		case cell.Null:
			text.WriteString("null")
		case cell.Number && json.Valid([]byte(cell.Text)):
			text.WriteString(cell.Text)
		default:
			_ = printJSON(text, cell.Text)
		}
		text.WriteByte(',')
	}
	return append(text.Bytes()[:text.Len()-1], '}'), nil
}
