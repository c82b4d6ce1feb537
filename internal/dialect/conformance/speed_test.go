package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logmill/internal/sqoop"
	"logmill/internal/testenv"
)

// BenchmarkClientSide times whole exports into stand-ins that drop the rows, and fails below the targets.
// The rate of updates is only reported: SQL Server takes them from one writer, so they use one core.
func BenchmarkClientSide(b *testing.B) {
	const rows, leastRate, leastPerTrip = 1_000_000, 500_000, 1000
	file := filepath.Join(b.TempDir(), "rows")
	if err := os.WriteFile(file, []byte(records(rows, "2026-12-01 09:00:00,www.example.com,/products/item-%d,200,%d,%d.25")), 0o666); err != nil {
		b.Fatal(err)
	}
	for _, kind := range []string{"sqlserver-stand-in", "oracle-stand-in"} {
		for mode, options := range map[string][]string{"insert": nil, "update": {"--update-key", "bucket,site,path,status"}} {
			b.Run(kind+"/"+mode, func(b *testing.B) {
				db := testenv.NewDB(b, kind)
				db.Exec("CREATE TABLE t (" + by{
					"sqlserver": "bucket datetime2(0), site nvarchar(64), path varchar(255), status int, hits bigint, ",
					"oracle":    "bucket DATE, site NVARCHAR2(64), path VARCHAR2(255), status NUMBER(9), hits NUMBER(19), ",
				}.of(db) + "amount DECIMAL(12,2), PRIMARY KEY (bucket, site, path, status))")
				db.StandIn.Discard.Store(true)
				db.StandIn.RoundTrips.Store(0)
				for b.Loop() {
					if err := sqoop.Run(b.Context(), append([]string{"-fs", "local", "--connect", db.URL, "--table", "t", "--export-dir", file}, options...), &strings.Builder{}); err != nil {
						b.Fatal(err)
					}
				}
				rate, perTrip := float64(rows*b.N)/b.Elapsed().Seconds(), float64(rows*b.N)/float64(db.StandIn.RoundTrips.Load())
				b.ReportMetric(rate, "rows/s")
				b.ReportMetric(perTrip, "rows/trip")
				if rate < leastRate && mode == "insert" || perTrip < leastPerTrip {
					b.Errorf("%.0f rows a second and %.0f for each round trip, want %d and %d", rate, perTrip, leastRate, leastPerTrip)
				}
			})
		}
	}
}
