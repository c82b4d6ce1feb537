package sqlserver

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"logmill/internal/dialect"
	"logmill/internal/keystore"
)

// settings undo whatever the server's own options make the default: a value that does not fit is an error,
// which ends only its statement.
const settings = "SET ANSI_WARNINGS, ANSI_NULLS, ANSI_PADDING, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON; " +
	"SET XACT_ABORT, NOCOUNT, NUMERIC_ROUNDABORT, IMPLICIT_TRANSACTIONS OFF"

var (
	head     = regexp.MustCompile(`^jdbc:(?:jtds:)?sqlserver://(?:([\w.-]*)|\[([\w:.%]+)\])(?:\\([\w$#]+))?(?::(\d{1,5}))?(?:/([^;=@]*))?(;.*)?$`)
	property = regexp.MustCompile(`^(?:;\s*)+(?:([\w ]+)=\s*(?:\{((?:[^}]|\}\})*)\}\s*|([^;]*)))?`)
)

// parseURL reads the URLs of Microsoft's driver and of jTDS, and gives every part a property of the former's.
func parseURL(address dialect.Address) (*dialect.URL, error) {
	malformed := errors.New(`the URL is malformed: write jdbc:sqlserver://host\instance:port;name=value;name={value}`)
	m := head.FindStringSubmatch(address.URL)
	if m == nil {
		return nil, malformed
	}
	u := &dialect.URL{}
	for rest := m[6]; rest != ""; {
		p := property.FindStringSubmatch(rest)
		if p == nil {
			return nil, malformed
		}
		u.Set(strings.TrimSpace(p[1]), strings.ReplaceAll(p[2], "}}", "}")+strings.TrimSpace(p[3]))
		rest = rest[len(p[0]):]
	}
	u.Complete(address)
	u.Username, u.Database = cmp.Or(u.Get("userName"), u.Username), cmp.Or(u.Get("databaseName"), u.Get("database"), m[5])
	u.Set("serverName", cmp.Or(m[1], m[2], u.Get("serverName"), "localhost"))
	u.Set("instanceName", cmp.Or(m[3], u.Get("instanceName"), u.Get("instance")))
	u.Set("portNumber", cmp.Or(m[4], u.Get("portNumber"), u.Get("port")))
	if strings.HasPrefix(address.URL, "jdbc:jtds:") && u.Get("ssl") != "" {
		u.Set("encrypt", strconv.FormatBool(!u.Is("ssl", "off")))
		u.Set("trustServerCertificate", strconv.FormatBool(!u.Is("ssl", "authenticate")))
	}
	return u, nil
}

// Locate implements dialect.Dialect. It reads the properties that matter here, and drops the others.
func (Dialect) Locate(address dialect.Address) (dialect.Endpoint, error) {
	u, err := parseURL(address)
	if err != nil {
		return dialect.Endpoint{}, err
	}
	config, err := configure(u)
	if err != nil {
		return dialect.Endpoint{}, err
	}
	server := net.JoinHostPort(config.Host, strconv.FormatUint(cmp.Or(config.Port, 1433), 10))
	if config.Instance != "" {
		server = config.Host + `\` + config.Instance
	}
	endpoint := dialect.Endpoint{
		Connector: connector{mssql.NewConnectorConfig(config)}, Setup: []string{settings},
		Name: "sqlserver://" + server + "/" + u.Database, Server: server, LocksRanges: true,
	}
	if address.ReadOnly {
		endpoint.Vet = vet
	}
	return endpoint, nil
}

func configure(u *dialect.URL) (config msdsn.Config, err error) {
	if u.Is("integratedSecurity", "true") && !u.Is("authenticationScheme", "NTLM") || u.Is("useKerberos", "true") ||
		strings.HasPrefix(strings.ToLower(u.Get("authentication")), "activedirectory") {
		return config, errors.New("Kerberos and Microsoft Entra logins are not supported: use a SQL login, or NTLM with domain=NAME") //nolint:staticcheck // a name
	}
	// Without `encrypt` the driver trusts any certificate, and with it, even as false, verifies one.
	options := url.Values{
		msdsn.Encrypt: {cmp.Or(u.Get("encrypt"), "true")}, msdsn.Database: {u.Database}, msdsn.Protocol: {"tcp"},
		msdsn.TrustServerCertificate: {strconv.FormatBool(u.Is("trustServerCertificate", "true") || u.Is("encrypt", "false"))},
		msdsn.AppName:                {cmp.Or(u.Get("applicationName"), u.Get("appName"), "logmill")},
		msdsn.PacketSize:             {cmp.Or(strings.TrimPrefix(u.Get("packetSize"), "-1"), "16000")}, // the most that TLS allows
	}
	for _, name := range []string{msdsn.HostNameInCertificate, msdsn.MultiSubnetFailover, msdsn.ApplicationIntent, msdsn.FailoverPartner} {
		if u.Get(name) != "" {
			options.Set(name, u.Get(name))
		}
	}
	location := url.URL{Scheme: "sqlserver", Host: net.JoinHostPort(u.Get("serverName"), u.Get("portNumber")), RawQuery: options.Encode()}
	if u.Get("portNumber") == "" { // a port spares asking the browser service for an instance's
		location.Path = u.Get("instanceName")
	}
	if config, err = msdsn.Parse(location.String()); err != nil {
		return config, fmt.Errorf("the URL's settings are wrong: %w", err)
	}
	if config.User, config.Password = u.Username, u.Password; u.Get("domain") != "" {
		config.User = u.Get("domain") + `\` + u.Username
	}
	// The driver's `connection timeout` would limit every read.
	if config.DialTimeout, err = u.Duration("loginTimeout", time.Second); err != nil {
		return config, err
	}
	if store := u.Get("trustStore"); store != "" && config.TLSConfig != nil {
		if config.TLSConfig.RootCAs, err = keystore.Trusted(store, u.Get("trustStorePassword")); err != nil {
			return config, fmt.Errorf("read the URL's trust store: %w", err)
		}
	}
	return config, nil
}

// A connector explains the refusals that a URL written for an older driver meets.
type connector struct{ *mssql.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err == nil {
		return conn, nil
	}
	// The driver keeps only the text of these.
	switch text := err.Error(); {
	case strings.Contains(text, "unable to get instances") || strings.Contains(text, "TLS Handshake failed: EOF"):
		return nil, &dialect.ClassedError{Class: dialect.Unreachable, Err: err}
	case strings.Contains(text, "certificate") || strings.Contains(text, "support encryption"):
		return nil, fmt.Errorf("%w. The server's certificate is verified by default: add trustStore=FILE to the URL, "+
			"or to do without, trustServerCertificate=true or encrypt=false (for jTDS, ssl=require or ssl=off)", err)
	}
	return nil, err
}
