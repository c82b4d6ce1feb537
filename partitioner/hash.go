package partitioner

import (
	"crypto/md5"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"unicode/utf16"
)

// A Hash turns a key into a number.
type Hash string

// The hashes. Those that take text take an integer as its digits.
const (
	HashNone      Hash = ""          // the integer itself
	HashCRC32     Hash = "crc32"     // IEEE, unsigned
	HashMemcached Hash = "memcached" // bits 16 to 30 of that
	HashJava      Hash = "java"      // hashCode of a String or, for an integer, of a Long
	HashJavaInt   Hash = "java_int"  // of an Integer
	HashJavaText  Hash = "java_string"
	HashMD5       Hash = "md5"   // the whole digest, as an unsigned big-endian integer
	HashMD5Start  Hash = "md5_8" // its first eight hex digits
)

// of returns the hash or, where that is too large, its remainder by n.
func (h Hash) of(key Key, n int64) int64 {
	switch h {
	case HashCRC32:
		return int64(crc32.ChecksumIEEE(key.Text))
	case HashMemcached:
		return int64(crc32.ChecksumIEEE(key.Text) >> 16 & 0x7FFF)
	case HashJavaInt:
		return int64(int32(key.Int))
	case HashJava, HashJavaText:
		if h == HashJava && key.IsInt {
			return int64(int32(key.Int ^ key.Int>>32))
		}
		return int64(javaString(key.Text))
	case HashMD5:
		digest := md5.Sum(key.Text)
		return int64(bits.Rem64(binary.BigEndian.Uint64(digest[:]), binary.BigEndian.Uint64(digest[8:]), uint64(n)))
	case HashMD5Start:
		digest := md5.Sum(key.Text)
		return int64(binary.BigEndian.Uint32(digest[:]))
	}
	return key.Int
}

func javaString(text []byte) (h int32) {
	for _, r := range string(text) {
		if r > 0xFFFF {
			var first rune
			first, r = utf16.EncodeRune(r)
			h = 31*h + first
		}
		h = 31*h + r
	}
	return h
}

// A Placement brings a number down to below n.
type Placement string

// The placements. The remainders differ only for negative numbers.
const (
	Floor  Placement = "floor"  // floorMod(h, n)
	Abs    Placement = "abs"    // abs((long) h) % n
	Abs32  Placement = "abs32"  // abs((int) h) % n, which for the least int may be negative, and so no shard
	Mask   Placement = "mask"   // (h & 0x7fffffff) % n
	Reject Placement = "reject" // a negative number has no shard
	Jump   Placement = "jump"   // jump consistent hash
)

// of returns a negative number where there is no shard.
func (p Placement) of(h, n int64) int64 {
	switch p {
	case Abs:
		return max(h%n, -(h % n))
	case Abs32:
		return int64(max(int32(h), -int32(h))) % n
	case Mask:
		return h & 0x7FFFFFFF % n
	case Reject:
		if h < 0 {
			return -1
		}
	case Jump:
		bucket := int64(-1)
		for k, next := uint64(h), int64(0); next < n; {
			bucket, k = next, k*2862933555777941757+1
			next = int64(float64(bucket+1) * (1 << 31 / float64(k>>33+1)))
		}
		return bucket
	}
	return (h%n + n) % n
}
