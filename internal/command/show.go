package command

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"logmill/internal/console"
	"logmill/internal/load"
	"logmill/internal/task"
)

func printJSON[T any](w io.Writer, object T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// printTable prints rows under a header, with the columns that hold numbers flush right.
func printTable(w io.Writer, header []string, numeric []bool, rows [][]string) error {
	t := table.NewWriter()
	t.Style().Options, t.Style().Format.Header = table.Options{SeparateColumns: true, SeparateHeader: true}, text.FormatDefault
	t.SuppressTrailingSpaces()
	var columns []table.ColumnConfig
	for i, right := range numeric {
		if right {
			columns = append(columns, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	t.SetColumnConfigs(columns)
	t.AppendHeader(safeRow(header))
	for _, row := range rows {
		t.AppendRow(safeRow(row))
	}
	_, err := fmt.Fprintln(w, t.Render())
	return err
}

func safeRow(cells []string) table.Row {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = console.Safe(cell)
	}
	return row
}

// count returns a number with its noun.
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func describeCounts(c task.Counts) string {
	text := fmt.Sprintf("%s: %s accepted, %s filtered, %s rejected",
		count(c.Lines, "line"), humanize.Comma(c.Accepted), humanize.Comma(c.Filtered), humanize.Comma(c.Rejected))
	if c.Expired > 0 {
		text += "; " + humanize.Comma(c.Expired) + " came after their rows had expired"
	}
	return text
}

// logLoad sums up a load, and returns its rows.
func logLoad(results []load.Result) (rows int64) {
	var failed, expired, deleted int64
	for _, result := range results {
		expired, deleted = expired+result.Expired, deleted+result.Deleted
		if rows += result.Rows; result.Error != "" {
			failed++
		}
	}
	switch {
	case failed > 0:
		slog.Info(fmt.Sprintf("loaded %s; %d of %s failed, and will get the rest when this is run again", count(rows, "row"), failed, count(len(results), "shard")))
	case rows == 0:
		slog.Info("nothing to load: every shard is up to date")
	default:
		slog.Info(fmt.Sprintf("loaded %s into %s", count(rows, "row"), count(len(results), "shard")))
	}
	if expired+deleted > 0 {
		slog.Info(fmt.Sprintf("of rows past their table's `retain`, deleted %s and left out %s", humanize.Comma(deleted), humanize.Comma(expired)))
	}
	return rows
}
