package dialect

import (
	"database/sql/driver"
)

// An Address is a database as the user gave it.
type Address struct {
	// URL is a JDBC URL. A user or password in it overrides the one here.
	URL                string
	Username, Password string
	// Properties add to those in the URL, and override them.
	Properties map[string]string
	// Dir is where a relative path starts.
	Dir string
	// ReadOnly connections can change nothing, and make no file.
	ReadOnly bool
	// ServerZone leaves a connection in the server's time zone, as JDBC does, instead of in UTC.
	ServerZone bool
}

// An Endpoint is a database that can be connected to.
type Endpoint struct {
	Connector driver.Connector
	// Setup lists statements to run before a connection is used.
	Setup []string
	// Name identifies the database, and is safe to print.
	Name string
	// Server is the same for databases that share a machine's cores and disks.
	Server string
	// SingleWriter says that the database lets one transaction write at a time.
	SingleWriter bool
	// LocksRanges says that an update holds the gaps beside its keys, so that writers of neighbouring keys wait for each other.
	LocksRanges bool
	// Vet, if set, refuses a query that would write, where a connection cannot be made read-only.
	Vet func(query string) error
}
