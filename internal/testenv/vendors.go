package testenv

import (
	"bytes"
	"crypto/tls"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"logmill/internal/standin"
)

// VendorKinds are the databases that cannot be installed with the others. Those that do not stand in run only where
// LOGMILL_TEST_SQLSERVER or LOGMILL_TEST_ORACLE holds the URL of an administrator, and are otherwise skipped.
var VendorKinds = []string{"sqlserver-stand-in", "oracle-stand-in", "sqlserver", "oracle"}

func newStandIn(t testing.TB, family string) *DB {
	t.Helper()
	Service(t, standin.ToolsVariable)
	var s *standin.Database
	if family == "oracle" {
		s = standin.Oracle(t, Password)
	} else {
		dir := Service(t, "LOGMILL_TEST_TLS")
		certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "server.pem"), filepath.Join(dir, "server.key"))
		if err != nil {
			t.Fatal(err)
		}
		s = standin.SQLServer(t, Password, certificate)
	}
	db := open(t, s.URL)
	db.StandIn = s
	return db
}

var oracleUser = regexp.MustCompile(`thin:.*@`)

func newVendorDB(t testing.TB, family string) *DB {
	t.Helper()
	server, name := os.Getenv("LOGMILL_TEST_"+strings.ToUpper(family)), newName()
	if server == "" || testing.Short() {
		t.Skip("needs the vendor's own server")
	}
	admin := open(t, server)
	if family == "oracle" {
		admin.Exec("CREATE USER " + name + ` IDENTIFIED BY "` + Password + `"` + ";\nGRANT CONNECT, RESOURCE, CREATE VIEW, UNLIMITED TABLESPACE TO " + name)
		t.Cleanup(func() { admin.Exec("DROP USER " + name + " CASCADE") })
		return open(t, oracleUser.ReplaceAllString(server, "thin:"+name+"/"+Password+"@"))
	}
	admin.Exec("CREATE DATABASE " + name)
	t.Cleanup(func() {
		admin.Exec("ALTER DATABASE " + name + " SET SINGLE_USER WITH ROLLBACK IMMEDIATE;\nDROP DATABASE " + name)
	})
	return open(t, server+";databaseName="+name+";encrypt=false")
}

// readable spells what a client sent as SQL, where its protocol does not.
func (db *DB) readable(sent []byte) []byte {
	const transactionRequest, commitRequest = 0x0E, 7
	switch {
	case db.Family == "sqlserver" && len(sent) > 30 && sent[0] == transactionRequest && sent[30] == commitRequest,
		db.Family == "oracle" && db.StandIn == nil && bytes.HasPrefix(sent[min(10, len(sent)):], []byte{3, 0x0E}):
		return []byte("COMMIT")
	case db.Family == "sqlserver":
		return bytes.ReplaceAll(sent, []byte{0}, nil)
	}
	return sent
}
