package rowfile

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"logmill/internal/storage"
)

// read returns each record as its line and fields, or its fault.
func read(t *testing.T, format TextFormat, columns, content string) (records []string, err error) {
	in, file := &Input{FS: storage.New(t.Context()), Text: format}, storage.File{Path: filepath.Join(t.TempDir(), "part"), Size: int64(len(content))}
	if err := in.FS.WriteFile(file.Path, []byte(content)); err != nil {
		t.Fatal(err)
	}
	var wanted []Column
	for name := range strings.FieldsSeq(columns) {
		wanted = append(wanted, Column{Name: name, Nulls: []string{"null"}})
	}
	_, err = in.Read(file, wanted, func(block Block) error {
		return block(func(r *Record) error {
			text := fmt.Sprint(r.Line, ":", r.Fault)
			for i := 0; i < len(r.Fields) && r.Fault == nil; i++ {
				text = strings.TrimSuffix(text, "<nil>") + []string{"", "NULL", "bytes ", "long ", "instant "}[r.Fields[i].Form]
				if r.Fields[i].Form != Absent {
					text += string(r.Fields[i].Text)
				}
				text += "|"
			}
			records = append(records, text)
			return nil
		})
	})
	return records, err
}

var csv = TextFormat{Field: ",", Quote: `"`}

func TestText(t *testing.T) {
	for _, c := range []struct {
		format        TextFormat
		content, want string
	}{
		{csv, "\uFEFF\r\n\"ID\", Name\r\n1,a\r\n \r\n2,null\r", "3:1|a| 5:2|NULL|"},
		{csv, "1,\"a\"\"b\nc\"\n2,9\" nail", "1:1|a\"b\nc| 3:2|9\" nail|"},
		{csv, "1\n2\n", "1:1|NULL| 2:2|NULL|"},
		{csv, "1,a,,\n2,b,,x\n", "1:1|a| 2:it has 4 fields for 2 columns, and field 4 is \"x\": to drop the extra ones, add --columns id,name"},
		{csv, "1,a\n2,b,c\n3,\"c\"d\n4,\"e", "2:it has 3 fields, but line 1 has 2"},
		{csv, "1,a\n3,\"c\"d\n4,e\n5,\"f", "is not followed by a delimiter: double or escape a \" within text 3:4|e| 4:field 2: its quote is never closed"},
		{csv, `1,\N`, "--input-null-string"},
		{csv, "1\ta\n", `--input-fields-terminated-by '\t'`},
		{csv, "\"1\";\"a\"\n", `--input-fields-terminated-by ';'`},
		{csv, "name,id\na,1\n", "--columns name,id"},
		{csv, "\xff\xfe1\x00", "UTF-16"},
		{csv, "PAR1,Obj\n", "1:PAR1|Obj|"},
		{TextFormat{Field: "þ", Record: ";", Escape: `\`}, "1þÿ\\þ\x00;2þ\\;\\n;\n", "1:1|ÿþ\x00| 1:2|;n|"},
		{TextFormat{Field: "\t", Escape: `\`, MySQLEscapes: true}, "1\ta\\tb\\\nc\n2\t\\\\n", "1:1|a\tb\nc| 3:2|\\n|"},
	} {
		records, err := read(t, c.format, "id name", c.content)
		if got := fmt.Sprint(strings.Join(records, " "), err); !strings.Contains(got, c.want) {
			t.Errorf("%q\n got %q\nwant %q", c.content, got, c.want)
		}
	}
}

func TestRecordsAndLinesSurviveBeingCutIntoBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var content strings.Builder
	var want []string
	for line := 1; content.Len() < 20*blockSize; line++ {
		text := strings.Repeat([]string{"a", "\r\n", `"`, ",", "b\n"}[random.IntN(5)], random.IntN(4))
		if len(want) == 1000 {
			text = strings.Repeat("longer than a block\n", blockSize/8)
		}
		fmt.Fprintf(&content, `%d,"%s"%s`, line, strings.ReplaceAll(text, `"`, `""`), []string{"\n", "\r\n", "\r"}[random.IntN(3)])
		want = append(want, fmt.Sprintf("%d:%[1]d|%s|", line, text))
		line += strings.Count(text, "\n")
	}
	if got, err := read(t, csv, "id name", content.String()); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d records of %d, or they differ (%v)", len(got), len(want), err)
	}
}

var moment = time.Date(2031, 4, 9, 7, 5, 3, 123456000, time.UTC)

func TestAvro(t *testing.T) {
	schema, err := avro.Parse(`{"type": "record", "name": "r", "fields": [
		{"name": "Unit_Price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
		{"name": "n", "type": "long"}, {"name": "note", "type": ["null", "string"]}, {"name": "raw", "type": "bytes"},
		{"name": "day", "type": ["null", {"type": "int", "logicalType": "date"}]},
		{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
		{"name": "tags", "type": {"type": "array", "items": "int"}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, schema)
	if err != nil {
		t.Fatal(err)
	}
	for _, note := range []any{"null", nil} {
		err = errors.Join(err, w.Encode(map[string]any{
			"Unit_Price": big.NewRat(-1234, 100), "n": int64(7), "note": note, "raw": []byte("x"), "day": moment.Truncate(24 * time.Hour), "at": moment, "tags": []int32{1},
		}))
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	const rest = "-12.34|long 7|bytes x|2031-04-09|instant 2031-04-09T07:05:03.123456Z|"
	checkTyped(t, file.String(), "note unit-price n raw day at", "1:null|"+rest, "2:NULL|"+rest)
}

func TestParquet(t *testing.T) {
	type row struct {
		Tags   []int32          `parquet:"tags,list"`
		Price  int64            `parquet:"Unit_Price,decimal(2:18)"`
		Wide   [9]byte          `parquet:"wide,decimal(1:20)"`
		Note   *string          `parquet:"note,optional,snappy"`
		Big    uint64           `parquet:"big"`
		Day    int32            `parquet:"day,date"`
		At     time.Time        `parquet:"at,timestamp(microsecond)"`
		Legacy deprecated.Int96 `parquet:"legacy"`
	}
	first := row{[]int32{1, 2}, -1234, [9]byte(bytes.Repeat([]byte{0xFF}, 9)), new("null"), 1 << 63, 1, moment, deprecated.Int96{5, 0, 2_440_589}}
	second := first
	second.Note = nil
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{first, second}); err != nil {
		t.Fatal(err)
	}
	const rest = "-12.34|-0.1|9223372036854775808|1970-01-02|instant 2031-04-09T07:05:03.123456Z|instant 1970-01-02T00:00:00.000000005Z|"
	checkTyped(t, file.String(), "note unit-price wide big day at legacy", "1:null|"+rest, "2:NULL|"+rest)
}

func checkTyped(t *testing.T, file, columns string, want ...string) {
	if got, err := read(t, csv, columns, file); err != nil || !slices.Equal(got, want) {
		t.Errorf("\n got %q (%v)\nwant %q", got, err, want)
	}
	for columns, want := range map[string]string{"note other": "no field for the column other", "tags": "is nested"} {
		if _, err := read(t, csv, columns, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", columns, err)
		}
	}
	if _, err := read(t, csv, columns, file[:len(file)-10]); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("a cut file gives %v", err)
	}
}
