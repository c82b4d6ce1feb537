package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// A Session is one connection, and the transaction that may be open on it.
type Session struct {
	conn *sql.Conn
	tx   *sql.Tx
}

// NewSession takes a connection from a pool.
func NewSession(ctx context.Context, pool *sql.DB) (*Session, error) {
	type outcome struct {
		conn *sql.Conn
		err  error
	}
	// Not every driver heeds its context while it waits for a server's greeting.
	done := make(chan outcome)
	go func() {
		conn, err := pool.Conn(ctx)
		select {
		case done <- outcome{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return &Session{conn: o.conn}, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A Querier runs statements.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// SQL returns the transaction, if one is open, or else the connection.
// Going round an open transaction would hang once the connection is lost.
func (s *Session) SQL() Querier {
	if s.tx != nil {
		return s.tx
	}
	return s.conn
}

// Exec runs a statement and returns the rows that it affected.
func (s *Session) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := s.SQL().ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Each runs a query, and calls scan on each row.
func (s *Session) Each(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := s.SQL().QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Raw passes the driver's own connection to use.
func (s *Session) Raw(use func(conn any) error) error { return s.conn.Raw(use) }

// Run runs statements that return nothing, skipping empty ones.
func (s *Session) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if statement == "" {
			continue
		}
		if _, err := s.SQL().ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Count runs a query that returns one number.
func (s *Session) Count(ctx context.Context, query string, args ...any) (n int64, err error) {
	err = s.SQL().QueryRowContext(ctx, query, args...).Scan(&n)
	return n, err
}

// Begin opens a transaction, which only Commit, Rollback and Close end.
func (s *Session) Begin(ctx context.Context) (err error) {
	s.tx, err = s.conn.BeginTx(context.WithoutCancel(ctx), nil)
	return err
}

// Commit commits the transaction. After an error, it may or may not have.
func (s *Session) Commit() error {
	tx := s.tx
	s.tx = nil
	return tx.Commit()
}

// Rollback undoes the transaction, if one is open. If it cannot, the connection is lost, which undoes it too.
func (s *Session) Rollback() {
	if s.tx != nil {
		_ = s.tx.Rollback()
		s.tx = nil
	}
}

// Close returns the connection to its pool, or after a failure ends it, since its state is then unknown.
func (s *Session) Close(failure error) {
	s.Rollback()
	if failure != nil {
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = s.conn.Close()
}
