package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/load"
	"logmill/internal/lookup"
	"logmill/internal/rowfile"
)

// addQuery runs a lookup's query on its own database or, for existing keys, on each shard that has the table.
func (t *Taker) addQuery(ctx context.Context, b *lookup.Builder, spec *lookup.Spec) error {
	if err := database.CheckQuery(spec.Query); err != nil {
		return err
	}
	if spec.Existing != "" {
		return t.addShards(ctx, b, spec)
	}
	address := dialect.Address{URL: spec.Connect, Username: spec.Username, Dir: t.Job.Dir(), ReadOnly: true}
	if spec.PasswordFile != "" {
		var err error
		if address.Password, err = t.Files.ReadPassword(spec.PasswordFile); err != nil {
			return err
		}
	}
	db, err := database.Open(address)
	if err != nil {
		return err
	}
	defer db.Release()
	return addRows(ctx, b, spec, db, spec.Query)
}

func (t *Taker) addShards(ctx context.Context, b *lookup.Builder, spec *lookup.Spec) error {
	shards, err := load.Open(t.Job, t.Files, load.ReadOnly)
	if err != nil {
		return err
	}
	var adding sync.Mutex
	return errors.Join(shards.Each(ctx, func(_ int, shard *load.Shard) error {
		if has, err := shards.HasTable(ctx, shard, spec.Existing); !has {
			return err
		}
		adding.Lock()
		defer adding.Unlock()
		return addRows(ctx, b, spec, shard.DB, t.Job.ForShard(spec.Query, shard.Number))
	})...)
}

// addRows matches columns with fields by name or, failing that, by place.
func addRows(ctx context.Context, b *lookup.Builder, spec *lookup.Spec, db *database.DB, query string) error {
	b.Begin(db.Name)
	reader, places := b.NewReader(ctx, spec.Format), spec.Slots()
	record := &rowfile.Record{Fields: make([]rowfile.Field, len(places))}
	err := db.Stream(ctx, query, func(columns []string) error {
		var named []int
		for _, slot := range places {
			named = append(named, slices.IndexFunc(columns, func(column string) bool { return strings.EqualFold(column, spec.Format.Declared[slot].Name) }))
		}
		if i := slices.Index(named, -1); i < 0 {
			places = named
		} else if len(columns) != len(spec.Format.Declared) {
			return fmt.Errorf("the query has no column %s: select it under that name", spec.Format.Declared[places[i]].Name)
		}
		return nil
	}, func(row []database.Cell) error {
		for i, place := range places {
			record.Fields[i].Text = append(record.Fields[i].Text[:0], row[place].Text...)
		}
		reader.Take(record)
		return b.Err()
	})
	if err != nil && db.Transient(err) {
		return &downError{fmt.Errorf("%s: %w", db.Name, err)}
	}
	return err
}

type downError struct{ error }

func (*downError) Temporary() bool { return true }
