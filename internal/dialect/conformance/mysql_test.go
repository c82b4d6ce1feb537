package conformance

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"logmill/internal/testenv"
)

var mysqlKinds = []string{"mysql", "mariadb"}

// loads counts the server's LOAD DATA statements.
func loads(db *testenv.DB) string { return db.Rows("SHOW GLOBAL STATUS LIKE 'Com_load'")[0] }

func TestMySQLServerSettings(t *testing.T) {
	for _, kind := range mysqlKinds {
		for _, setting := range []string{"local_infile = 0", "local_infile = 1", "sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'", "sql_mode = ''"} {
			t.Run(kind+"/"+setting, func(t *testing.T) {
				db := testenv.NewDB(t, kind)
				db.SetGlobal(setting)
				before := loads(db)
				checkAwkwardKeys(t, db)
				if used, allowed := loads(db) != before, db.Rows("SELECT @@local_infile")[0] == "1"; used != allowed {
					t.Errorf("LOAD DATA was used: %t; it is allowed: %t", used, allowed)
				}
			})
		}
	}
}

// userWith returns the URL of a new user who has some privileges in the database.
func (b *bench) userWith(privileges string) string {
	name := b.Rows("SELECT DATABASE()")[0]
	b.Exec(fmt.Sprintf("CREATE USER %s IDENTIFIED BY 'x';\nGRANT %s ON %[1]s.* TO %[1]s", name, privileges))
	b.Cleanup(func() { b.Exec("DROP USER " + name) })
	server, _, _ := strings.Cut(b.URL, "?")
	return server + "?password=x&user=" + name
}

func TestAnUpsertByReplaceCannotBeToldFromAnUpdate(t *testing.T) {
	const (
		trigger = "CREATE TRIGGER notes AFTER UPDATE ON t FOR EACH ROW INSERT INTO seen VALUES (NEW.k)"
		child   = "CREATE TABLE %s (k INT, FOREIGN KEY (k) REFERENCES t_db.t (k) ON DELETE CASCADE);\nINSERT INTO %[1]s SELECT k FROM t"
	)
	for name, c := range map[string]struct {
		privileges, setUp string
		// kept is a table that must end up with a row for each of the old ones.
		kept  string
		loads bool
	}{
		"a plain table":         {privileges: "ALL", loads: true},
		"no right to delete":    {privileges: "SELECT, INSERT, UPDATE, TRIGGER"},
		"a trigger":             {"ALL", trigger, "seen", false},
		"a trigger in hiding":   {"SELECT, INSERT, UPDATE, DELETE", trigger, "seen", false},
		"a child":               {"ALL", fmt.Sprintf(child, "child"), "child", false},
		"a child in hiding":     {"ALL", fmt.Sprintf(child, "other_db.child"), "other_db.child", true},
		"a column that is kept": {"ALL", "ALTER TABLE t ADD w INT;\nUPDATE t SET w = 1", "t WHERE w = 1", false},
	} {
		t.Run(name, func(t *testing.T) {
			eachBench(t, mysqlKinds, func(b *bench) {
				b.SetGlobal("local_infile = 1")
				other := testenv.NewDB(b.T, b.kind)
				names := strings.NewReplacer("t_db", b.Rows("SELECT DATABASE()")[0], "other_db", other.Rows("SELECT DATABASE()")[0])
				b.Exec("CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(9) CHECK (v <> 'bad'));\nCREATE TABLE seen (k INT)")
				b.export(records(1000, "%d,old"))
				b.Exec(names.Replace(cmp.Or(c.setUp, "DO 0")))
				options, before := append([]string{"--columns", "k,v"}, upsert...), loads(b.DB)
				if _, err := b.exportWith(b.Context(), b.userWith(c.privileges), records(12_000, "%d,new"), options...); err != nil {
					b.Fatal(err)
				}
				if used := loads(b.DB) != before; used != c.loads {
					b.Errorf("LOAD DATA was used: %t", used)
				}
				b.Expect("SELECT v, count(*) FROM t GROUP BY v", "new|12000")
				if c.kept != "" {
					b.Expect("SELECT count(*) FROM "+names.Replace(c.kept), "1000")
				}
				b.refuse(records(11_999, "%d,newer")+"12000,bad\n", options, "line 12000")
			})
		})
	}
}

func TestTheLastOfEqualKeysWinsAReplace(t *testing.T) {
	eachBench(t, mysqlKinds, func(b *bench) {
		b.SetGlobal("local_infile = 1")
		b.create("k " + b.caseless() + " PRIMARY KEY, v INT")
		before := loads(b.DB)
		b.export(records(9000, "key%d,1")+records(6000, "KEY%d,2"), upsert...)
		b.Expect("SELECT v, count(*), min(left(k, 3)) FROM t GROUP BY v ORDER BY v", "1|3000|key", "2|6000|KEY")
		if loads(b.DB) == before {
			b.Error("LOAD DATA was not used")
		}
	})
}

func TestLoadDataFillsColumnsOfAnyCharacterSet(t *testing.T) {
	eachBench(t, mysqlKinds, func(b *bench) {
		b.SetGlobal("local_infile = 1")
		for _, text := range []string{"plain", "café"} {
			b.create("k INT PRIMARY KEY, a VARCHAR(9) CHARACTER SET utf16, b VARCHAR(9) CHARACTER SET latin1, c JSON")
			b.export(records(1000, strings.ReplaceAll(`%d,@,@,"@"`, "@", text)))
			b.Expect("SELECT DISTINCT a, b, JSON_UNQUOTE(c) FROM t", text+"|"+text+"|"+text)
		}
	})
}

func TestAClientsCertificate(t *testing.T) {
	eachBench(t, mysqlKinds, func(b *bench) {
		b.create("k INT")
		store := filepath.Join(b.dir, "client.p12")
		openssl := exec.Command("openssl", "pkcs12", "-export", "-in", "server.pem", "-inkey", "server.key", "-out", store, "-passout", "env:STORE")
		openssl.Dir, openssl.Env = testenv.Service(b.T, "LOGMILL_TEST_TLS"), append(os.Environ(), "STORE=changeit")
		if said, err := openssl.CombinedOutput(); err != nil {
			b.Fatal(err, string(said))
		}
		url := b.userWith("ALL")
		b.Exec("ALTER USER " + b.Rows("SELECT DATABASE()")[0] + " REQUIRE X509")
		withStore := url + "&clientCertificateKeyStoreUrl=file:" + store + "&clientCertificateKeyStorePassword="
		for url, want := range map[string]string{url: "Access denied", withStore + "wrong": "check its password", withStore + "changeit": "<nil>"} {
			if _, err := b.exportWith(b.Context(), url, "1\n"); !strings.Contains(fmt.Sprint(err), want) {
				b.Errorf("%s gives %v, want %s", url, err, want)
			}
		}
		b.Expect("SELECT k FROM t", "1")
	})
}
