package conformance

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logmill/internal/testenv"
)

// at returns a URL on which the nth statement to hold a word meets its fate, as may all that follows.
func (b *bench) at(word string, n int, fate func() testenv.Fate, afterwards testenv.Fate) string {
	seen := 0
	return b.Proxied(func(sent []byte) testenv.Fate {
		if seen >= n {
			return afterwards
		}
		if len(sent) < 200 && bytes.Contains(bytes.ToUpper(sent), []byte(word)) && !bytes.Contains(sent, []byte("logmill_array")) {
			if seen++; seen == n {
				return fate()
			}
		}
		return testenv.Pass
	})
}

func always(fate testenv.Fate) func() testenv.Fate { return func() testenv.Fate { return fate } }

func TestACutBeforeTheFirstCommitLeavesNothing(t *testing.T) {
	eachBench(t, servers, func(b *bench) {
		ctx, interrupt := context.WithCancel(b.Context())
		defer interrupt()
		for _, url := range []string{
			b.at("SAVE", 2, always(testenv.CutBefore), testenv.Pass), // both writers have sent all their rows
			b.at("SAVE", 1, func() testenv.Fate { interrupt(); return testenv.Pass }, testenv.Pass),
		} {
			b.create("k INT PRIMARY KEY") // dropping the last waits for the server to roll back, which writers would not
			if _, err := b.exportWith(ctx, url, records(many, "%d"), "--", "--non-resilient"); err == nil || !strings.Contains(err.Error(), "Nothing was committed") {
				b.Errorf("got %v", err)
			}
			b.Expect("SELECT count(*) FROM t", "0")
		}
	})
}

func TestACutBetweenCommitsIsReplayed(t *testing.T) {
	eachBench(t, servers, func(b *bench) {
		for name, c := range map[string]struct {
			key     string
			commit  int
			fate    testenv.Fate
			options []string
		}{
			"before":                {"PRIMARY KEY", 2, testenv.CutBefore, nil},
			"after":                 {"PRIMARY KEY", 2, testenv.CutAfter, nil},
			"after, in an upsert":   {"PRIMARY KEY", 2, testenv.CutAfter, upsert},
			"after, with a load id": {"", 1, testenv.CutAfter, []string{"--load-id", "a"}},
		} {
			b.create("k INT " + c.key)
			ctx, interrupt := context.WithCancel(b.Context())
			if b.LocksRanges && slices.Equal(c.options, upsert) { // there is one writer
				c.commit = 1
			}
			url := b.at("COMMIT", c.commit, func() testenv.Fate { interrupt(); return c.fate }, testenv.Pass)
			if s, err := b.exportWith(ctx, url, records(many, "%d"), c.options...); err != nil || s.Written != many || ctx.Err() == nil {
				b.Errorf("%s: got %+v, %v", name, s, err)
			}
			interrupt()
			b.Expect("SELECT count(*) FROM t", fmt.Sprint(many))
		}
	})
}

func TestWhatIsCommittedIsSaidWhenAReplayFails(t *testing.T) {
	eachBench(t, []string{"mariadb", "postgresql", "sqlserver-stand-in", "oracle-stand-in"}, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT PRIMARY KEY)")
		for _, options := range [][]string{nil, {"--load-id", "a"}} {
			b.Exec("DELETE FROM t")
			_, err := b.exportWith(b.Context(), b.at("COMMIT", 2, always(testenv.CutBefore), testenv.CutBefore), records(many, "%d"), options...)
			if err == nil || !strings.Contains(strings.ToLower(err.Error()), `rows from (k = "50001") to (k = "100000")`) || !strings.Contains(err.Error(), "50000 of 100000 records") {
				b.Errorf("got %v", err)
			}
			b.Expect("SELECT count(*), max(k) FROM t", "50000|50000")
		}
		if s := b.export(records(many, "%d"), "--load-id", "a"); s.Skipped != many/2 || s.Written != many/2 {
			b.Errorf("resuming gives %+v", s)
		}
	})
}

func TestALostCommitIsNeverGuessedAt(t *testing.T) {
	eachBench(t, servers, func(b *bench) {
		b.Exec("CREATE TABLE t (k INT)")
		if _, err := b.exportWith(b.Context(), b.at("COMMIT", 1, always(testenv.CutAfter), testenv.Pass), "1\n2\n"); err == nil || !strings.Contains(err.Error(), "not known whether") {
			b.Errorf("got %v", err)
		}
		if got := b.Rows("SELECT count(*) FROM t")[0]; got != "0" && got != "2" {
			b.Errorf("the table has %s rows", got)
		}
	})
}

func TestTLS(t *testing.T) {
	eachBench(t, testenv.Kinds[1:], func(b *bench) {
		authority := filepath.Join(testenv.Service(b.T, "LOGMILL_TEST_TLS"), "ca.pem")
		b.Exec("CREATE TABLE t (k INT)")
		// The certificate is for localhost.
		byName := strings.Replace(b.URL, "127.0.0.1", "localhost", 1)
		cases := map[string]bool{
			b.URL + "&sslmode=require": true, b.URL + "&ssl=true": false,
			b.URL + "&sslmode=verify-ca&sslrootcert=" + authority: true, b.URL + "&sslmode=verify-full&sslrootcert=" + authority: false,
			byName + "&ssl=true&sslrootcert=" + authority: true,
		}
		if b.kind != "postgresql" {
			cases = map[string]bool{b.URL + "&requireSSL=true": true, byName + "&sslMode=VERIFY_CA": false, b.URL + "&verifyServerCertificate=true": false}
			for _, kind := range []string{"JKS", "PKCS12"} {
				store := filepath.Join(b.dir, kind)
				keytool := exec.Command("keytool", "-importcert", "-noprompt", "-file", authority, "-keystore", store, "-storetype", kind, "-storepass:env", "STORE")
				keytool.Env = append(os.Environ(), "STORE=changeit")
				if said, err := keytool.CombinedOutput(); err != nil {
					b.Fatal(err, string(said))
				}
				trust := "&trustCertificateKeyStoreUrl=file:" + store + "&trustCertificateKeyStorePassword=changeit&sslMode="
				cases[b.URL+trust+"VERIFY_CA"], cases[b.URL+trust+"VERIFY_IDENTITY"], cases[byName+trust+"VERIFY_IDENTITY"] = true, false, true
			}
		}
		for url, trusted := range cases {
			if _, err := b.exportWith(b.Context(), url, "1\n"); trusted && err != nil || !trusted && (err == nil || !strings.Contains(err.Error(), "certificate")) {
				b.Errorf("%s gives %v", url, err)
			}
		}
	})
}
