// Package task holds the map and reduce loops that both engines run.
//
// A shuffle key is the routing prefix, the table (1 byte), the shard (2 bytes), then the key columns:
// text ends in a NUL, which keys never hold, and numbers take 8 ordered bytes. Sorted as bytes, a reducer's
// keys therefore come one output file at a time, each in the order of its columns.
package task

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"logmill/internal/jobspec"
	"logmill/internal/value"
	"logmill/partitioner"
)

const (
	tableAt   = partitioner.PrefixLen
	shardAt   = tableAt + 1
	columnsAt = shardAt + 2
)

// A router turns the keys of a mapper's groups into shuffle keys.
type router struct {
	job      *jobspec.Job
	prefixes [][partitioner.PrefixLen]byte
	key      []byte
	placer   *jobspec.Placer
}

func newRouter(job *jobspec.Job, placer *jobspec.Placer, reducers int) *router {
	r := &router{job: job, placer: placer, key: make([]byte, columnsAt)}
	for reducer := range reducers {
		r.prefixes = append(r.prefixes, partitioner.Prefix(reducer, reducers))
	}
	return r
}

// route returns a shuffle key that is valid until the next call.
func (r *router) route(table int, keys *value.Record) (_ []byte, err error) {
	t := &r.job.Tables[table]
	key, shard := r.key[:columnsAt], 0
	for i := range t.Keys {
		typ := t.Keys[i].Type
		if typ.Kind == value.Text {
			start := len(key)
			key = t.AppendKeyText(key, keys.Text[i], typ.Width)
			if i == t.ShardKey {
				shard, err = r.placer.PlaceText(key[start:])
			}
			key = append(key, 0)
			continue
		}
		n := typ.KeyNumber(keys.Number[i])
		key = value.AppendOrdered(key, n)
		if i == t.ShardKey {
			shard, err = r.placer.PlaceNumber(typ, n)
		}
	}
	key[tableAt] = byte(table)
	binary.BigEndian.PutUint16(key[shardAt:], uint16(shard))
	// The whole key chooses the reducer, so a busy shard spreads over all of them.
	*(*[partitioner.PrefixLen]byte)(key) = r.prefixes[xxh3.Hash(key[columnsAt:])>>32*uint64(len(r.prefixes))>>32]
	r.key = key
	return key, err
}

// cutText returns the first of a shuffle key's columns, if it is whole text, and those after it.
func cutText(columns []byte) (text, rest []byte, ok bool) {
	end := bytes.IndexByte(columns, 0)
	if end < 0 {
		return nil, nil, false
	}
	return columns[:end], columns[end+1:], true
}
