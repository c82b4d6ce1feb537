package database

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"logmill/internal/dialect"
)

func TestURLsOfSQLServerAndOracle(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"tnsnames.ora": "\uFEFF# sales\r\nOTHER = (DESCRIPTION = (ADDRESS = (HOST = no)(PORT = 1)))\r\n\r\nsales, SALES.WORLD =\r\n  (DESCRIPTION =\r\n" +
			"    (ADDRESS = (PROTOCOL = TCP)(HOST = db1)(PORT = 1522)) # first\r\n    (CONNECT_DATA = (SERVICE_NAME = s))\r\n  )\r\nIFILE = more.ora\r\n",
		"more.ora": "brief=db2:1523/t",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("TNS_ADMIN", dir)
	const descriptor = "(DESCRIPTION=(ADDRESS=(PROTOCOL=TCPS)(HOST=h)(PORT=2484))(CONNECT_DATA=(SID=x))(SECURITY=(SSL_SERVER_CERT_DN=\"CN=a,O=b\")))"
	for url, want := range map[string]string{
		"jdbc:sqlserver://h;databaseName=db;user=u;password={secret;}}x};": "sqlserver://h:1433/db",
		`jdbc:sqlserver://h\i;database=db`:                                 `sqlserver://h\i/db`,
		`jdbc:sqlserver://h\i:1500; database = db`:                         "sqlserver://h:1500/db",
		"jdbc:sqlserver://;serverName=::1;portNumber=1500":                 "sqlserver://[::1]:1500/",
		"jdbc:jtds:sqlserver://h/db;instance=i;domain=CORP":                `sqlserver://h\i/db`,
		"jdbc:sqlserver://h;integratedSecurity=true":                       "use a SQL login",
		"jdbc:sqlserver://h;password=a;secret":                             "malformed",
		"jdbc:sqlserver://h;password=secret;encrypt=maybe":                 "invalid encrypt",
		"jdbc:oracle:thin:@h:1522:SID":                                     "oracle://ETL@h:1522/SID",
		"jdbc:oracle:thin:@//h/svc.world":                                  "oracle://ETL@h:1521/svc.world",
		"jdbc:oracle:thin:u/secret@:/?@h:1522/svc":                         "oracle://U@h:1522/svc",
		`jdbc:oracle:thin:u/"secret@1"@tcps://[::1]:2484,h/svc:dedicated`:  "oracle://U@[::1]:2484/svc",
		"jdbc:oracle:thin:@" + descriptor:                                  "oracle://ETL@h:2484/x",
		"jdbc:oracle:thin:@sales.world":                                    "oracle://ETL@db1:1522/s",
		"jdbc:oracle:thin:@BRIEF?TNS_ADMIN=" + dir:                         "oracle://ETL@db2:1523/t",
		"jdbc:oracle:thin:u/secret@nowhere":                                "has no alias nowhere",
		"jdbc:oracle:thin:u/secret@h:1521":                                 "malformed",
		"jdbc:oracle:thin:u/secret@(DESCRIPTION=)":                         "no address",
	} {
		var got string
		if db, err := Open(dialect.Address{URL: url, Username: "etl", Password: "secret"}); err != nil {
			got = err.Error()
		} else if got = db.Name; got != want {
			t.Errorf("%s is called %s, want %s", url, got, want)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s gives %s, want %s", url, got, want)
		}
	}
}

func TestAServerThatIsDownIsWorthAnotherTry(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	for _, state := range []string{"silent", "closed"} {
		for _, url := range []string{"jdbc:sqlserver://%s", "jdbc:oracle:thin:u/secret@//%s/s", "jdbc:mysql://%s/d", "jdbc:postgresql://%s/d"} {
			db, err := Open(dialect.Address{URL: fmt.Sprintf(url, listener.Addr())})
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			if _, err := db.Connect(ctx); err == nil || !db.Transient(err) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s, %s, gives %v", url, state, err)
			}
			cancel()
		}
		_ = listener.Close()
	}
}
