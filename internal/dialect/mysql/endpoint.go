package mysql

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"logmill/internal/dialect"
)

// sqlMode adds to the server's own: a value that does not fit is an error, and a backslash escapes.
const sqlMode = `CONCAT_WS(',', NULLIF(TRIM(BOTH ',' FROM REPLACE(CONCAT(',', @@sql_mode, ','), ',NO_BACKSLASH_ESCAPES,', ',')), ''), 'STRICT_ALL_TABLES')`

// Locate implements dialect.Dialect. It reads the properties of Connector/J that matter here, and drops the others.
func (Dialect) Locate(address dialect.Address) (dialect.Endpoint, error) {
	u, err := dialect.ParseURL(address, "3306")
	if err != nil {
		return dialect.Endpoint{}, err
	}
	if u.Database == "" {
		return dialect.Endpoint{}, errors.New("the URL names no database: write jdbc:mysql://host/database")
	}
	config := driver.NewConfig()
	config.User, config.Passwd, config.DBName = u.Username, u.Password, u.Database
	config.Net, config.Addr, config.Logger = "tcp", u.Hosts[0], &driver.NopLogger{}
	config.InterpolateParams, config.ClientFoundRows = true, true
	config.MaxAllowedPacket = 1 << 30          // the server has the last word
	config.MultiStatements = !address.ReadOnly // for calls
	config.Params = map[string]string{"sql_mode": sqlMode}
	if !address.ServerZone {
		config.Params["time_zone"] = "'+00:00'"
	}
	config.DialFunc = func(ctx context.Context, network, _ string) (conn net.Conn, err error) {
		for _, host := range u.Hosts {
			if conn, err = (&net.Dialer{Timeout: config.Timeout / time.Duration(len(u.Hosts))}).DialContext(ctx, network, host); err == nil {
				break
			}
		}
		return conn, err
	}
	var badConnect, badSocket error
	config.Timeout, badConnect = u.Duration("connectTimeout", time.Millisecond)
	config.ReadTimeout, badSocket = u.Duration("socketTimeout", time.Millisecond)
	config.WriteTimeout = config.ReadTimeout
	if err := cmp.Or(badConnect, badSocket, readTLS(u, config)); err != nil {
		return dialect.Endpoint{}, err
	}
	connector, err := driver.NewConnector(config)
	endpoint := dialect.Endpoint{Connector: connector, Name: u.Name("mysql"), Server: u.Hosts[0]}
	if address.ReadOnly {
		// Unlike a read-only transaction, this also stops statements that commit by themselves.
		endpoint.Setup = []string{"SET SESSION TRANSACTION READ ONLY"}
	} else if variables := u.Get("sessionVariables"); variables != "" {
		endpoint.Setup = []string{"SET " + strings.ReplaceAll(variables, ";", ","), "SET sql_mode = " + sqlMode}
	}
	return endpoint, err
}
