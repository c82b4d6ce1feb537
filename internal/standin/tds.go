package standin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf16"
)

// The types of packets, and the tokens, of MS-TDS.
const (
	packetBatch       = 0x01
	packetRPC         = 0x03
	packetReply       = 0x04
	packetAttention   = 0x06
	packetBulk        = 0x07
	packetTransaction = 0x0E
	packetPrelogin    = 0x12

	tokenColumns  = 0x81
	tokenError    = 0xAA
	tokenLoginAck = 0xAD
	tokenRow      = 0xD1
	tokenChange   = 0xE3
	tokenDone     = 0xFD

	doneError     = 0x02
	doneCount     = 0x10
	doneAttention = 0x20
)

var little = binary.LittleEndian

// A reader takes the parts of a message. It panics past the end.
type reader struct{ rest []byte }

func (r *reader) take(n int) []byte {
	part := r.rest[:n:len(r.rest)]
	r.rest = r.rest[n:]
	return part
}

// number reads an unsigned one of n bytes.
func (r *reader) number(n int) uint64 {
	var all [8]byte
	copy(all[:], r.take(n))
	return little.Uint64(all[:])
}

func (r *reader) name() string { return fromUTF16(r.take(2 * int(r.number(1)))) }

func fromUTF16(data []byte) string {
	units := make([]uint16, len(data)/2)
	if _, err := binary.Decode(data, little, units); err != nil || len(data)%2 != 0 {
		panic(fmt.Sprintf("%x is not UTF-16", data))
	}
	return string(utf16.Decode(units))
}

func toUTF16(text string) []byte {
	data, _ := binary.Append(nil, little, utf16.Encode([]rune(text)))
	return data
}

// A reply is a stream of tokens.
type reply struct{ bytes.Buffer }

func (r *reply) put(parts ...[]byte) { r.Write(bytes.Join(parts, nil)) }

func bytesOf(n, size int) []byte { return little.AppendUint64(nil, uint64(n))[:size] }

// counted returns text after its length, which takes size bytes.
func counted(text string, size int) []byte {
	data := toUTF16(text)
	return append(bytesOf(len(data)/2, size), data...)
}

// token writes one that starts with its length.
func (r *reply) token(token byte, parts ...[]byte) {
	body := bytes.Join(parts, nil)
	r.put([]byte{token}, bytesOf(len(body), 2), body)
}

func (r *reply) done(status, count int) {
	r.put([]byte{tokenDone}, bytesOf(status, 4), bytesOf(count, 8))
}

func (r *reply) fail(number int, message string) {
	const state, severity = 1, 16
	r.token(tokenError, bytesOf(number, 4), []byte{state, severity}, counted(fmt.Sprintf("%.2000s", message), 2), make([]byte, 6))
}

// The changes of the environment that start and end a transaction.
const (
	began      = 8
	committed  = 9
	rolledBack = 10
)

func (r *reply) transaction(change byte) {
	id := append([]byte{8}, bytesOf(1, 8)...)
	if change == began {
		r.token(tokenChange, []byte{change}, id, []byte{0})
	} else {
		r.token(tokenChange, []byte{change, 0}, id)
	}
}

type login struct{ user, password, database, packetSize string }

func readLogin(message []byte) login {
	field := func(at int) []byte {
		return bytes.Clone(message[little.Uint16(message[at:]):][:2*little.Uint16(message[at+2:])])
	}
	password := field(44)
	for i, c := range password {
		c ^= 0xA5
		password[i] = c<<4 | c>>4
	}
	return login{fromUTF16(field(40)), fromUTF16(password), fromUTF16(field(68)), fmt.Sprint(little.Uint32(message[8:]))}
}

func (r *reply) welcome(l login) {
	const packetSize = 4
	r.token(tokenLoginAck, []byte{1, 0x74, 0, 0, 4}, counted("stand-in", 1), make([]byte, 4))
	r.token(tokenChange, []byte{packetSize}, counted(l.packetSize, 1), counted("4096", 1))
	r.done(0, 0)
}

// readCall reads a call of sp_executesql.
func readCall(r *reader) (statement string, arguments []cell) {
	const executeSQL = 10<<16 | 0xFFFF
	if r.number(4) != executeSQL {
		panic("only sp_executesql can be called")
	}
	for r.take(2); len(r.rest) > 0; {
		r.name()
		r.take(1)
		arguments = append(arguments, readType(r).read(r))
	}
	return arguments[0].data, arguments[2:]
}

// readBulk reads the rows of a bulk copy.
func readBulk(r *reader) (names []string, rows [][]cell) {
	if r.number(1) != tokenColumns {
		panic("a bulk copy must start with its columns")
	}
	types := make([]wireType, r.number(2))
	for i := range types {
		r.take(6) // its user type and flags
		types[i], names = readType(r), append(names, r.name())
	}
	for r.rest[0] == tokenRow {
		r.take(1)
		row := make([]cell, len(types))
		for i, t := range types {
			row[i] = t.read(r)
		}
		rows = append(rows, row)
	}
	if len(r.rest) != 13 || r.rest[0] != tokenDone {
		panic("the rows of a bulk copy are out of step")
	}
	return names, rows
}

// columns writes the metadata of a result.
func (r *reply) columns(names []cell, types []wireType) {
	r.put([]byte{tokenColumns}, bytesOf(len(names), 2))
	for i, t := range types {
		nullable := 1
		if fixedSizes[t.id] > 0 {
			nullable = 0
		}
		r.put(bytesOf(0, 4), bytesOf(nullable, 2), t.info(), counted(fmt.Sprintf("%.128s", names[i].data), 1))
	}
}

// result writes every value as text or as bytes, which database/sql converts.
func (r *reply) result(of result) {
	types := make([]wireType, len(of.names))
	for i, typ := range of.types {
		if types[i] = (wireType{id: typeNVarChar, size: unlimited}); bytes.HasPrefix([]byte(typ.data), []byte("BINARY")) {
			types[i].id = typeVarBinary
		}
	}
	r.columns(of.names, types)
	for _, row := range of.rows {
		r.WriteByte(tokenRow)
		for _, c := range row {
			data := []byte(c.data)
			if c.form == text {
				data = toUTF16(c.data)
			}
			switch {
			case c.form == null:
				r.put(bytesOf(-1, 8))
			case len(data) == 0:
				r.put(bytesOf(0, 8), bytesOf(0, 4))
			default:
				r.put(bytesOf(len(data), 8), bytesOf(len(data), 4), data, bytesOf(0, 4))
			}
		}
	}
}
