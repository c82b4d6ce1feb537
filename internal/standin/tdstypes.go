package standin

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"golang.org/x/text/encoding/charmap"
)

// The data types of MS-TDS. Those that end in N can be NULL.
const (
	typeImage, typeText, typeNText                                      = 0x22, 0x23, 0x63
	typeGUID, typeIntN, typeBitN, typeFloatN, typeMoneyN, typeDateTimeN = 0x24, 0x26, 0x68, 0x6D, 0x6E, 0x6F
	typeDate, typeTime, typeDateTime2, typeDateTimeOffset               = 0x28, 0x29, 0x2A, 0x2B
	typeInt1, typeInt2, typeInt4, typeInt8                              = 0x30, 0x34, 0x38, 0x7F
	typeBit, typeFloat4, typeFloat8                                     = 0x32, 0x3B, 0x3E
	typeVariant, typeDecimal, typeNumeric, typeXML                      = 0x62, 0x6A, 0x6C, 0xF1
	typeVarBinary, typeBinary                                           = 0xA5, 0xAD
	typeVarChar, typeChar, typeNVarChar, typeNChar                      = 0xA7, 0xAF, 0xE7, 0xEF
)

// unlimited is the size of a max type, whose values come in chunks.
const unlimited = 0xFFFF

var (
	fixedSizes = map[byte]int{typeInt1: 1, typeInt2: 2, typeInt4: 4, typeInt8: 8, typeBit: 1, typeFloat4: 4, typeFloat8: 8}
	latin1     = []byte{0x09, 0x04, 0xD0, 0x00, 0x34} // a collation with code page 1252
)

// A wireType is a TYPE_INFO.
type wireType struct {
	id                     byte
	size, precision, scale int
}

var typeIDs = map[string][2]byte{ // where it takes NULL, and where it does not if that differs
	"tinyint": {typeIntN, typeInt1}, "smallint": {typeIntN, typeInt2}, "int": {typeIntN, typeInt4}, "bigint": {typeIntN, typeInt8},
	"bit": {typeBitN, typeBit}, "real": {typeFloatN, typeFloat4}, "float": {typeFloatN, typeFloat8},
	"decimal": {typeDecimal}, "numeric": {typeNumeric}, "money": {typeMoneyN}, "smallmoney": {typeMoneyN},
	"date": {typeDate}, "time": {typeTime}, "datetime2": {typeDateTime2}, "datetimeoffset": {typeDateTimeOffset},
	"datetime": {typeDateTimeN}, "smalldatetime": {typeDateTimeN}, "uniqueidentifier": {typeGUID},
	"char": {typeChar}, "varchar": {typeVarChar}, "nchar": {typeNChar}, "nvarchar": {typeNVarChar}, "binary": {typeBinary}, "varbinary": {typeVarBinary},
	"text": {typeText}, "ntext": {typeNText}, "image": {typeImage}, "xml": {typeXML}, "sql_variant": {typeVariant},
}

func (t wireType) info() []byte {
	info := []byte{t.id}
	switch t.id {
	case typeGUID, typeIntN, typeBitN, typeFloatN, typeMoneyN, typeDateTimeN:
		return append(info, byte(t.size))
	case typeDecimal, typeNumeric:
		return append(info, byte(t.size), byte(t.precision), byte(t.scale))
	case typeTime, typeDateTime2, typeDateTimeOffset:
		return append(info, byte(t.scale))
	case typeBinary, typeVarBinary:
		return append(info, bytesOf(t.size, 2)...)
	case typeChar, typeVarChar, typeNChar, typeNVarChar:
		return slices.Concat(info, bytesOf(t.size, 2), latin1)
	case typeText, typeNText: // the last byte counts the parts of a table's name
		return slices.Concat(info, bytesOf(math.MaxInt32, 4), latin1, []byte{0})
	case typeImage:
		return slices.Concat(info, bytesOf(math.MaxInt32, 4), []byte{0})
	case typeVariant:
		return append(info, bytesOf(8009, 4)...)
	case typeXML:
		return append(info, 0)
	}
	return info
}

func readType(r *reader) wireType {
	t := wireType{id: byte(r.number(1))}
	switch t.id {
	case typeDate:
	case typeGUID, typeIntN, typeBitN, typeFloatN, typeMoneyN, typeDateTimeN:
		t.size = int(r.number(1))
	case typeDecimal, typeNumeric:
		t.size, t.precision, t.scale = int(r.number(1)), int(r.number(1)), int(r.number(1))
	case typeTime, typeDateTime2, typeDateTimeOffset:
		t.scale = int(r.number(1))
	case typeBinary, typeVarBinary:
		t.size = int(r.number(2))
	case typeChar, typeVarChar, typeNChar, typeNVarChar:
		t.size = int(r.number(2))
		r.take(len(latin1))
	default:
		if t.size = fixedSizes[t.id]; t.size == 0 {
			panic(fmt.Sprintf("values of type %#x are not decoded", t.id))
		}
	}
	return t
}

// data returns the bytes of a value, or nil for NULL.
func (t wireType) data(r *reader) []byte {
	switch {
	case fixedSizes[t.id] > 0:
		return r.take(t.size)
	case t.id < typeVarBinary:
		if size := int(r.number(1)); size > 0 {
			return r.take(size)
		}
	case t.size != unlimited:
		if size := int(r.number(2)); size > t.size && size != unlimited {
			panic(fmt.Sprintf("a value of %d bytes came for a column of %d", size, t.size))
		} else if size != unlimited {
			return r.take(size)
		}
	case r.number(8) != math.MaxUint64:
		data := []byte{}
		for size := r.number(4); size > 0; size = r.number(4) {
			data = append(data, r.take(int(size))...)
		}
		return data
	}
	return nil
}

// read decodes a value, as the specification lays it out.
func (t wireType) read(r *reader) cell {
	data := t.data(r)
	if data == nil {
		return cell{}
	}
	v := &reader{data}
	switch t.id {
	case typeBinary, typeVarBinary:
		return cell{binaryData, string(data)}
	case typeNChar, typeNVarChar:
		return textCell(fromUTF16(data))
	case typeChar, typeVarChar:
		decoded, _ := charmap.Windows1252.NewDecoder().Bytes(data)
		return textCell(string(decoded))
	case typeGUID:
		return textCell(fmt.Sprintf("%08x-%04x-%04x-%x-%x", v.number(4), v.number(2), v.number(2), v.take(2), v.take(6)))
	case typeFloat4, typeFloat8, typeFloatN:
		if len(data) == 4 {
			return textCell(fmt.Sprint(math.Float32frombits(little.Uint32(data))))
		}
		return textCell(fmt.Sprint(math.Float64frombits(little.Uint64(data))))
	case typeDecimal, typeNumeric:
		magnitude := slices.Clone(data[1:])
		slices.Reverse(magnitude)
		return scaled(new(big.Int).Mul(new(big.Int).SetBytes(magnitude), big.NewInt(2*int64(data[0])-1)), t.scale)
	case typeMoneyN:
		n := int64(int32(v.number(4)))
		if len(data) == 8 {
			n = n<<32 | int64(v.number(4))
		}
		return scaled(big.NewInt(n), 4)
	case typeDate, typeTime, typeDateTime2, typeDateTimeOffset, typeDateTimeN:
		return textCell(t.readTime(v))
	}
	if spare := 64 - 8*len(data); len(data) > 1 { // only the smallest integer is unsigned
		return textCell(strconv.FormatInt(int64(v.number(len(data))<<spare)>>spare, 10))
	}
	return textCell(fmt.Sprint(data[0]))
}

func scaled(n *big.Int, scale int) cell {
	return textCell(new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale))
}

func (t wireType) readTime(v *reader) string {
	const layout = time.DateTime + ".999999999"
	day := func(year, days int) time.Time { return time.Date(year, 1, 1+days, 0, 0, 0, 0, time.UTC) }
	switch {
	case t.id == typeDate:
		return day(1, int(v.number(3))).Format(time.DateOnly)
	case t.id == typeDateTimeN && len(v.rest) == 4:
		return day(1900, int(v.number(2))).Add(time.Duration(v.number(2)) * time.Minute).Format(layout)
	case t.id == typeDateTimeN:
		return day(1900, int(int32(v.number(4)))).Add(time.Duration(v.number(4)) * time.Second / 300).Format(layout)
	}
	clock := time.Duration(v.number([]int{3, 3, 3, 4, 4, 5, 5, 5}[t.scale]))
	for range 9 - t.scale {
		clock *= 10
	}
	if t.id == typeTime {
		return day(1, 0).Add(clock).Format(time.TimeOnly + ".999999999")
	}
	at := day(1, int(v.number(3))).Add(clock)
	if t.id == typeDateTime2 {
		return at.Format(layout)
	}
	return at.In(time.FixedZone("", 60*int(int16(v.number(2))))).Format(layout + "-07:00")
}
