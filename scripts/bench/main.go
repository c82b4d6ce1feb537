// Command bench times logmill beside its peers, as whole processes, and checks that they give the same rows.
// Its arguments choose benchmarks by name. It exits 1 if a target is missed.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
)

var benchmarks = []struct {
	name string
	run  func(*bench) error
}{
	{"aggregate", benchAggregate},
	{"traffic", benchExample("traffic", 1)},
	{"visitors", benchExample("visitors", 2)},
	{"latency", benchExample("latency", 1)},
	{"events", benchExample("events", 2)},
	{"billing", benchExample("billing", 2)},
	{"scale", benchScale},
	{"shapes", benchShapes},
	{"hadoop", benchHadoop},
	{"plain", benchPlainLine},
	{"shards", onTargets(benchShards, "mariadb")},
	{"skew", onTargets(benchSkew, "mariadb")},
	{"avro", onTargets(benchFormat("Avro", "--as-avrodatafile"), "mariadb")},
	{"parquet", onTargets(benchFormat("Parquet", "--as-parquetfile"), "mariadb")},
	{"insert", onTargets(benchInsert, "mysql", "mariadb", "postgresql")},
	{"upsert", onTargets(benchUpsert, "mysql", "mariadb")},
	{"small", onTargets(benchSmall, "mysql", "mariadb")},
	{"memory", onTargets(benchMemory, "mariadb")},
	{"live", onTargets(benchLive, "mariadb")},
	{"raw", onTargets(benchRaw, "mariadb")},
	{"idle", benchIdle},
	{"vendors", benchVendors},
}

// benchVendors runs the client side of SQL Server and Oracle, whose stand-ins only a test can reach.
func benchVendors(*bench) error {
	cmd := exec.Command("go", "test", "-run=^$", "-bench=ClientSide", "-benchtime=3x", "./internal/dialect/conformance")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

type bench struct {
	dir    string
	missed []error
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string) (err error) {
	b := &bench{}
	if b.dir, err = os.MkdirTemp("", "logmill-bench-"); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(b.dir)) }()
	ran := 0
	for _, benchmark := range benchmarks {
		if len(names) == 0 || slices.Contains(names, benchmark.name) {
			ran++
			if err := benchmark.run(b); err != nil {
				fmt.Println("  FAILED:", err)
				b.missed = append(b.missed, fmt.Errorf("%s failed", benchmark.name))
			}
		}
	}
	if ran < len(names) {
		return fmt.Errorf("not all of %q are benchmarks", names)
	}
	return errors.Join(b.missed...)
}
