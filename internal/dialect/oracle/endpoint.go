package oracle

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	ora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"

	"logmill/internal/dialect"
)

// settings make values mean the same whatever the client's or the server's locale.
var settings = []string{
	"ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,'", "ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN'",
	"ALTER SESSION SET NLS_COMP = 'BINARY'", "ALTER SESSION SET TIME_ZONE = '+00:00'",
}

// NewConnector makes the driver's connector. Tests that have no server replace it.
var NewConnector = ora.NewConnector

var (
	thinURL = regexp.MustCompile(`(?s)^jdbc:oracle:(?:thin|oci8?):(?:([^/@]*)/(?:"([^"]*)"|(.*)))?@\s*([^@?]*?)\s*(?:\?(.*))?$`)
	// easyConnect matches host:port:SID, and [protocol:]//host:port,host:port/service[:server][/instance].
	easyConnect = regexp.MustCompile(`^(?:(?:(?i:(tcps?)):)?//)?((?:(?:[\w.-]+|\[[\w:.%]+\])(?::\d{1,5})?,?)+)(?::([A-Za-z][\w$#]*)|/([\w.$#-]+)(?::\w+)?(?:/([\w$#]+))?)$`)
	alias       = regexp.MustCompile(`^[\w.-]+$`)
)

// Locate implements dialect.Dialect. It reads the properties of the thin driver that matter here, and drops the others.
func (Dialect) Locate(address dialect.Address) (dialect.Endpoint, error) {
	m := thinURL.FindStringSubmatch(address.URL)
	if m == nil {
		return dialect.Endpoint{}, errMalformed
	}
	u := &dialect.URL{Username: m[1], Password: m[2] + m[3]}
	u.SetQuery(m[5])
	u.Complete(address)
	options, err := locate(m[4], u)
	if err != nil {
		return dialect.Endpoint{}, err
	}
	timeout, err := u.Duration("oracle.net.CONNECT_TIMEOUT", time.Millisecond)
	if options.Set("PREFETCH_ROWS", "1000"); err != nil {
		return dialect.Endpoint{}, err
	} else if timeout > 0 {
		options.Set("CONNECT TIMEOUT", strconv.Itoa(max(1, int(timeout.Seconds()))))
	}
	for option, setting := range map[string]string{
		"WALLET":         walletDir.ReplaceAllString(cmp.Or(u.Get("wallet_location"), u.Get("oracle.net.wallet_location")), "$1"),
		"ENCRYPTION":     u.Get("oracle.net.encryption_client"),
		"DATA INTEGRITY": u.Get("oracle.net.crypto_checksum_client"),
	} {
		if setting != "" {
			options.Set(option, setting)
		}
	}
	// The driver's own builders split values at commas. Its errors quote the URL, so it is tried without the password.
	location := url.URL{Scheme: "oracle", Host: ":0", RawQuery: options.Encode()}
	config, err := configurations.ParseConfig(location.String())
	if err != nil {
		return dialect.Endpoint{}, fmt.Errorf("the URL's settings are wrong: %w", err)
	}
	location.User = url.UserPassword(u.Username, u.Password)
	server := net.JoinHostPort(config.Servers[0].Addr, strconv.Itoa(config.Servers[0].Port))
	return dialect.Endpoint{
		Connector: NewConnector(location.String()), Setup: settings, Server: server,
		// The user is the schema, so it tells shards apart.
		Name: fmt.Sprintf("oracle://%s@%s/%s", strings.ToUpper(u.Username), server, cmp.Or(config.ServiceName, config.SID)),
	}, nil
}

var (
	errMalformed = errors.New("the URL is malformed: after jdbc:oracle:thin:@ write //host:port/service, host:port:SID, a descriptor or an alias")
	walletDir    = regexp.MustCompile(`(?i)^(?:file:|.*\(DIRECTORY\s*=\s*)?([^()]*)\)*$`)
)

// locate returns the driver's options for what follows the URL's @.
func locate(target string, u *dialect.URL) (url.Values, error) {
	if alias.MatchString(target) {
		var err error
		if target, err = lookUp(target, cmp.Or(u.Get("TNS_ADMIN"), u.Get("oracle.net.tns_admin"))); err != nil {
			return nil, err
		}
	}
	if strings.HasPrefix(target, "(") {
		return url.Values{"connStr": {target}}, nil
	}
	m := easyConnect.FindStringSubmatch(target)
	if m == nil {
		return nil, errMalformed
	}
	options := url.Values{"SSL": {strconv.FormatBool(strings.EqualFold(m[1], "tcps"))}, "SID": {m[3]}, "SERVICE NAME": {m[4]}, "INSTANCE NAME": {m[5]}}
	for host := range strings.SplitSeq(strings.TrimSuffix(m[2], ","), ",") {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host += ":1521"
		}
		options.Add("SERVER", host)
	}
	return options, nil
}
