package sqoop

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// An option is one of `sqoop export`, or of our own.
type option struct {
	name, short string
	// value names its argument, if it takes one.
	value string
	// help is empty for one that only steers Java or Hadoop, and does nothing here.
	help string
	// instead, if set, refuses it.
	instead string
}

const (
	noHive = "export the table's directory with --export-dir, as text, Avro or Parquet"
	noJava = "no Java runs here: give the delimiters and null markers that the class was generated with as options"
)

var options = []option{
	{name: "connect", value: "URL", help: "the database, as a JDBC URL"},
	{name: "username", value: "NAME", help: "the database's user"},
	{name: "password", value: "TEXT", help: "the password, in plain sight of other users"},
	{name: "P", help: "ask for the password"},
	{name: "password-file", value: "PATH", help: "read the password from a file, local or on HDFS"},
	{name: "password-alias", value: "ALIAS", help: "read it from the stores in hadoop.security.credential.provider.path"},
	{name: "connection-param-file", value: "FILE", help: "Java properties that add to those in the URL"},
	{name: "table", value: "NAME", help: "the table to load"},
	{name: "call", value: "NAME", help: "call a stored procedure with each record instead"},
	{name: "export-dir", value: "PATH", help: "the file, directory or glob to read"},
	{name: "columns", value: "A,B", help: "the columns that the fields fill, in order (default: all)"},
	{name: "num-mappers", short: "m", value: "N", help: "the most connections to write with (default: 4)"},
	{name: "update-key", value: "A,B", help: "update the rows that match on these columns"},
	{name: "update-mode", value: "MODE", help: "updateonly (default), or allowinsert to insert the rest"},
	{name: "staging-table", value: "NAME", help: "load this table first, then move its rows"},
	{name: "clear-staging-table", help: "delete what the staging table holds beforehand"},
	{name: "validate", help: "require the table to end up with as many rows as were read"},
	{name: "direct", help: "read text as Sqoop's direct connectors do; the bulk path is always used"},
	{name: "input-fields-terminated-by", value: "CHAR", help: "what separates fields (default: a comma)"},
	{name: "input-lines-terminated-by", value: "CHAR", help: "what ends a record, beside a line end"},
	{name: "input-enclosed-by", value: "CHAR", help: "the quote around every field"},
	{name: "input-optionally-enclosed-by", value: "CHAR", help: "the quote around some fields"},
	{name: "input-escaped-by", value: "CHAR", help: "what makes the next character plain text"},
	{name: "fields-terminated-by", value: "CHAR", help: "each of these five applies where its --input- twin is absent"},
	{name: "lines-terminated-by", value: "CHAR", help: " "},
	{name: "enclosed-by", value: "CHAR", help: " "},
	{name: "optionally-enclosed-by", value: "CHAR", help: " "},
	{name: "escaped-by", value: "CHAR", help: " "},
	{name: "mysql-delimiters", help: `commas, escapes with \, and optional quotes with '`},
	{name: "input-null-string", value: "TEXT", help: "NULL in a column of text (default: null)"},
	{name: "input-null-non-string", value: "TEXT", help: "NULL in any other column, beside an empty field (default: null)"},
	{name: "map-column-java", value: "A=TYPE,…", help: "read a column's fields as a Java type"},
	{name: "load-id", value: "ID", help: "keep the load in the ledger, so that repeating it loads each row once"},
	{name: "max-errors", value: "N", help: "leave out up to N bad records"},
	{name: "reject-file", value: "FILE", help: "where they go, on the local disk; FILE.reasons says why"},
	{name: "dry-run", help: "read and check everything, and write nothing"},
	{name: "json", help: "print the summary as JSON"},
	{name: "verbose", help: "log more"},
	{name: "help", short: "h", help: "print this"},

	{name: "batch"}, {name: "throw-on-error"}, {name: "skip-dist-cache"}, {name: "relaxed-isolation"},
	{name: "driver", value: "CLASS"}, {name: "connection-manager", value: "CLASS"},
	{name: "null-string", value: "TEXT"}, {name: "null-non-string", value: "TEXT"},
	{name: "validator", value: "CLASS"}, {name: "validation-threshold", value: "CLASS"}, {name: "validation-failurehandler", value: "CLASS"},
	{name: "outdir", value: "DIR"}, {name: "bindir", value: "DIR"}, {name: "package-name", value: "NAME"}, {name: "class-name", value: "NAME"},
	{name: "escape-mapping-column-names", value: "BOOL"}, {name: "oracle-escaping-disabled", value: "BOOL"},
	{name: "metadata-transaction-isolation-level", value: "LEVEL"}, {name: "mapreduce-job-name", value: "NAME"},
	{name: "hadoop-home", value: "DIR"}, {name: "hadoop-mapred-home", value: "DIR"}, {name: "temporary-rootdir", value: "DIR"},
	{name: "hive-home", value: "DIR"}, {name: "map-column-hive", value: "MAP"},

	{name: "jar-file", value: "FILE", instead: noJava},
	{name: "hcatalog-table", value: "NAME", instead: noHive}, {name: "hcatalog-database", value: "NAME", instead: noHive},
	{name: "hcatalog-home", value: "DIR", instead: noHive},
	{name: "hcatalog-partition-keys", value: "KEYS", instead: noHive}, {name: "hcatalog-partition-values", value: "VALUES", instead: noHive},
	{name: "hive-partition-key", value: "KEY", instead: noHive}, {name: "hive-partition-value", value: "VALUE", instead: noHive},
}

func printUsage(to io.Writer) error {
	var text strings.Builder
	text.WriteString(`usage: exporter [export] [-D NAME=VALUE] [-conf FILE] [-fs URI] OPTIONS [-- CONNECTOR OPTIONS]
       exporter --job JOB --export-dir DIR [--shard N]... [--json]

The first is the command line of sqoop export. --options-file FILE reads options from a file, one on each line.
The second loads the output of a logmill job into its shards.

`)
	for _, o := range options {
		spelling := "--" + o.name
		if len(o.name) == 1 {
			spelling = spelling[1:]
		} else if o.short != "" {
			spelling = "-" + o.short + ", " + spelling
		}
		if o.help != "" {
			fmt.Fprintf(&text, "  %s %s\t%s\n", spelling, o.value, o.help)
		}
	}
	text.WriteString("\nAfter --, PostgreSQL takes --schema NAME. SQL Server takes that, --table-hints HINTS, --identity-insert and --non-resilient.")
	text.WriteString("\nSqoop's options for code generation and for Hadoop are accepted, and do nothing.\n")
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(w, text.String()); err != nil {
		return err
	}
	return w.Flush()
}
