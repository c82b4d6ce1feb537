// Package postgres is the dialect of PostgreSQL.
package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// Dialect implements dialect.Dialect.
type Dialect struct{ dialect.Standard }

// Placeholder implements dialect.Dialect.
func (Dialect) Placeholder(n int, _ value.Kind) string { return "$" + strconv.Itoa(n) }

// DeleteSome implements dialect.Dialect. The condition stands twice, because partitions share their row addresses.
func (d Dialect) DeleteSome(t *dialect.Table, condition string, n int) string {
	return fmt.Sprintf("DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s WHERE %s LIMIT %d)) AND %[2]s", dialect.Qualified(d, t), condition, n)
}

// InsertFrom implements dialect.Dialect.
func (d Dialect) InsertFrom(w *dialect.Write, query string) string {
	return "INSERT INTO " + w.Target(d) + " OVERRIDING SYSTEM VALUE " + query
}

// Locate implements dialect.Dialect. It reads the properties of pgJDBC that matter here, and drops the others.
func (Dialect) Locate(address dialect.Address) (dialect.Endpoint, error) {
	if name := strings.TrimPrefix(address.URL, "jdbc:postgresql:"); !strings.HasPrefix(name, "//") {
		address.URL = "jdbc:postgresql:///" + name
	}
	u, err := dialect.ParseURL(address, "5432")
	if err != nil {
		return dialect.Endpoint{}, err
	}
	u.Database = cmp.Or(u.Database, u.Username)
	config, err := pgx.ParseConfig(settings(u))
	if err != nil {
		return dialect.Endpoint{}, fmt.Errorf("the URL's settings are wrong: %w", cmp.Or(errors.Unwrap(err), err))
	}
	if config.ConnectTimeout, err = u.Duration("connectTimeout", time.Second); err != nil {
		return dialect.Endpoint{}, err
	}
	config.Password = cmp.Or(u.Password, config.Password)
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // a pooler may not keep prepared statements
	config.RuntimeParams["client_encoding"], config.RuntimeParams["timezone"] = "UTF8", "UTC"
	endpoint := dialect.Endpoint{Connector: stdlib.GetConnector(*config), Name: u.Name("postgresql"), Server: u.Hosts[0]}
	if schema := u.Get("currentSchema"); schema != "" {
		endpoint.Name += "?currentSchema=" + schema
	}
	if address.ReadOnly {
		endpoint.Setup = []string{"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY"}
	}
	return endpoint, nil
}

// settings returns a connection string without the password, which the library's errors would quote.
func settings(u *dialect.URL) string {
	var hosts, ports []string
	for _, address := range u.Hosts {
		host, port, _ := net.SplitHostPort(address)
		hosts, ports = append(hosts, host), append(ports, port)
	}
	mode := strings.ToLower(u.Get("sslmode"))
	if mode == "" && u.Is("ssl", "true") {
		mode = "verify-full"
	}
	if strings.HasSuffix(u.Get("sslfactory"), "NonValidatingFactory") && strings.HasPrefix(mode, "verify") {
		mode = "require"
	}
	var text strings.Builder
	for name, setting := range map[string]string{
		"host": strings.Join(hosts, ","), "port": strings.Join(ports, ","), "dbname": u.Database, "user": u.Username,
		"sslmode": mode, "sslrootcert": u.Get("sslrootcert"), "sslcert": u.Get("sslcert"), "sslkey": u.Get("sslkey"),
		"search_path": u.Get("currentSchema"), "options": u.Get("options"), "application_name": cmp.Or(u.Get("ApplicationName"), "logmill"),
		"target_session_attrs": map[string]string{"primary": "primary", "master": "primary"}[u.Get("targetServerType")],
	} {
		if setting != "" {
			fmt.Fprintf(&text, "%s='%s' ", name, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(setting))
		}
	}
	return text.String()
}

// Classify implements dialect.Dialect.
func (Dialect) Classify(err error) dialect.Class {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		if errors.Is(err, pgconn.ErrConnClosed) {
			return dialect.Unreachable
		}
		return dialect.Fatal
	}
	switch refusal.Code {
	case "23505", "42P07", "42710": // a row; and a table, or its type, that another made at the same moment
		return dialect.Duplicate
	case "40001", "40P01", "55P03":
		return dialect.Conflict
	case "25006": // a standby
		return dialect.Unreachable
	}
	switch refusal.Code[:2] {
	case "08", "53", "57":
		return dialect.Unreachable
	case "21", "22", "23", "44", "54", "P0":
		return dialect.BadRow
	}
	return dialect.Fatal
}

// detailed adds what the server says of the values, which the library's text leaves out.
func detailed(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Detail != "" {
		return fmt.Errorf("%w: %.300s", err, refusal.Detail)
	}
	return err
}
