package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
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
	config.Params = map[string]string{"sql_mode": sqlMode, "time_zone": "'+00:00'"}
	config.DialFunc = func(ctx context.Context, network, _ string) (conn net.Conn, err error) {
		for _, host := range u.Hosts {
			if conn, err = (&net.Dialer{Timeout: config.Timeout / time.Duration(len(u.Hosts))}).DialContext(ctx, network, host); err == nil {
				break
			}
		}
		return conn, err
	}
	if err := cmp.Or(
		readMillis(u, "connectTimeout", &config.Timeout),
		readMillis(u, "socketTimeout", &config.ReadTimeout),
		readTLS(u, config),
	); err != nil {
		return dialect.Endpoint{}, err
	}
	config.WriteTimeout = config.ReadTimeout
	connector, err := driver.NewConnector(config)
	endpoint := dialect.Endpoint{Connector: connector, Name: u.Name("mysql"), Server: u.Hosts[0]}
	if address.ReadOnly {
		// Unlike a read-only transaction, this also stops statements that commit by themselves.
		endpoint.Setup = []string{"SET SESSION TRANSACTION READ ONLY"}
	}
	return endpoint, err
}

func readMillis(u *dialect.URL, name string, into *time.Duration) error {
	millis, err := strconv.ParseUint(cmp.Or(u.Get(name), "0"), 10, 31)
	if err != nil {
		return fmt.Errorf("%s in the URL is not a number: give it in milliseconds", name)
	}
	*into = time.Duration(millis) * time.Millisecond
	return nil
}

func readTLS(u *dialect.URL, config *driver.Config) error {
	mode := strings.ToUpper(u.Get("sslMode"))
	switch {
	case mode != "":
	case u.Is("useSSL", "false"):
		mode = "DISABLED"
	case u.Is("verifyServerCertificate", "true"):
		mode = "VERIFY_CA"
	case u.Is("requireSSL", "true"):
		mode = "REQUIRED"
	}
	var known bool
	config.TLSConfig, known = map[string]string{
		"": "preferred", "PREFERRED": "preferred", "DISABLED": "false", "REQUIRED": "skip-verify",
		"VERIFY_CA": "true", "VERIFY_IDENTITY": "true",
	}[mode]
	if !known {
		return errors.New("sslMode in the URL is unknown: use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	return nil
}
