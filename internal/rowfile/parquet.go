package rowfile

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"logmill/internal/storage"
	"logmill/internal/value"
)

func readParquet(file storage.File, indirect bool, stream io.Reader, columns []Column, emit func(Block) error) error {
	local, size, err := randomAccess(file, indirect, stream)
	if err != nil {
		return err
	}
	defer local.Close()
	opened, err := parquet.OpenFile(local, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return fmt.Errorf("its Parquet data is cut short or damaged: %w", err)
	}
	var names []string
	for _, field := range opened.Schema().Fields() {
		names = append(names, field.Name())
	}
	places, err := matchFields(names, columns)
	if err != nil {
		return err
	}
	leaves := make([]parquet.LeafColumn, len(columns))
	for i, place := range places {
		var ok bool
		if leaves[i], ok = opened.Schema().Lookup(names[place]); !ok || !leaves[i].Node.Leaf() || leaves[i].MaxRepetitionLevel > 0 {
			return nested(names[place])
		}
	}
	b := &recordBuilder{emit: emit, width: len(columns)}
	for _, group := range opened.RowGroups() {
		if err := readRowGroup(b, group, leaves); err != nil {
			return err
		}
	}
	return b.flush()
}

// randomAccess opens a local file, and copies any other to the local disk: Parquet is read from its end.
func randomAccess(file storage.File, indirect bool, stream io.Reader) (*os.File, int64, error) {
	if storage.IsLocal(file.Path) && !indirect {
		local, err := os.Open(file.Path)
		return local, file.Size, err
	}
	local, err := storage.NewScratchFile()
	if err != nil {
		return nil, 0, err
	}
	size, err := io.Copy(local, stream)
	if err != nil {
		return nil, 0, errors.Join(err, local.Close())
	}
	return local, size, nil
}

func readRowGroup(b *recordBuilder, group parquet.RowGroup, leaves []parquet.LeafColumn) error {
	reader := group.Rows()
	defer reader.Close()
	rows, byColumn := make([]parquet.Row, 128), make([]parquet.Value, len(group.ColumnChunks()))
	adders := make([]func(*recordBuilder, parquet.Value), len(leaves))
	for i, leaf := range leaves {
		adders[i] = parquetAdder(leaf.Node.Type())
	}
	for {
		n, readErr := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			for _, v := range row {
				byColumn[v.Column()] = v
			}
			for i, leaf := range leaves {
				if v := byColumn[leaf.ColumnIndex]; v.IsNull() {
					b.add(b.text, Absent)
				} else {
					adders[i](b, v)
				}
			}
			if err := b.endRecord(); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return fmt.Errorf("its Parquet data is damaged: %w", readErr)
		}
	}
}

// parquetAdder returns the function that adds a present value of a type.
func parquetAdder(typ parquet.Type) func(*recordBuilder, parquet.Value) {
	var logical format.LogicalTypeValue
	if annotated := typ.LogicalType(); annotated != nil {
		logical = annotated.Value
	}
	switch t := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return func(b *recordBuilder, v parquet.Value) { b.add(append(b.text, v.ByteArray()...), Plain) }
	case *format.UUIDType:
		return func(b *recordBuilder, v parquet.Value) { b.add(appendUUID(b.text, v.ByteArray()), Plain) }
	case *format.DateType:
		return func(b *recordBuilder, v parquet.Value) {
			b.add(value.Type{Kind: value.Date}.AppendNumber(b.text, int64(v.Int32())), Plain)
		}
	case *format.TimeType:
		return func(b *recordBuilder, v parquet.Value) {
			b.addClock(time.Duration(integer(v)) * t.Unit.Value.Duration())
		}
	case *format.TimestampType:
		unit := t.Unit.Value.Duration()
		perSecond := int64(time.Second / unit)
		return func(b *recordBuilder, v parquet.Value) {
			b.addTime(time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*int64(unit)), t.IsAdjustedToUTC)
		}
	case *format.DecimalType:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
		return func(b *recordBuilder, v parquet.Value) {
			b.add(append(b.text, new(big.Rat).SetFrac(unscaled(v), unit).FloatString(int(t.Scale))...), Plain)
		}
	case *format.IntType:
		if !t.IsSigned {
			mask := uint64(1)<<t.BitWidth - 1
			return func(b *recordBuilder, v parquet.Value) {
				b.add(strconv.AppendUint(b.text, uint64(integer(v))&mask, 10), Plain)
			}
		}
	}
	return addPhysical
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// unscaled reads an integer, or bytes in two's complement.
func unscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return big.NewInt(integer(v))
	}
	data := v.ByteArray()
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

func addPhysical(b *recordBuilder, v parquet.Value) {
	switch v.Kind() {
	case parquet.Boolean:
		b.add(strconv.AppendBool(b.text, v.Boolean()), Plain)
	case parquet.Int32:
		b.add(strconv.AppendInt(b.text, int64(v.Int32()), 10), Plain)
	case parquet.Int64:
		b.add(strconv.AppendInt(b.text, v.Int64(), 10), Long)
	case parquet.Int96: // a time, as Hive and Spark write it: nanoseconds, then the Julian day
		const julianDayOf1970 = 2_440_588
		words := v.Int96()
		b.addTime(time.Unix((int64(words[2])-julianDayOf1970)*value.SecondsPerDay, int64(words[1])<<32|int64(words[0])), true)
	case parquet.Float:
		b.add(strconv.AppendFloat(b.text, float64(v.Float()), 'f', -1, 32), Plain)
	case parquet.Double:
		b.add(strconv.AppendFloat(b.text, v.Double(), 'f', -1, 64), Plain)
	default:
		b.add(append(b.text, v.ByteArray()...), Bytes)
	}
}
