package dialect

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
)

// A URL is a JDBC URL of the form jdbc:kind://user:password@host:port,host:port/database?name=value.
type URL struct {
	// Hosts each have a port.
	Hosts              []string
	Database           string
	Username, Password string
	properties         map[string]string
}

var (
	networkURL = regexp.MustCompile(`^jdbc:[\w:]+?://(?:([^/?]*)@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?$`)
	hostPort   = regexp.MustCompile(`^(?:([\w.-]*)|\[([\w:.%]+)\])(?::(\d{1,5}))?$`)
	// A database called so is a mistyped list of properties, which may hold a password.
	notDatabase = regexp.MustCompile(`[=@]`)
)

// ParseURL reads an Address. Its errors quote none of the URL.
func ParseURL(address Address, defaultPort string) (*URL, error) {
	m := networkURL.FindStringSubmatch(address.URL)
	if m == nil || notDatabase.MatchString(m[3]) {
		return nil, errors.New("the URL is malformed: write jdbc:<kind>://host:port/database?name=value&name=value")
	}
	u := &URL{Database: unescape(m[3])}
	for host := range strings.SplitSeq(m[2], ",") {
		parts := hostPort.FindStringSubmatch(host)
		if parts == nil {
			return nil, errors.New("the URL's host is malformed: write host, host:port or [address]:port")
		}
		u.Hosts = append(u.Hosts, net.JoinHostPort(cmp.Or(parts[1], parts[2], "localhost"), cmp.Or(parts[3], defaultPort)))
	}
	u.SetQuery(m[4])
	username, password, _ := strings.Cut(m[1], ":")
	u.Username, u.Password = unescape(username), unescape(password)
	u.Complete(address)
	return u, nil
}

// Complete adds what an Address gives beside its URL.
func (u *URL) Complete(address Address) {
	for name, value := range address.Properties {
		u.Set(name, value)
	}
	u.Username = cmp.Or(u.Username, u.Get("user"), address.Username)
	u.Password = cmp.Or(u.Password, u.Get("password"), address.Password)
}

// Set sets a property.
func (u *URL) Set(name, value string) {
	if u.properties == nil {
		u.properties = map[string]string{}
	}
	u.properties[strings.ToLower(name)] = value
}

// SetQuery sets the properties in name=value&name=value.
func (u *URL) SetQuery(query string) {
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			u.Set(name, unescape(strings.ReplaceAll(value, "+", " ")))
		}
	}
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// Get returns a property, whatever the case of its name.
func (u *URL) Get(name string) string { return u.properties[strings.ToLower(name)] }

// Is reports whether a property has a value, whatever the case of either.
func (u *URL) Is(name, value string) bool { return strings.EqualFold(u.Get(name), value) }

// Duration reads a property that gives a length of time in units, or is 0 if it is absent.
func (u *URL) Duration(name string, unit time.Duration) (time.Duration, error) {
	n, err := strconv.ParseUint(cmp.Or(u.Get(name), "0"), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s in the URL is not a number: give it in units of %v", name, unit)
	}
	return time.Duration(n) * unit, nil
}

// Name returns the URL without credentials or properties.
func (u *URL) Name(kind string) string {
	return fmt.Sprintf("%s://%s/%s", kind, strings.Join(u.Hosts, ","), u.Database)
}
