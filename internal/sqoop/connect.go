package sqoop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/magiconair/properties"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/storage"
)

func (a *Args) openDatabase(ctx context.Context, files *storage.FS) (db *database.DB, err error) {
	address := dialect.Address{URL: a.Get("connect"), Username: a.Get("username"), ServerZone: true, ReadOnly: a.Has("dry-run")}
	if address.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if name := a.Get("connection-param-file"); name != "" {
		loaded, err := (&properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}).LoadFile(name)
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return nil, fmt.Errorf("--connection-param-file: %w", err)
		} else if err != nil { // its text may quote a password
			return nil, fmt.Errorf("--connection-param-file: %s is malformed: write name=value on each line", name)
		}
		address.Properties = loaded.Map()
	}
	if address.Password, err = a.password(ctx, files); err != nil {
		return nil, err
	}
	if db, err = database.Open(address); err != nil {
		return nil, fmt.Errorf("--connect: %w", err)
	}
	db.Setup = append(a.oracleSetup(), db.Setup...) // ours come last, because values depend on them
	return db, nil
}
