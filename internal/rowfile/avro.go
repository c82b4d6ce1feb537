package rowfile

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

func readAvro(stream io.Reader, columns []Column, emit func(Block) error) error {
	reader, err := ocf.NewReader(stream)
	if err != nil {
		return fmt.Errorf("read it as Avro: %w", err)
	}
	defer reader.Close()
	fields := reader.Schema().Root().Fields
	// The library fills a struct faster than a map.
	names, members := make([]string, len(fields)), make([]reflect.StructField, len(fields))
	for i, field := range fields {
		names[i] = field.Name
		members[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: reflect.TypeFor[any](), Tag: reflect.StructTag(fmt.Sprintf("avro:%q", field.Name))}
	}
	places, err := matchFields(names, columns)
	if err != nil {
		return err
	}
	b := &recordBuilder{emit: emit, width: len(columns)}
	datum, values := reflect.New(reflect.StructOf(members)), make([]*any, len(fields))
	for i := range values {
		values[i] = datum.Elem().Field(i).Addr().Interface().(*any)
	}
	for {
		if err := reader.Decode(datum.Interface()); errors.Is(err, io.EOF) {
			return b.flush()
		} else if err != nil {
			return fmt.Errorf("record %d: its Avro data is cut short or damaged: %w", b.line+int64(b.pending)+1, err)
		}
		for _, place := range places {
			if !addAvro(b, *values[place], &fields[place].Type) {
				return nested(names[place])
			}
		}
		if err := b.endRecord(); err != nil {
			return err
		}
	}
}

// logicalType looks into a union with null.
func logicalType(node *avro.SchemaNode) string {
	for i := range node.Branches {
		if logical := node.Branches[i].LogicalType; logical != "" {
			return logical
		}
	}
	return node.LogicalType
}

func addAvro(b *recordBuilder, datum any, node *avro.SchemaNode) bool {
	switch v := datum.(type) {
	case nil:
		b.add(b.text, Absent)
	case string:
		b.add(append(b.text, v...), Plain)
	case []byte:
		b.add(append(b.text, v...), Bytes)
	case [16]byte:
		b.add(appendUUID(b.text, v[:]), Plain)
	case bool:
		b.add(strconv.AppendBool(b.text, v), Plain)
	case int32:
		b.add(strconv.AppendInt(b.text, int64(v), 10), Plain)
	case int64:
		b.add(strconv.AppendInt(b.text, v, 10), Long)
	case float32:
		b.add(strconv.AppendFloat(b.text, float64(v), 'f', -1, 32), Plain)
	case float64:
		b.add(strconv.AppendFloat(b.text, v, 'f', -1, 64), Plain)
	case *big.Rat:
		digits, _ := v.FloatPrec()
		b.add(append(b.text, v.FloatString(digits)...), Plain)
	case time.Duration:
		b.addClock(v)
	case time.Time:
		if logical := logicalType(node); logical == "date" {
			b.add(v.AppendFormat(b.text, time.DateOnly), Plain)
		} else {
			b.addTime(v, !strings.HasPrefix(logical, "local-"))
		}
	default:
		return false
	}
	return true
}
