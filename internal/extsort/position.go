package extsort

import "encoding/binary"

// A Position is a source's number and a line of it. At the end of a key, it keeps pairs that tie in the order of their sources.
type Position uint64

const (
	positionLen = 8
	lineBits    = 40
)

// PositionOf returns that of a line.
func PositionOf(source int, line int64) Position { return Position(source)<<lineBits | Position(line) }

// Source returns the source's number.
func (p Position) Source() int { return int(p >> lineBits) }

// Line returns the line's.
func (p Position) Line() int64 { return int64(p & (1<<lineBits - 1)) }

// Append ends a key with the Position.
func (p Position) Append(key []byte) []byte { return binary.BigEndian.AppendUint64(key, uint64(p)) }

// PositionIn returns the Position that ends a key.
func PositionIn(key []byte) Position {
	return Position(binary.BigEndian.Uint64(key[len(key)-positionLen:]))
}

// Stem returns a key without its Position.
func Stem(key []byte) []byte { return key[:len(key)-positionLen] }
