// Package partitioner decides where a row goes: to which database shard, and through which Hadoop reducer.
// An application can import it to find the shard that holds a key.
package partitioner

import (
	"hash/crc32"
	"strconv"
)

// A Key is the value that a shard function places.
type Key struct {
	// Text is the key as it stands in the table: numbers in decimal, times as 2026-12-01 09:00:00.
	Text []byte
	// Int is its value, if the column holds integers.
	Int int64
}

// TextKey returns the Key of a text column.
func TextKey(text string) Key { return Key{Text: []byte(text)} }

// IntKey returns the Key of an integer column.
func IntKey(n int64) Key { return Key{Text: strconv.AppendInt(nil, n, 10), Int: n} }

// A Function places a key on one of n shards, numbered from 0.
type Function func(key Key, n int) int

// CRC32 is MySQL's CRC32(key) % n.
func CRC32(key Key, n int) int {
	return int(crc32.ChecksumIEEE(key.Text) % uint32(n))
}

// Modulo is the remainder of an integer key, by floor: -7 goes to shard 3 of 10.
func Modulo(key Key, n int) int {
	return int((key.Int%int64(n) + int64(n)) % int64(n))
}
